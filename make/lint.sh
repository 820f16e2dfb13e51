#!/usr/bin/env bash
# Checks the format, the types and the lint of every Go module here, tests included, and of the console.
set -euo pipefail

version=2.12.2
tools=${XDG_CACHE_HOME:-$HOME/.cache}/sealfeed/lint
linter=$tools/bin/golangci-lint
if ! "$linter" version 2>/dev/null | grep -qF "$version"; then
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$tools" -c conda-forge "golangci-lint=$version"
  else
    GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
  fi
fi

unformatted=$(gofmt -l .)
if [ -n "$unformatted" ]; then
  printf 'Run gofmt -w on:\n%s\n' "$unformatted" >&2
  exit 1
fi

(
  cd shared/internal/transport/console
  npm ci --silent --no-audit --no-fund
  npm run --silent lint
)

export GOGC=${GOGC:-300} # The analysers spend much of their time collecting garbage.
for module in $(git ls-files go.mod '*/go.mod'); do
  (
    cd "$(dirname "$module")"
    go build -o /dev/null ./...
    "$linter" run --allow-parallel-runners ./... # It includes go vet.
  )
done
