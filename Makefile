PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
LOWEST := .venv-lowest/$(SCRIPTS)
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
ifndef RUN
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
endif

# The tests compile only the modules that they import, which is quick if the result is kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest lint docs serve-docs reference

demo: .venv/installed
	$(BIN)/splunk train --out "$(RUN)/ppo" --config experiments/configs/train-demo.toml
	$(BIN)/splunk match "$(RUN)/ppo" honest --games 4000
	$(BIN)/splunk train --out "$(RUN)/td" --method td --steps 3000000
	$(BIN)/splunk match "$(RUN)/td" search --games 200

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# The core tests, on the lowest versions that pyproject.toml allows.
CORE_TESTS := tests/env tests/release tests/agents/user \
	$(addprefix tests/experiments/,matches runs stats tournaments training)
test-lowest: .venv-lowest/installed
	$(LOWEST)/pytest $(CORE_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual in site/. A broken link or a malformed docstring fails the build.
docs: .venv/installed-dev
	$(BIN)/mkdocs build

serve-docs: .venv/installed-dev
	$(BIN)/mkdocs serve

# Rewrites the pages that list the flags, the settings and the public names.
reference: .venv/installed-dev
	$(BIN)/python tools/reference_pages.py

.venv/pyvenv.cfg .venv-lowest/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[dev]" --no-compile
	touch $@ .venv/installed

# Each "name>=1.2" becomes the constraint "name==1.2". torch keeps its pin.
.venv-lowest/installed: pyproject.toml constraints.txt | .venv-lowest/pyvenv.cfg
	grep -oE '"[]a-z0-9_[-]+>=[0-9.]+' pyproject.toml | grep -v '"torch>' \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > $(@D)/constraints.txt
	grep -E '^(torch|choix)==' constraints.txt >> $(@D)/constraints.txt
	$(LOWEST)/python -m pip install --constraint $(@D)/constraints.txt --no-compile \
		--editable ".[dask,open-spiel,pettingzoo,tensorboard,video]" \
		choix hypothesis ipython pytest pytest-timeout selenium
	touch $@
