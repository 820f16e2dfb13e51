# What test.sh and bench.sh share. Tools and build output stay outside the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

uv_version=0.13.15
tools=${XDG_CACHE_HOME:-$HOME/.cache}/sealfeed/sdk
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; wait; rm -rf "$work"' EXIT

export PATH=$tools/venv/bin:$PATH PYTHONPYCACHEPREFIX=$tools/pycache SEALFEED_BIN=$work/sealfeed
export MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" # Maven is done before a better compiler would pay.
unset SEALFEED_TOKEN PYTHONDONTWRITEBYTECODE # Each Spark worker would compile its libraries again.

install_python() {
	if ! [ -x "$tools/venv/bin/uv" ]; then
		python3 -m venv "$tools/venv" || { echo "this needs Python 3.11 or later, with venv" >&2; exit 1; }
		pip install --quiet "uv==$uv_version" # It takes seconds where pip takes a minute.
	fi
	uv pip install --quiet --system-certs --python "$tools/venv/bin/python" "$@"
}

install_java() {
	command -v mvn >/dev/null && command -v javac >/dev/null && return
	command -v micromamba >/dev/null || { echo "this needs Java 17 and Maven, or micromamba to install them" >&2; exit 1; }
	[ -x "$tools/java/bin/mvn" ] || micromamba create --quiet --yes --prefix "$tools/java" --channel conda-forge openjdk=17 maven
	export PATH=$tools/java/bin:$PATH JAVA_HOME=$tools/java/lib/jvm
}

maven() { mvn --batch-mode --quiet -Dmaven.repo.local="$tools/maven" "$@"; }

# build_java runs goals on the client, and leaves the class path of its tests in $work/classpath.
build_java() {
	maven --file java/pom.xml -Doutput.directory="$work/java" "$@" \
		exec:exec -Dexec.executable=echo -Dexec.args=%classpath -Dexec.classpathScope=test -Dexec.outputFile="$work/classpath"
}

# start_server builds and starts a server on a free port, and sets SEALFEED_URL.
start_server() {
	go build -o "$SEALFEED_BIN" ../../cmd/sealfeed
	"$SEALFEED_BIN" serve --dir "$work/data" --listen 127.0.0.1:0 >"$work/server.log" 2>&1 &
	server=$!
	for _ in $(seq 600); do
		SEALFEED_URL=$(grep -om1 'http://127.0.0.1:[0-9]*' "$work/server.log") && export SEALFEED_URL && return
		sleep 0.1
	done
	cat "$work/server.log" >&2
	exit 1
}
