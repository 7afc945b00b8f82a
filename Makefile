PYTHON ?= python3
BIN := .venv/bin
# The installed sets are told apart by these stamps, so the demo does not wait for the test tools.
RUNTIME := .venv/runtime.stamp
TOOLS := .venv/tools.stamp
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
NPM := $(BIN)/python web/npm.py
MODULES := web/node_modules/.package-lock.json
WEB := $(shell find web/src -type f ! -name schema.d.ts) web/index.html web/vite.config.ts \
	web/package-lock.json
BUNDLE := src/medgate/server/bundle/index.html

.PHONY: demo install test lint bench pins

demo: $(RUNTIME)
	@$(BIN)/medgate demo

install: $(RUNTIME)

test: $(TOOLS) $(BUNDLE)
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(MODULES) $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run --silent lint

bench: $(TOOLS) $(BUNDLE)
	$(BIN)/python -m bench.speed $(ARGS)

# Needs uv. Delete constraints.txt first to move every pin to its latest version.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "MedGate needs Python 3.11 or later: try make PYTHON=python3.11")'
	@# Debian without python3-venv leaves a Python with no pip, which must not pass for done.
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

# Installing builds the web app too.
$(RUNTIME): pyproject.toml constraints.txt $(WEB) | $(BIN)/python
	@echo "Installing MedGate into .venv and building its web app. The first time takes a few minutes."
	@$(INSTALL) -e .
	@touch $@

$(TOOLS): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing MedGate and its test tools into .venv. The first time takes a few minutes."
	@$(INSTALL) -e '.[dev]'
	@touch $@ $(RUNTIME)

$(MODULES): web/package-lock.json | $(TOOLS)
	$(NPM) ci

$(BUNDLE): $(WEB) | $(MODULES)
	$(NPM) run --silent build
