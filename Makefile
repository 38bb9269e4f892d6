# `make help` lists the targets. Each topic with tools of its own has a file in make/.

GO ?= go
GOLANGCI_LINT ?= golangci-lint
TESTFLAGS ?=

.PHONY: build test race vet lint help

build: ## Build bin/topicwarden
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/topicwarden ./cmd/topicwarden

test: ## Run the tests that need only Go
	$(GO) test $(TESTFLAGS) ./...

race: ## Run the same tests under the race detector
	$(GO) test -race $(TESTFLAGS) ./...

vet: ## Vet all code, the tagged suites included
	$(GO) vet -tags interop,ops,chaos,bench,franzgo,kubernetes ./...

lint: ## Lint all code with golangci-lint 2
	$(GOLANGCI_LINT) run ./...

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(wildcard make/*.mk)
