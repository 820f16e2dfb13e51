#!/usr/bin/env bash
# `make bench-sdks`: the rates of the three clients against one embedded server. The argument is the number of records.
# shellcheck source=shared/sdk/tools.sh
source "$(dirname "$0")/tools.sh"

install_java
install_python --requirement python/requirements-test.txt
build_java test-compile
go build -o "$work/benchmark" ./benchmark
start_server

"$work/benchmark" "$1"
java -cp "$(cat "$work/classpath")" io.sealfeed.Benchmark "$1"
PYTHONPATH=python/src python python/benchmark.py "$1"
