# Each target sets up what it needs in .venv and node_modules.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo setup test test-slow format lint docs serve-docs docs-inputs

demo: .venv/.runtime
	$(BIN)/fourinarow demo

setup: .venv/.dev

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow

format: .venv/.dev node_modules/.installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	node_modules/.bin/biome check --write

lint: .venv/.dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings

docs: docs-inputs
	$(BIN)/zensical build --clean --strict

serve-docs: docs-inputs
	$(BIN)/zensical serve

# The text that pages include: the command reference without Typer's truncated lists of commands, and two files from
# the repository's root with their links adjusted.
docs-inputs: .venv/.docs
	mkdir -p build/docs
	$(BIN)/fourinarow --help > build/docs/help.txt
	$(BIN)/typer experiments.cli utils docs --name fourinarow --output build/docs/typer.md
	sed -n '/^## /,$$p' build/docs/typer.md | sed '/^\*\*Commands/,/^###/{/^###/!d;}' > build/docs/commands.md
	sed 's|](docs/|](|g' CHANGELOG.md > build/docs/changelog.md
	sed 's|](docs/|](../|g' CONTRIBUTING.md > build/docs/contributing.md

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.docs: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@ .venv/.runtime

.venv/.dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.docs .venv/.runtime

node_modules/.installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@
