#!/usr/bin/env bash
# `make test-aws`: starts the rig, lints the template and runs the tests tagged aws. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")/.."
source localstack/rig.sh

sam_version=1.170.0
uv_version=0.13.15
sam=${tools%/*}/sam # apart from moto, as it pins its own libraries

if ! "$sam/bin/python" -c "from importlib.metadata import version; assert version('aws-sam-cli') == '$sam_version'" 2>/dev/null; then
	echo "installing the AWS SAM CLI in $sam"
	rm -rf "$sam"
	"$python" -m venv "$sam"
	"$sam/bin/python" -m pip install --quiet "uv==$uv_version" # It takes seconds where pip takes a minute.
	"$sam/bin/uv" pip install --quiet --system-certs --python "$sam/bin/python" "aws-sam-cli==$sam_version"
fi
export SAM_CLI_TELEMETRY=0 SEALFEED_SAM=$sam/bin
# SAM gets settings of its own, by which it has just asked PyPI for a newer release and need not again.
export __SAM_CLI_APP_DIR=$sam/settings
mkdir -p "$__SAM_CLI_APP_DIR"
echo "{\"telemetryEnabled\": false, \"lastVersionCheck\": $(date +%s)}" >"$__SAM_CLI_APP_DIR/metadata.json"

"$sam/bin/sam" validate --lint --template template.yaml

# Only the packages that the tag adds tests to.
tests='{{.ImportPath}} {{.TestGoFiles}} {{.XTestGoFiles}}'
packages=$(comm -13 <(go list -e -f "$tests" ./... | sort) <(go list -e -tags aws -f "$tests" ./... | sort) | cut -d' ' -f1)
# shellcheck disable=SC2086 # one word for each package
go test -tags aws -parallel 4 -count=1 -timeout 15m $packages "$@"
