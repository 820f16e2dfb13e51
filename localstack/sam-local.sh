#!/usr/bin/env bash
# Runs the functions in SAM's containers, on the LocalStack of `make localstack`.
#   sam-local.sh serve         the API, and beside it the worker, since SAM fires no triggers
#   sam-local.sh invoke FILE   one event, on the function that the file's name starts with
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
	echo "$*" >&2
	exit 1
}

if [[ $1 == invoke ]]; then
	[[ -f $2 ]] || fail "name an event, as in: make invoke EVENT=events/read-http.json"
	name=$(basename "$2")
	name=${name%%[-.]*}
	[[ -f functions/$name/main.go ]] || fail "the name of $2 must start with a function's, as in read-http.json"
	function=$(echo "${name:0:1}" | tr '[:lower:]' '[:upper:]')${name:1}Function
fi
command -v sam >/dev/null || fail "the AWS SAM CLI (sam) is not on PATH: see docs/guides/deploy.md"

# SAM hands this shell's credentials to the containers, so they must not be real ones.
endpoint=${AWS_ENDPOINT_URL:-http://127.0.0.1:4566}
unset "${!AWS_@}"
export AWS_ENDPOINT_URL=$endpoint AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local \
	AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true

scratch=$(mktemp -d)
worker=
trap '[[ -n $worker ]] && kill "$worker" 2>/dev/null && wait "$worker" || true; rm -rf "$scratch"' EXIT
go build -o "$scratch/worker" ./localstack/worker
"$scratch/worker" -env-for http://localstack:4566 >"$scratch/env.json"
built=$scratch/build
on_localstack=(--template "$built/local.yaml" --docker-network sealfeed --env-vars "$scratch/env.json")

sam build --build-in-source --build-dir "$built"
sed '/^Resources:$/r localstack/binary-bodies.yaml' "$built/template.yaml" >"$built/local.yaml"
if [[ $1 == invoke ]]; then
	sam local invoke "$function" --event "$2" "${on_localstack[@]}"
else
	"$scratch/worker" &
	worker=$!
	echo "export SEALFEED_URL=http://127.0.0.1:3000 SEALFEED_TOKEN=local-token"
	sam local start-api --warm-containers LAZY "${on_localstack[@]}"
fi
