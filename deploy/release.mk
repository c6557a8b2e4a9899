PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

.PHONY: dist
dist: ## Build archives for Linux and macOS in dist/, with checksums (narrow with PLATFORMS=linux/amd64)
	@deploy/dist.sh '$(VERSION)' '$(DIST)' $(PLATFORMS)

.PHONY: image
image: ## Build the container image: make image IMAGE=registry.example.com/secretbus:TAG
	@deploy/image.sh product '$(IMAGE)' '$(VERSION)'

.PHONY: crosscheck
crosscheck: ## Type-check secretbus for every platform of dist, without compiling it
	go run ./integration/crosscheck ./cmd/secretbus $(PLATFORMS)

# Helm reads nothing outside a chart.
.PHONY: chart
chart: ## Refresh the chart's copies of the NATS permissions and the alert rules
	cp deploy/nats/secretbus.conf deploy/chart/files/
	cp deploy/alerts/rules.yaml deploy/chart/files/alerts.yaml

.PHONY: bin/helm
bin/helm:
	@integration/tools/install.sh helm helm.sh/helm/v4/cmd/helm@v4.3.2

test: bin/helm
