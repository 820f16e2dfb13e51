#!/usr/bin/env bash
# `make test-sdks`: lints and tests the Python and Java clients against the real server, and installs their packages as a user would.
# shellcheck source=shared/sdk/tools.sh
source "$(dirname "$0")/tools.sh"

spark_version=4.3.0
root=$(cd ../.. && pwd)

scenarios() { (cd scenarios && "$work/scenarios" -runner "$1"); }

pytest_in_source() { (cd python && PYTHONPATH=$PWD/src pytest --quiet -p no:cacheprovider --basetemp "$work/pytest-$1" "${@:2}"); }

check_spark() {
	install_python "pyspark==$spark_version"
	pytest_in_source spark tests/test_spark.py
	(cd python && mypy --cache-dir "$tools/mypy")
}

check_python() {
	(cd "$root" && ruff check --no-cache . && ruff format --no-cache --check --quiet .)
	PYTHONPATH=$PWD/python/src scenarios "python ../python/tests/scenario_runner.py"
	pytest_in_source client --ignore tests/test_spark.py
}

# The guide's own lines are run, by the pip that Python 3.11 comes with. The last one leaves the package in $work/from-git.
install_as_documented() {
	uv pip install --quiet --system-certs --python "$tools/venv/bin/python" --target "$work/old-pip" pip==23.2.1
	local requirement
	for requirement in $(sed -n "s|^pip install '\(.*\)'$|\1|p" "$root/docs/python.md" | tr -d ' '); do
		rm -rf "$work/from-git"
		(cd "$root" && PYTHONPATH=$work/old-pip python -m pip install --quiet --disable-pip-version-check --no-deps \
			--target "$work/from-git" "${requirement/\/path\/to\/sealfeed/$root}")
	done
}

# The base install must work with httpx alone, on the oldest Python that is at hand.
check_python_packages() {
	make --no-print-directory -C "$root" wheel WHEEL_DIR="$work"
	install_as_documented
	local oldest=python3
	python3.10 --version >/dev/null 2>&1 && oldest=python3.10
	uv venv --quiet --python "$oldest" "$work/user"
	uv pip install --quiet --system-certs --python "$work/user/bin/python" "$work"/sealfeed-*.whl
	cp python/examples/orders.py "$work"
	(cd "$work" && user/bin/python orders.py wheel && PYTHONPATH=from-git user/bin/python orders.py git)
}

check_java() {
	build_java checkstyle:check install
	scenarios "java -XX:TieredStopAtLevel=1 -cp '$(cat "$work/classpath")' io.sealfeed.ScenarioRunner"
	cp -R java/example "$work"
	maven --file "$work/example/pom.xml" compile exec:java
}

step() {
	"$1"
	echo "$1 passed, at ${SECONDS}s"
}

install_java
install_python --requirement python/requirements-test.txt
start_server
step check_spark & # It is half of the work.
spark=$!
go test -c -o "$work/scenarios" ./scenarios
for check in check_java check_python check_python_packages; do
	step "$check"
done
wait "$spark"
