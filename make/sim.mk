SEEDS ?= 20000
FIRST ?= 1
MIXES ?= 500

.PHONY: soak

# make soak [SEEDS=n] [MIXES=n] [FIRST=seed]
soak:
	go test ./shared/internal/testing/sim -vet=off -run TestSeeds -count=1 -timeout=0 -v -seeds=$(SEEDS) -first=$(FIRST)
	go test ./shared/app/cli -vet=off -run TestMixes -count=1 -timeout=0 -mixes=$(MIXES) -first-mix=$(FIRST)
