PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist

# make dist [PLATFORMS='linux/amd64 ...']
dist: functions wheel
	go run ./make/dist -version '$(VERSION)' -ldflags '$(LDFLAGS)' $(PLATFORMS)
