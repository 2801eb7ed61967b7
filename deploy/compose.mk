COMPOSE ?= docker compose

.PHONY: compose-test compose-test-offline

# Really runs docker-compose.yml, as a project of its own, and removes it afterwards.
compose-test:
	$(COMPOSE) build first-start
	$(PYTHON) deploy/compose_check.py $(COMPOSE)

# The same without a Docker engine or a registry: see deploy/offline/engine.sh.
compose-test-offline:
	deploy/offline/engine.sh $(PYTHON) deploy/compose_check.py docker-compose
