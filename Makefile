# Needs only Go and make. Further targets come from deploy/*.mk and
# integration/*.mk; a "## text" after a target's name puts it in the list.

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)

# The race detector needs cgo and a C compiler. RACE= turns it off.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
PKGS ?= ./...
TESTFLAGS ?=

# Tests run in their own directories, where a relative path would mislead.
ifneq ($(KUBEBUILDER_ASSETS),)
override KUBEBUILDER_ASSETS := $(or $(shell cd "$(KUBEBUILDER_ASSETS)" 2>/dev/null && pwd),\
	$(error KUBEBUILDER_ASSETS is not a directory: $(KUBEBUILDER_ASSETS)))
export KUBEBUILDER_ASSETS
endif

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-z0-9-]*:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/secretbus
	go build -ldflags '$(LDFLAGS)' -o bin/secretbus ./cmd/secretbus

.PHONY: tools
tools: bin/kube-apiserver bin/etcd bin/nats-server bin/kubectl ## Put kube-apiserver, etcd, nats-server and kubectl in bin/

# The script knows whether a tool is current, so it is always asked.
TOOLS := $(addprefix bin/,kube-apiserver etcd nats-server kubectl nats golangci-lint)
.PHONY: $(TOOLS)
$(TOOLS):
	@integration/tools/install.sh $(@F)

.PHONY: test
test: tools bin/nats ## Run unit and integration tests (narrow with PKGS=./schema TESTFLAGS='-run Subject')
	go build $(RACE) -ldflags '$(LDFLAGS)' -o bin/test/secretbus ./cmd/secretbus
	SECRETBUS_TEST_BINARY="$(CURDIR)/bin/test/secretbus" go test $(RACE) -count=1 -timeout 20m $(TESTFLAGS) $(PKGS)

.PHONY: lint
lint: bin/golangci-lint ## Check formatting, go.mod, go vet and golangci-lint
	@files=$$(gofmt -l .) && [ -z "$$files" ] || { echo "run gofmt -w on:" $$files >&2; exit 1; }
	go mod tidy -diff
	go vet $(PKGS)
	bin/golangci-lint run $(PKGS)

.PHONY: demo
demo: build tools ## Show the pipeline at work on a throwaway local cluster
	SECRETBUS_TEST_BINARY="$(CURDIR)/bin/secretbus" go run ./integration/demo

.PHONY: clean
clean: ## Remove bin/ and dist/; cached tools stay
	rm -rf bin dist

include $(wildcard deploy/*.mk integration/*.mk)
