# Each target sets up what it needs in .venv, and does so again only when the requirements change.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench

demo: .venv/base-installed  ## a simulated bladder, on the page and on MQTT; ARGS="--beds 12" shows a ward
	$(BIN)/vesica demo $(ARGS)

test: .venv/test-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto $(ARGS)

lint: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test-installed  ## the tables of docs/performance.md, in about 12 minutes on an idle Linux machine
	$(PIP) --editable ".[bench]"
	$(BIN)/python benchmarks/map_speed.py
	$(BIN)/python benchmarks/daemon.py start bed ward week
	$(BIN)/python benchmarks/long_wear.py
	$(BIN)/python benchmarks/map_growth.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/files.py
	$(BIN)/python benchmarks/studies.py speed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Vesica in .venv"
	$(PIP) --editable .
	touch $@

# Without npm, the tests that use its validators skip and say so.
.venv/test-installed: pyproject.toml constraints.txt tests/package.json | $(BIN)/pip
	@echo "Installing Vesica and its test tools in .venv; PyTorch makes this take some minutes"
	$(PIP) --editable ".[test]"
	if command -v npm >/dev/null; then npm install --prefix tests --no-package-lock --no-audit --no-fund; fi
	touch $@ .venv/base-installed
