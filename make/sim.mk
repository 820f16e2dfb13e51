SEEDS ?= 20000
FIRST ?= 1

.PHONY: soak

# make soak [SEEDS=n] [FIRST=seed]
soak:
	go test ./shared/internal/testing/sim -vet=off -run TestSeeds -count=1 -timeout=0 -v -seeds=$(SEEDS) -first=$(FIRST)
