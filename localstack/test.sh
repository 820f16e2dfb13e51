#!/usr/bin/env bash
# `make test-aws`: installs the tools, starts moto unless AWS_ENDPOINT_URL names a LocalStack, lints
# the template and runs the tests tagged aws. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")/.."

moto_version=5.1.22
lint_version=1.47.1
sam_version=1.170.0
uv_version=0.13.15
emulator=github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
tools=${XDG_CACHE_HOME:-$HOME/.cache}/sealfeed/rig
python=$tools/bin/python
sam=${tools%/*}/sam # apart from moto, as it pins its own libraries

has_python_tools() {
	"$python" -c "
from importlib.metadata import version
import flask, flask_cors, jsonpath_ng, samtranslator
assert (version('moto'), version('cfn-lint')) == ('$moto_version', '$lint_version')" 2>/dev/null
}

if ! has_python_tools; then
	echo "installing moto and cfn-lint in $tools"
	rm -rf "$tools"
	if command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$tools" --channel conda-forge \
			python=3.12 "moto=$moto_version" "cfn-lint=$lint_version" aws-sam-translator flask flask-cors jsonpath-ng
	else
		python3 -m venv "$tools" || { echo "make test-aws needs micromamba, or Python 3.10 or later with venv" >&2; exit 1; }
		"$python" -m pip install --quiet "moto[server]==$moto_version" "cfn-lint==$lint_version"
	fi
fi
if ! "$sam/bin/python" -c "from importlib.metadata import version; assert version('aws-sam-cli') == '$sam_version'" 2>/dev/null; then
	echo "installing the AWS SAM CLI in $sam"
	rm -rf "$sam"
	"$python" -m venv "$sam"
	"$sam/bin/python" -m pip install --quiet "uv==$uv_version" # It takes seconds where pip takes a minute.
	"$sam/bin/uv" pip install --quiet --system-certs --python "$sam/bin/python" "aws-sam-cli==$sam_version"
fi
if [[ $(go version -m "$tools/bin/aws-lambda-rie" 2>/dev/null) != *"${emulator#*@}"* ]]; then
	echo "installing the Lambda runtime interface emulator in $tools"
	GOBIN=$tools/bin go install "$emulator"
fi

# Whatever this shell can reach on AWS, the tests cannot.
endpoint=${AWS_ENDPOINT_URL:-}
unset "${!AWS_@}"
export AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 \
	AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null SAM_CLI_TELEMETRY=0
# SAM gets settings of its own, by which it has just asked PyPI for a newer release and need not again.
export __SAM_CLI_APP_DIR=$sam/settings
mkdir -p "$__SAM_CLI_APP_DIR"
echo "{\"telemetryEnabled\": false, \"lastVersionCheck\": $(date +%s)}" >"$__SAM_CLI_APP_DIR/metadata.json"

if [[ -z $endpoint ]]; then
	port_file=$(mktemp)
	"$python" localstack/atomic_moto.py "$port_file" &
	moto=$!
	trap 'kill $moto 2>/dev/null && wait $moto || true; rm -f "$port_file"' EXIT
	for _ in $(seq 600); do
		[[ ! -s $port_file ]] && kill -0 $moto || break
		sleep 0.1
	done
	[[ -s $port_file ]] || { echo "moto did not start" >&2; exit 1; }
	endpoint=http://127.0.0.1:$(cat "$port_file")
fi
export AWS_ENDPOINT_URL=$endpoint SEALFEED_PYTHON=$python SEALFEED_EMULATOR=$tools/bin/aws-lambda-rie SEALFEED_SAM=$sam/bin

"$sam/bin/sam" validate --lint --template template.yaml

# Only the packages that the tag adds tests to.
tests='{{.ImportPath}} {{.TestGoFiles}} {{.XTestGoFiles}}'
packages=$(comm -13 <(go list -e -f "$tests" ./... | sort) <(go list -e -tags aws -f "$tests" ./... | sort) | cut -d' ' -f1)
# shellcheck disable=SC2086 # one word for each package
go test -tags aws -count=1 -timeout 15m $packages "$@"
