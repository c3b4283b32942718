#!/bin/sh
# Prints a job's events, one JSON object a line, and exits 0 if it succeeded. A lost connection is resumed,
# within two minutes. It needs curl and jq.
#
#   JOBTIDE_URL=http://127.0.0.1:7520 JOBTIDE_TOKEN=... wait.sh JID
set -eu
server=${JOBTIDE_URL:-http://127.0.0.1:7520}
job=${server%/}/api/v1/jobs/$(jq --null-input --raw-output --arg jid "${1:?give a jid}" '$jid | @uri')
state=$(mktemp -d)
trap 'rm -r "$state"' EXIT
: >"$state/cursor"

get() {
  curl --silent --show-error --header "Authorization: Bearer ${JOBTIDE_TOKEN:-}" "$@"
}

failures=0
while :; do
  : >"$state/head"
  # The stream ends with the job, or with the connection. A live one is never silent for a minute.
  get --no-buffer --speed-limit 1 --speed-time 60 --dump-header "$state/head" \
    --header "Last-Event-ID: $(cat "$state/cursor")" "$job/events" |
    while IFS= read -r line; do
      case $line in
        'id: '*) id=${line#id: } ;;
        'data: '*) printf '%s\n' "${line#data: }" && echo "$id" >"$state/cursor" ;;
        '{'*) printf '%s\n' "$line" | jq --raw-output .detail >&2 ;;
      esac
    done
  case $(head -n 1 "$state/head") in
    HTTP/*' 204'*) break ;; # There is no more to tell.
    HTTP/*' 4'*) exit 2 ;;
    HTTP/*' 200'*) failures=0 ;;
    *) failures=$((failures + 1)) ;;
  esac
  [ $failures -lt 120 ] || exit 2
  sleep 1
done
get --fail --retry 60 --retry-connrefused "$job" | jq --exit-status '.status == "succeeded"' >/dev/null
