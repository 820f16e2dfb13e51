FUNCTIONS := ingest read waiter admin sealer janitor importer dispatcher
BUILD_FUNCTION = CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -buildvcs=false -tags lambda.norpc -trimpath -ldflags='$(LDFLAGS)'
STACK ?= sealfeed

.PHONY: functions deploy test-aws test-deploy test-localstack localstack localstack-down sam-local invoke

functions:
	set -e; for name in $(FUNCTIONS); do \
		$(BUILD_FUNCTION) -o dist/functions/$$name/bootstrap ./functions/$$name; \
		go run ./functions/internal/zipper dist/functions/$$name/bootstrap dist/functions/$$name.zip; \
	done

# `sam build` asks for build-IngestFunction and so on.
build-%Function:
	$(BUILD_FUNCTION) -o "$(ARTIFACTS_DIR)/bootstrap" ./functions/$$(echo $* | tr A-Z a-z)

# make deploy [STACK=name] [PARAMS='Name=value ...'] [ROTATE=1]
# Variables given to make reach the script through the environment, so nothing needs quoting twice.
deploy:
	@STACK='$(STACK)' VERSION='$(VERSION)' make/deploy.sh

# make test-aws [ARGS='-run TestStack/inbox -v']
test-aws:
	@localstack/test.sh $(ARGS)

# make test-deploy [ARGS='-run TestDeployments/update -v']
test-deploy:
	@localstack/deployed/test.sh $(ARGS)

# make test-localstack [PYTHON=path/to/python3.13]
test-localstack:
	@localstack/storage-suite.sh

localstack:
	docker compose -f localstack/compose.yaml up --detach --wait

localstack-down:
	docker compose -f localstack/compose.yaml down

sam-local:
	@localstack/sam-local.sh serve

# make invoke EVENT=events/read-http.json
invoke:
	@localstack/sam-local.sh invoke '$(EVENT)'
