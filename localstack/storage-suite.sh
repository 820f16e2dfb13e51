#!/usr/bin/env bash
# `make test-localstack`: the storage suite on LocalStack's S3 and SQS, without Docker. It runs in a
# network namespace that has only loopback, so it needs Linux. Its DynamoDB needs a download, and is left out.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${XDG_CACHE_HOME:-$HOME/.cache}/sealfeed/localstack
# LocalStack does not start with later releases of the other four.
packages=('localstack-core[runtime]==4.14.0' cbor2==5.8.0 pyopenssl==25.3.0 localstack-twisted==25.5.0 service-identity==24.2.0)

if [[ ${1:-} != --isolated ]]; then
	if [[ $(cat "$tools/installed" 2>/dev/null) != "${packages[*]}" ]]; then
		echo "installing LocalStack in $tools"
		rm -rf "$tools"
		"${PYTHON:-python3.13}" -m venv "$tools" || { echo "LocalStack needs Python 3.13: name it with PYTHON=path" >&2; exit 1; }
		"$tools/bin/python" -m pip install --quiet uv
		"$tools/bin/uv" pip install --quiet --system-certs --python "$tools/bin/python" "${packages[@]}"
		echo "${packages[*]}" >"$tools/installed"
	fi
	go test -tags aws -c -o "$tools/suite" ./shared/internal/storage/aws
	exec unshare --map-root-user --net localstack/storage-suite.sh --isolated
fi

ip link set lo up
unset "${!AWS_@}"
export AWS_ENDPOINT_URL=http://127.0.0.1:4566 AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local AWS_EC2_METADATA_DISABLED=true
scratch=$(mktemp -d)
# No telemetry, no DNS server, no downloads, and not this machine's Docker.
HOME=$scratch FILESYSTEM_ROOT=$scratch DISABLE_EVENTS=1 DNS_ADDRESS=0 SKIP_SSL_CERT_DOWNLOAD=1 DOCKER_HOST=unix://$scratch/none \
	SERVICES=s3,sqs GATEWAY_LISTEN=127.0.0.1:4566 LOCALSTACK_HOST=127.0.0.1:4566 SQS_ENDPOINT_STRATEGY=off \
	"$tools/bin/python" -m localstack.runtime.main >"$scratch/log" 2>&1 &
server=$!
trap 'kill $server 2>/dev/null && wait $server || true; rm -rf "$scratch"' EXIT
for _ in $(seq 180); do
	! grep -q '^Ready' "$scratch/log" && kill -0 $server 2>/dev/null || break
	sleep 1
done
grep -q '^Ready' "$scratch/log" || { cat "$scratch/log" >&2; echo "LocalStack did not start" >&2; exit 1; }
"$tools/suite" -test.v -test.timeout 5m -test.run 'BlobsConformance|QueueConformance|OpenByVersion'
