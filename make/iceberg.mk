.PHONY: test-iceberg bench-iceberg

# PyIceberg, Polars, DuckDB and Spark read feeds through the catalog. make test-iceberg [ARGS='-k spark']
test-iceberg:
	@shared/sdk/engines/run.sh pytest --quiet -p no:cacheprovider $(ARGS)

# make bench-iceberg [ROWS=10000000]
bench-iceberg:
	@shared/sdk/engines/run.sh python benchmark.py $(or $(ROWS),10000000)
