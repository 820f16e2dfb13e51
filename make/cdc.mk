.PHONY: test-cdc bench-cdc

# make test-cdc [PG_BIN=folder/with/initdb] [ARGS='-run Kills -v']
test-cdc:
	@make/with-postgres.sh go test -tags cdc -count=1 -timeout 15m ./shared/internal/connector/postgres $(ARGS)

bench-cdc:
	@make/with-postgres.sh go test -tags cdc -timeout 30m -run '^$$' -bench . -benchtime 1x ./shared/internal/connector/postgres $(ARGS)
