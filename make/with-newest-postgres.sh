#!/usr/bin/env bash
# Runs a command with PG_BIN set to the newest PostgreSQL that conda-forge has, which it installs for just that long.
set -euo pipefail

conda=$(command -v micromamba || command -v mamba || command -v conda) ||
  { echo 'Install micromamba, or set PG_BIN to test on one PostgreSQL only.' >&2; exit 1; }
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
chmod 755 "$home" # Under root, the tests run the server as another user.
"$conda" create --yes --quiet --prefix "$home/postgres" --override-channels --channel conda-forge postgresql >/dev/null
export PG_BIN=$home/postgres/bin
"$PG_BIN/postgres" --version
"$@"
