.PHONY: interop franz-go-suite

# Only the tests under the tag, and one package at a time: each starts brokers of its own.
INTEROP_FILES = $(shell grep -rlE --include='*_test.go' '^//go:build interop$$' .)
INTEROP_PACKAGES = $(sort $(dir $(INTEROP_FILES)))
INTEROP_TESTS = $(shell grep -hoE '^func Test\w+' $(INTEROP_FILES) | cut -c 6- | paste -s -d '|' -)

interop: ## Run real clients against real Kafka; needs Java 17, Maven, Python 3, Node.js and kcat
	$(GO) test -tags interop -p 1 -parallel 5 -count 1 -timeout 20m -run '^($(INTEROP_TESTS))$$' $(TESTFLAGS) $(INTEROP_PACKAGES)

franz-go-suite: ## Run franz-go's own tests on real Kafka, directly and through a mapped namespace
	$(GO) test -tags franzgo -count 1 -timeout 30m -v $(TESTFLAGS) ./test/franzgo
