# Every target does its own set-up first. PYTHON chooses the interpreter of a new .venv.
PYTHON ?= python3
BIN := .venv/bin
# Written last, so that an install that was interrupted is done again.
INSTALLED := .venv/installed
# It names this folder: the .venv of a moved or copied one would run the old one's programs.
MOVED := $(shell [ -f $(INSTALLED) ] && [ "$$(cat $(INSTALLED))" != "$$(pwd -P)" ] && echo moved)

# DVC looks for `crosscurve` on the PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true
export MLFLOW_MODEL_CATALOG_URI :=

.PHONY: help install repro test lint ui bench moved

help:
	@echo "make repro    run the studies and write reports/report.html"
	@echo "make ui       browse the runs in MLflow"
	@echo "make test     run the tests"
	@echo "make lint     check style and types"
	@echo "make bench    time the learners"
	@echo "make install  only set up .venv"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt $(MOVED)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "crosscurve needs Python 3.11 or newer, which '$(PYTHON)' is not." \
			"Name one, as in: make install PYTHON=python3.12" >&2; exit 1; }
	@rm -rf $(if $(MOVED),.venv,$@)
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --compile -c constraints.txt -e ".[dev]"
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m crosscurve.engine.warmup
	@pwd -P > $@

# A zip download has no .git, and DVC must be told so.
repro: $(INSTALLED)
	@if [ ! -e .git ]; then $(BIN)/dvc config --local core.no_scm true; \
	elif grep -qs no_scm .dvc/config.local; then $(BIN)/dvc config --local --unset core.no_scm; fi
	$(BIN)/dvc repro

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

ui: $(INSTALLED)
	$(BIN)/crosscurve ui

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/graphical.py
	$(BIN)/python benchmarks/sequences.py
