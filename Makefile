PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test calibrate calibrate-fits calibrate-report bench docs

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/credibly demo --report demo-report.html

test: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

calibrate: calibrate-fits calibrate-report

calibrate-fits: .venv/.installed
	PYTHONPATH=tests $(BIN)/python -m many.calibrate_all $(ARGS)

calibrate-report: .venv/.installed
	PYTHONPATH=tests $(BIN)/python -m report.coverage $(ARGS)

bench: .venv/.dev-installed
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.dev-installed
	PYTHONPATH=tests $(BIN)/python -P -m docs.rewrite $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
