PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS)
MINIMUM ?= build/minimum

.PHONY: run test test-slow test-minimum lint docs wheel-check screenshots

run: .venv/installed
	$(BIN)/obsr app

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

test-slow: .venv/installed-dev
	$(BIN)/python -m pytest -m slow $(ARGS)

test-minimum:
	test -x $(MINIMUM)/bin/python || $(PYTHON) -m venv $(MINIMUM)
	$(MINIMUM)/bin/python tests/minimum_versions.py > $(MINIMUM)/requirements.txt
	$(MINIMUM)/bin/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS) -r $(MINIMUM)/requirements.txt -e .
	$(MINIMUM)/bin/python -m pytest -q --ignore tests/browser -m "not vlm and not slow" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

wheel-check: .venv/installed-dev
	$(BIN)/python -m tests.installed_elsewhere wheel $(INSTALLED)

screenshots: .venv/installed-dev
	$(BIN)/python -m tests.browser.screenshots docs/images

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(PIP) -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(PIP) -r requirements-dev.txt
	touch $@
