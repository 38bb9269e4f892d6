.PHONY: chaos chaos-short hostile neighbours soak fuzz

# `go doc ./test/chaos` lists the flags.
CHAOSFLAGS ?=
CHAOS = $(GO) test -tags chaos -count 1 -timeout 1h -v $(TESTFLAGS) ./test/chaos

FUZZTIME ?= 2m
FUZZFLAGS ?=
FUZZ_PACKAGES ?= $(sort $(dir $(shell grep -rl --include='*_test.go' '^func Fuzz' .)))

chaos: ## Check a million records through faults on three real brokers; needs Linux, Java 17, Maven, Python 3 and haproxy
	$(CHAOS) -run '^TestFaults' -args $(CHAOSFLAGS)

chaos-short: ## The same, with a fixed seed and one fault of each kind
	$(CHAOS) -run '^TestFaults' -args -seed 1 -records 20000 -faults 7 $(CHAOSFLAGS)

hostile: ## Measure the binary under clients that stall, never read or disconnect, and on a large cluster; needs Linux
	$(CHAOS) -run '^Test(BadClients|LargeCluster)' -args $(CHAOSFLAGS)

neighbours: ## Compare a neighbour's p99 and the binary's memory with a quiet control, beside loud tenants; needs Linux
	$(CHAOS) -run '^Test(Neighbours|LargeCluster)' -args $(CHAOSFLAGS)

soak: ## Watch the binary's memory through ten minutes of traffic; needs Linux
	$(CHAOS) -run '^TestSoak' -args $(CHAOSFLAGS)

fuzz: ## Run every fuzz target for FUZZTIME
	@failed=; for package in $(FUZZ_PACKAGES); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$package/*_test.go); do \
			echo "== $$package $$target"; \
			$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $(FUZZFLAGS) $$package || failed="$$failed $$target"; \
		done; \
	done; \
	[ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }
