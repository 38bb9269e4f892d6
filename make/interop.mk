.PHONY: interop franz-go-suite

# Only the packages that have a test under the tag, and one at a time: each starts brokers of its own.
INTEROP_PACKAGES = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build interop$$' .)))

interop: ## Run real clients against real Kafka; needs Java 17, Maven, Python 3, Node.js and kcat
	$(GO) test -tags interop -p 1 -parallel 5 -count 1 -timeout 20m $(TESTFLAGS) $(INTEROP_PACKAGES)

franz-go-suite: ## Run franz-go's own tests on real Kafka, directly and through a mapped namespace
	$(GO) test -tags franzgo -count 1 -timeout 30m -v $(TESTFLAGS) ./test/franzgo
