#!/usr/bin/env bash
# Runs a command in this folder, with the engines that read Iceberg tables and a new build of Sealfeed.
# shellcheck source=shared/sdk/tools.sh
source "$(dirname "$0")/../tools.sh"

# The engines need other versions than the clients' tests do, so they have a Python of their own.
engines=$tools/engines
install_java
install_python uv
[ -x "$engines/bin/python" ] || uv venv --quiet --python "$tools/venv/bin/python" "$engines"
uv pip install --quiet --system-certs --python "$engines/bin/python" --requirement engines/requirements.txt
go build -o "$SEALFEED_BIN" ../../cmd/sealfeed

# The jars are those that the command names.
export ICEBERG_JARS=$engines/jars
for artifact in $("$SEALFEED_BIN" iceberg connect spark | grep -o 'org\.apache\.iceberg:[^, ]*'); do
	IFS=: read -r _ name version <<<"$artifact"
	[ -f "$ICEBERG_JARS/$name-$version.jar" ] || maven dependency:copy -Dartifact="$artifact" -DoutputDirectory="$ICEBERG_JARS"
done

# Each engine must do with the credentials that the catalog gives it.
unset "${!AWS_@}"
export AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null SPARK_LOCAL_IP=127.0.0.1
cd engines
PATH=$engines/bin:$PATH "$@"
