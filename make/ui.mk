.PHONY: test-ui

# make test-ui [CHROMIUM=path] [SCREENSHOTS=folder] [ARGS='-run Tail -v']
test-ui:
	go test -tags ui -count=1 -timeout 20m ./shared/internal/transport/console $(ARGS)
