PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv

.PHONY: demo test format

# The demo has its own small environment, so that a first look does not wait for PyTorch.
demo: $(DEMO)/installed
	$(DEMO)/bin/python -m rltoolkit demo $(ARGS)

test: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports
	$(DEV)/bin/python -m pytest -n auto -q $(ARGS)

format: $(DEV)/installed
	$(DEV)/bin/ruff format .
	$(DEV)/bin/ruff check --fix .

$(DEV)/installed: EXTRAS := [dev]
%/installed: setup.cfg pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rltoolkit needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --editable ".$(EXTRAS)"
	touch $@
