.PHONY: dist shipping kubernetes

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

dist: ## Build archives and checksums for Linux and macOS in dist/
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=topicwarden_$(VERSION)_$${os}_$$arch; \
		mkdir -p "$(DIST)/$$name"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch $(GO) build -trimpath -ldflags "-s -w -X main.release=$(VERSION)" \
			-o "$(DIST)/$$name/topicwarden" ./cmd/topicwarden; \
		git ls-files LICENSE README.md config/schema.json deploy docs examples | tar -cf - -T - | tar -xf - -C "$(DIST)/$$name"; \
		tar -czf "$(DIST)/$$name.tar.gz" -C "$(DIST)" "$$name"; \
		rm -r "$(DIST)/$$name"; \
	done
	cd "$(DIST)" && $(SHA256) topicwarden_$(VERSION)_*.tar.gz > SHA256SUMS

shipping: ## Test the image's binary, the archive and deploy/; needs Linux, git, helm and docker-compose
	$(GO) test -tags ops -count 1 -timeout 20m $(TESTFLAGS) ./test/shipping

kubernetes: ## Have a Kubernetes API server validate deploy/; needs Linux, helm, kube-apiserver, kubectl and etcd
	$(GO) test -tags ops,kubernetes -count 1 -run APIServer $(TESTFLAGS) ./test/shipping
