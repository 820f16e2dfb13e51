.PHONY: test-ui test-ui-embedded test-ui-stack

# The browser tests that run again through the gateway stand-in and the Lambda binaries. Between them they open every view.
CONSOLE_TESTS ?= EachView|TableShows|ChangedCells|LookAlike|AfterATrim|OpenRow|ABoundIs|AReview|AnErasure

test-ui: test-ui-embedded test-ui-stack

# make test-ui-embedded [CHROMIUM=path] [SCREENSHOTS=folder] [ARGS='-run Tail -v']
test-ui-embedded:
	go test -tags ui -count=1 -timeout 20m ./shared/internal/transport/console $(ARGS)

# make test-ui-stack [CONSOLE_TESTS=pattern] [ARGS=-v]
test-ui-stack:
	@CONSOLE_TESTS='$(CONSOLE_TESTS)' bash -euo pipefail -c 'source localstack/rig.sh; \
		go test -tags aws,ui -count=1 -timeout 20m -run TestConsole ./localstack "$$@"' bash $(ARGS)
