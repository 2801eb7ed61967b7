# `make demo` and `make test` need only Python 3.11+ and make.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-floors faults lint proto pins

demo: .venv/installed
	.venv/bin/son demo $(ARGS)

test: .venv/installed-dev
	.venv/bin/pytest -n 2 --dist worksteal $(ARGS)

# The tests that lean most on libraries, with each at the lowest version that pyproject.toml allows.
FLOOR_TESTS = tests/files tests/nms/test_verdicts.py tests/gateway/test_pm.py \
	tests/released/test_commands.py tests/released/test_databases.py
test-floors: .venv-floors/installed
	.venv-floors/bin/pytest -q -n 2 --dist worksteal $(FLOOR_TESTS) $(ARGS)

# The fault tests at full length: about 20 minutes.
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

.venv-floors/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv-floors
	grep -oE '"[^"]+>=[0-9.]+"' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-floors/pins.txt
	.venv-floors/bin/pip install --quiet --constraint .venv-floors/pins.txt --editable '.[postgres,o1]' \
		$$(grep -E '^(hypothesis|openpyxl|psutil|pytest|pytest-timeout|pytest-xdist)==' constraints.txt)
	touch $@

-include deploy/*.mk
