WHEEL_DIR ?= dist

.PHONY: test-sdks bench-sdks wheel

test-sdks:
	@shared/sdk/test.sh

# make bench-sdks [RECORDS=n]
bench-sdks:
	@shared/sdk/bench.sh '$(RECORDS)'

wheel:
	rm -f '$(WHEEL_DIR)'/sealfeed-*.whl
	python3 -m pip wheel --quiet --no-deps --wheel-dir '$(WHEEL_DIR)' shared/sdk/python/
