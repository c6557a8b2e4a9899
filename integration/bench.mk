# ROWS picks rows, as in ROWS=latency,fanout. SECRETS sets the size of them all.
ROWS ?=
SECRETS ?= 10000

.PHONY: bench
bench: build tools ## Measure speed and memory beside a bare informer (narrow with ROWS=latency,fanout)
	SECRETBUS_TEST_BINARY="$(CURDIR)/bin/secretbus" go run ./integration/bench -rows '$(ROWS)' -secrets '$(SECRETS)'
