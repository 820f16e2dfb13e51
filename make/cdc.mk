.PHONY: test-cdc bench-cdc

CDC_TEST := go test -tags cdc -count=1 -timeout 15m -parallel 4 ./shared/internal/connector/postgres

# make test-cdc [PG_BIN=folder/with/initdb] [ARGS='-run Kills -v']
# Without PG_BIN it runs on the system's PostgreSQL, and then on conda-forge's newest.
test-cdc:
	@make/with-postgres.sh $(CDC_TEST) $(ARGS)
	@[ -n '$(PG_BIN)' ] || make/with-newest-postgres.sh $(CDC_TEST) $(ARGS)

bench-cdc:
	@make/with-postgres.sh go test -tags cdc -timeout 30m -run '^$$' -bench . -benchtime 1x ./shared/internal/connector/postgres $(ARGS)
