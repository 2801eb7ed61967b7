# `make demo` and `make test` need only Python 3.11+ and make.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test faults lint proto pins

demo: .venv/installed
	.venv/bin/son demo $(ARGS)

test: .venv/installed-dev
	.venv/bin/pytest -n 2 --dist worksteal $(ARGS)

# The fault tests at full length: about 10 minutes.
faults: .venv/installed-dev
	FAULT_SCHEDULES=1000 NMS_KILLS=100 .venv/bin/pytest -n 2 --dist worksteal \
		tests/system/test_fault_schedules.py tests/system/test_process_faults.py $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/buf lint proto
	.venv/bin/buf format --diff --exit-code proto

proto: .venv/installed-dev
	proto/generate.sh

# Pins what is installed now.
pins:
	.venv/bin/pip freeze --exclude-editable > constraints.txt

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	.venv/bin/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/pip
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

-include deploy/*.mk
