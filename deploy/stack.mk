.PHONY: up
up: ## Start the local stack in Docker (PROFILE=ha adds a NATS cluster and a second producer)
	@deploy/stack/stack.sh up '$(VERSION)'

.PHONY: down
down: ## Remove the local stack, its data and its image
	@deploy/stack/stack.sh down

.PHONY: smoke
smoke: bin/kubectl ## Test a throwaway copy of the local stack (takes PROFILE=ha too)
	go run ./integration/smoke '$(VERSION)'
