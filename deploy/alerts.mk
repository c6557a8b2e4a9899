PROMTOOL ?= $(or $(shell command -v promtool),bin/promtool)

.PHONY: alerts
alerts: ## Check and test the alert rules (needs promtool)
	@command -v $(PROMTOOL) >/dev/null || { echo "promtool is missing: install Prometheus, or on Debian run deploy/alerts/fetch-promtool.sh" >&2; exit 1; }
	$(PROMTOOL) check rules --lint-fatal deploy/alerts/rules.yaml
	$(PROMTOOL) test rules deploy/alerts/rules_test.yaml
