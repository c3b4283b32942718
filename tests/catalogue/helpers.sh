# shellcheck shell=bash
# The commands that calls.toml uses. $LAB is the lab's folder, $W the call's own, and $OUT what its `run` printed.

set -a
# shellcheck disable=SC1091
source "$LAB/env"
set +a
export STATES=$LAB/states

salt() { "$SALT_BIN/salt" -c "$SALT_CONFIG_DIR" "$@"; }
salt-run() { "$SALT_BIN/salt-run" -c "$SALT_CONFIG_DIR" "$@"; }
salt-call() { "$SALT_BIN/salt-call" -c "$LAB/minions/web1/etc" "$@"; }

# api FIELD=VALUE...: one call to salt-api.
api() {
  local field form=()
  for field in "$@" "eauth=$SALT_API_EAUTH" "username=$SALT_API_USER" "password=$SALT_API_PASSWORD"; do
    form+=(--data-urlencode "$field")
  done
  curl -sS --noproxy '*' "$SALT_API_URL/run" "${form[@]}"
}

answered() { grep -qF -- "$1" "$OUT"; }

is_cached() { grep -rqx --include=jid "$1" "$LAB/master/var/cache/salt/master/jobs"; }

await_file() {
  local tries
  for ((tries = 0; tries < 600; tries++)); do
    [[ ! -e $1 ]] || return 0
    sleep 0.1
  done
  return 1
}

# interrupt_at FILE salt ARGUMENT...: presses Ctrl-C once the file exists.
interrupt_at() {
  # A shell makes its background jobs ignore that signal.
  env --default-signal=INT "$SALT_BIN/$2" -c "$SALT_CONFIG_DIR" "${@:3}" &
  await_file "$1"
  kill -INT $!
  wait $!
}

# schedule FUNCTION ARGUMENTS [KEYWORDS]: makes `call` a job of web1's schedule that runs only when it is told to.
schedule() {
  salt web1 schedule.delete call
  salt web1 schedule.add call "function=$1" "job_args=$2" "job_kwargs=${3:-"{}"}" days=365 run_on_start=False
}

keep_busy() {
  salt --async web1 state.sls gated "pillar={gate: $W/gate}"
  await_file "$W/gate.web1"
}

end_busy() {
  touch "$W/gate"
  while salt web1 state.running | grep -q PID; do :; done
}

# init_script ACTION COMMANDS
init_script() {
  # shellcheck disable=SC2016  # the script's own argument
  printf '#!/bin/sh\ntest "$1" = %s || exit 2\n%s\n' "$1" "$2" >"$W/service"
  chmod +x "$W/service"
}

package() {
  mkdir -m 755 "$1" "$1/DEBIAN"
  printf 'Package: %s\nVersion: 1.0\nArchitecture: all\nMaintainer: lab <lab@example.org>\nDescription: empty\n' "$1" \
    >"$1/DEBIAN/control"
  dpkg-deb --build "$1" "$1.deb"
}

status_of() { grep -A 1 -x "Package: $1" "$LAB/packages/var/lib/dpkg/status"; }
is_installed() { status_of "$1" | grep -q ' ok installed$'; }
is_held() { status_of "$1" | grep -q '^Status: hold '; }
