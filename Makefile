PYTHON ?= python3
BIN := .venv/bin
PACKAGES := protocol environment agents launch
# A strict editable install links each file, so it is redone whenever the list of files changes.
FILES := $(shell find $(PACKAGES) -type f -not -path '*/__pycache__/*' | sort | cksum | cut -d' ' -f1)
# pip compiles an ordinary install but not an editable one, and a sandboxed player cannot save what it compiles.
COMPILE := $(BIN)/python -m compileall -q build/__editable__*

.PHONY: demo test lint install bench clean

demo: .venv/product-$(FILES)
	@$(COMPILE)
	$(BIN)/unspoken run demo

test: lint
	$(BIN)/pytest -q -n auto --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(PACKAGES:%=-p unspoken.%)
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m tests.benchmarks.speed $(SECTIONS)

install: .venv/tools-$(FILES)
	@$(COMPILE)

.venv/tools-$(FILES): EXTRAS := [dev]
.venv/product-$(FILES) .venv/tools-$(FILES): pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.$(EXTRAS)' --config-settings editable_mode=strict
	rm -f .venv/product-* .venv/tools-*
	touch .venv/product-$(FILES) $@

clean:
	rm -rf .venv build dist *.egg-info
