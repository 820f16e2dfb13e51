VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/sealfeed/sealfeed/shared/app.version=$(VERSION)

.PHONY: build run test test-race lint

build:
	CGO_ENABLED=0 go build -ldflags='$(LDFLAGS)' -o bin/sealfeed ./cmd/sealfeed

run: build
	bin/sealfeed serve --dir ./data

# `make lint` vets. Many tests wait for a disk or a timer, so more run at once than there are cores.
TEST := GOGC=400 go test -vet=off -parallel 4

test:
	$(TEST) ./...

# The race detector needs a C compiler. With -short it leaves out the long tests that do one thing at a time.
test-race:
	$(TEST) -race -short ./...

lint:
	make/lint.sh

include $(wildcard make/*.mk)
