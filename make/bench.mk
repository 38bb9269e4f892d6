.PHONY: bench bench-rates

# `go doc ./test/bench` lists the flags. Giving any leaves the README's chart alone.
BENCHFLAGS ?= -chart $(CURDIR)/docs/images/bench.svg
BENCH = $(GO) test -tags bench -count 1 -timeout 1h -v ./test/bench

bench: ## Measure the gateway beside HAProxy on real Kafka; needs Linux, Java 17, Maven and haproxy
	$(BENCH) -run '^TestBesideHAProxy$$' -args $(BENCHFLAGS)

bench-rates: ## Measure rate quotas and activity, and how costs grow with topics, namespaces and rules
	$(BENCH) -run '^Test(Rates|Activity|Growth)' $(TESTFLAGS) -args $(BENCHFLAGS)
