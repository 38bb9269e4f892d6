.PHONY: ops

ops: ## Test the console, dashboard and alerts; needs Chromium, Prometheus, Java 17 and Maven
	$(GO) test -tags ops -count 1 -timeout 10m $(TESTFLAGS) ./test/ops
