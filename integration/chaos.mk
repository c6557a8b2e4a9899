# docs/faults.md explains these.
SEED ?= 0
CHANGES ?= 10000
FAULTS ?= 200
CHAOSFLAGS ?=

.PHONY: chaos chaos-short
chaos: build tools ## Check the promises under random faults (10 minutes or more; SEED=n repeats a run)
	SECRETBUS_TEST_BINARY="$(CURDIR)/bin/secretbus" go run ./integration/chaos \
		-seed $(SEED) -changes $(CHANGES) -faults $(FAULTS) $(CHAOSFLAGS)

chaos-short: ## The same in about a minute, with one of each quick fault
	@$(MAKE) --no-print-directory chaos SEED=$(if $(filter 0,$(SEED)),1,$(SEED)) CHANGES=600 FAULTS=18
