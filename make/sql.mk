.PHONY: test-sql

# `sealfeed sql`, and the tutorial with its SQL, on the DuckDB that bench.mk installs.
test-sql: $(DUCKDB)
	SEALFEED_DUCKDB='$(DUCKDB)' $(TEST) -tags duckdb -count=1 -run 'TestSQL|TestTheTutorial' ./shared/app/cli $(ARGS)
