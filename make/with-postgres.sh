#!/usr/bin/env bash
# Runs a command with PG_BIN set to the folder of PostgreSQL's programs, which it installs if there are none.
set -euo pipefail

find_postgres() {
  local initdb
  initdb=$(command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1) || return 1
  dirname "$(realpath "$initdb")"
}

if [ -z "${PG_BIN:-}" ] && ! PG_BIN=$(find_postgres); then
  command -v apt-get >/dev/null || { echo 'Install PostgreSQL 13 or later, and set PG_BIN to the folder of its initdb.' >&2; exit 1; }
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql >/dev/null
  PG_BIN=$(find_postgres)
fi
export PG_BIN
exec "$@"
