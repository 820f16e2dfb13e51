# Sourced from the repository's root. It installs moto and the Lambda emulator, starts moto unless AWS_ENDPOINT_URL names
# a LocalStack, and sets the environment for the tests tagged aws.
# shellcheck shell=bash

moto_version=5.1.22
lint_version=1.47.1
emulator=github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
tools=${XDG_CACHE_HOME:-$HOME/.cache}/sealfeed/rig
python=$tools/bin/python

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
		python3 -m venv "$tools" || { echo "these tests need micromamba, or Python 3.10 or later with venv" >&2; exit 1; }
		"$python" -m pip install --quiet "moto[server]==$moto_version" "cfn-lint==$lint_version"
	fi
fi
if [[ $(go version -m "$tools/bin/aws-lambda-rie" 2>/dev/null) != *"${emulator#*@}"* ]]; then
	echo "installing the Lambda runtime interface emulator in $tools"
	GOBIN=$tools/bin go install "$emulator"
fi

# Whatever this shell can reach on AWS, the tests cannot.
endpoint=${AWS_ENDPOINT_URL:-}
unset "${!AWS_@}"
export AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 \
	AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null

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
export AWS_ENDPOINT_URL=$endpoint SEALFEED_PYTHON=$python SEALFEED_EMULATOR=$tools/bin/aws-lambda-rie
