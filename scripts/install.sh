# shellcheck shell=bash
# What the other scripts use to get the programs that they need.

PATH=$PATH:/usr/sbin:/sbin

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages PROGRAM:PACKAGE...: installs the Debian package of each program that is not on PATH.
need_packages() {
  local pair missing=()
  for pair; do command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}"); done
  ((${#missing[@]} > 0)) || return 0
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# need_venv NAME REQUIREMENT...: prints the path of a virtual environment that has them.
need_venv() {
  local venv=${JOBTIDE_TOOLS:-$HOME/.cache/jobtide-tools}/$1
  shift
  if [[ $(cat "$venv/requirements" 2>/dev/null) != "$*" ]]; then
    python3 -m venv --clear "$venv" >&2 && "$venv/bin/pip" install --quiet --no-compile "$@" >&2 || return
    echo "$*" >"$venv/requirements"
  fi
  echo "$venv"
}

# free_ports COUNT: prints the first of that many consecutive TCP ports that are not in use, from FIRST_PORT on and
# below the range from which the kernel hands out its own.
free_ports() {
  local base port
  for ((base = ${FIRST_PORT:-24500}; base < 32000; base += $1)); do
    for ((port = base; port < base + $1; port++)); do
      if grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; then continue 2; fi
    done
    echo "$base"
    return
  done
  return 1
}

# lab_dir NAME: sets LAB_DIR to a directory for tests/lab/NAME-lab, which is taken down and removed on exit.
# Unix socket paths are short, so it cannot live under the checkout.
lab_dir() {
  LAB_DIR=$(mktemp -d "/tmp/jobtide-$1.XXXXXX")
  LAB_CLEANUP="tests/lab/$1-lab down $LAB_DIR; rm -rf $LAB_DIR; ${LAB_CLEANUP:-}"
  trap 'set +e; eval "$LAB_CLEANUP"' EXIT
}

need_postgres_programs() {
  need_packages openssl:openssl
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_packages initdb:postgresql
}

# need_postgres: starts one on a free port, and exports POSTGRES_LAB and POSTGRES_LAB_URL.
need_postgres() {
  need_postgres_programs
  lab_dir postgres
  POSTGRES_LAB=$LAB_DIR POSTGRES_LAB_URL=$(PORT=$(free_ports 1) tests/lab/postgres-lab up "$LAB_DIR")
  export POSTGRES_LAB POSTGRES_LAB_URL
}

# need_python_tools: exports PYTHON_TOOLS, a virtual environment with tests/requirements.txt.
need_python_tools() {
  local requirements
  mapfile -t requirements <tests/requirements.txt
  PYTHON_TOOLS=$(need_venv python-tools "${requirements[@]}")
  export PYTHON_TOOLS
}

# need_node_clients: exports NODE_MODULES, a folder with the stream clients that the tests run.
need_node_clients() {
  local prefix=${JOBTIDE_TOOLS:-$HOME/.cache/jobtide-tools}/node-clients
  need_packages npm:npm
  npm install --silent --no-audit --no-fund --prefix "$prefix" eventsource@4.1.1 event-source-polyfill@1.0.31 >&2
  export NODE_MODULES=$prefix/node_modules
}

# need_promtool: exports PROMTOOL. Debian's package is only unpacked, as installing it would start a server.
need_promtool() {
  local dir=${JOBTIDE_TOOLS:-$HOME/.cache/jobtide-tools}/prometheus package=prometheus
  export PROMTOOL=$dir/usr/bin/promtool
  [[ ! -x $PROMTOOL ]] || return 0
  apt-cache show prometheus &>/dev/null || as_root apt-get update -qq >&2
  # From Debian 13 on it is a package of its own.
  if apt-cache show promtool 2>/dev/null | grep -q '^Package: promtool$'; then package=promtool; fi
  mkdir -p "$dir"
  (cd "$dir" && apt-get download -qq "$package" && dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb) >&2
}

# need_released_jobtide PROFILE: builds the first release from this repository's history, and exports RELEASED_JOBTIDE.
need_released_jobtide() {
  local commit=3f72600 profile=$1
  local dir=${JOBTIDE_TOOLS:-$HOME/.cache/jobtide-tools}/jobtide-$commit
  export RELEASED_JOBTIDE=$dir/target/${profile/dev/debug}/jobtide
  [[ ! -x $RELEASED_JOBTIDE ]] || return 0
  mkdir -p "$dir"
  git archive "$commit" | tar --extract --directory "$dir"
  (cd "$dir" && cargo build --profile "$profile" --locked --target-dir target >&2)
}
