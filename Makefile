PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# EXTRAS="cuda text" also installs PyTorch, which can be gigabytes.
MORE = $(EXTRAS:%=$(VENV)/.installed-%)

.PHONY: demo test test-oldest lint docs benchmark

demo: $(VENV)/.installed-core
	@mkdir -p build
	$(BIN)/suresvm demo --report build/demo.html

test: $(VENV)/.installed-test $(MORE)
	@# Many tests start a process, which would compile the sources anew where Python writes no bytecode.
	@$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n 2 --dist worksteal $(if $(SLOW),,-m "not slow") $(ARGS)

test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed -n '/^dependencies/,/^test/p' pyproject.toml | tr ' ' '\n' \
	  | sed -nE 's/.*"([a-z0-9-]+)(\[[a-z]+\])?>=([0-9.]+)".*/\1==\3/p' > .venv-oldest/pins.txt
	PIP_CONSTRAINT=.venv-oldest/pins.txt $(MAKE) test VENV=.venv-oldest

lint: $(VENV)/.installed-lint $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# From scratch, since Sphinx would not check the links of a page that has not changed.
docs: $(VENV)/.installed-docs
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

benchmark: $(VENV)/.installed-benchmark $(MORE)
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("suresvm needs Python 3.11 or newer: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(filter core,$*),,[$*])'
	@touch $@
