RECORDS ?= 1000000
VALKEY_PREFIX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sealfeed/valkey
VALKEY := $(or $(shell command -v valkey-server),$(VALKEY_PREFIX)/bin/valkey-server)
DUCKDB_PREFIX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sealfeed/duckdb-2.0.1
DUCKDB := $(DUCKDB_PREFIX)/duckdb_cli/duckdb

.PHONY: bench bench-alone bench-backup bench-tables bench-build

# make bench [RECORDS=n] [ARGS='-chart docs/performance.svg']
bench: bench-build $(VALKEY)
	go build -C bench -o ../bin/nats-server github.com/nats-io/nats-server/v2
	@bin/bench -records '$(RECORDS)' -sealfeed bin/sealfeed -nats bin/nats-server -valkey '$(VALKEY)' $(ARGS)

# Sealfeed without its peers.
bench-alone: bench-build
	@bin/bench -records '$(RECORDS)' -sealfeed bin/sealfeed -alone $(ARGS)

# Backup, restore and erasure.
bench-backup: bench-build
	@bin/bench -records '$(RECORDS)' -sealfeed bin/sealfeed -backup $(ARGS)

# A table's nightly jobs beside DuckDB: make bench-tables [RECORDS=n] [ARGS='-shape wide -runs 1']
bench-tables: bench-build $(DUCKDB)
	@bin/bench -records '$(RECORDS)' -sealfeed bin/sealfeed -tables -duckdb '$(DUCKDB)' $(ARGS)

bench-build: build
	go test -C bench .
	go build -C bench -o ../bin/bench .

$(VALKEY_PREFIX)/bin/valkey-server:
	@command -v micromamba >/dev/null || { echo 'make bench needs valkey-server on PATH, or micromamba to install it' >&2; exit 1; }
	micromamba create --yes --quiet --prefix '$(VALKEY_PREFIX)' --override-channels --channel conda-forge valkey-server=9.1

# The program itself, and not the package's launcher, which would add Python's start to each time.
$(DUCKDB):
	python3 -m pip install --quiet --target '$(DUCKDB_PREFIX)' duckdb-cli==2.0.1

# Latency and cost on AWS, modelled.
.PHONY: model
model:
	go test ./shared/internal/cost -count=1 -v -run Modelled -bulk
