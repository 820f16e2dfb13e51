#!/usr/bin/env bash
# `make test-deploy`: starts MiniStack on loopback, with IAM enforced, and runs the tests tagged deploy. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")"

packages=(ministack==1.5.33 aws-sam-translator==1.115.0 boto3==1.43.106)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/sealfeed/ministack
if [[ $(cat "$tools/installed" 2>/dev/null) != "${packages[*]}" ]]; then
	echo "installing MiniStack in $tools"
	rm -rf "$tools"
	python3 -m venv "$tools" || { echo "these tests need Python 3.11 or later, with venv" >&2; exit 1; }
	"$tools/bin/python" -m pip install --quiet --disable-pip-version-check uv==0.13.15 # It takes seconds where pip takes a minute.
	"$tools/bin/uv" pip install --quiet --system-certs --python "$tools/bin/python" "${packages[@]}"
	echo "${packages[*]}" >"$tools/installed"
fi

# Whatever this shell can reach on AWS or in Docker, the tests cannot.
work=$(mktemp -d)
port=$("$tools/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
unset "${!AWS_@}" "${!SEALFEED_@}"
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 \
	AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null AWS_ENDPOINT_URL=http://127.0.0.1:$port

# By default it would listen on every interface.
AUTH=true BIND_HOST=127.0.0.1 SFTP_ENABLED=0 IOT_MTLS_ENABLED=0 GATEWAY_PORT=$port MINISTACK_HOST=127.0.0.1 LOG_LEVEL=WARNING \
	DOCKER_HOST=unix://$work/no-docker TMPDIR=$work "$tools/bin/python" -m ministack >"$work/log" 2>&1 &
emulator=$!
trap 'status=$?; ((status == 0)) || tail -n 40 "$work/log"; kill $emulator 2>/dev/null && wait $emulator || true; rm -rf "$work"' EXIT
for _ in $(seq 600); do
	(: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && break
	kill -0 $emulator
	sleep 0.1
done

SEALFEED_PYTHON=$tools/bin/python go test -tags deploy -count=1 -timeout 15m . "$@"
