PYTHON ?= python3
# Which PyTorch the tests get: a requirement such as torch==2.13.0, or "no" to skip the tests that need it.
TORCH ?= torch

DEMO := .venv-demo
ifeq ($(TORCH),no)
  DEV := .venv-no-torch
  DEV_PACKAGES := ".[test]"
  # Stable-Baselines3's types are missing too.
  MYPY_FLAGS := --ignore-missing-imports --allow-subclassing-any --no-warn-unused-ignores --no-warn-return-any
else
  DEV := .venv
  DEV_PACKAGES := ".[dev]" "$(TORCH)"
endif
BIN := $(DEV)/bin

.PHONY: demo test lint test-wheel format

# The demo has its own small environment, so that a first look does not wait for PyTorch.
demo: $(DEMO)/installed
	$(DEMO)/bin/python -m rltoolkit demo $(ARGS)

test: lint test-wheel

lint: $(DEV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(MYPY_FLAGS)
	$(BIN)/lint-imports

# The tests run on what users install. The wheel is built from a fresh source archive, so nothing stale gets in, and
# goes alone into a scratch folder, ahead of the dependencies. `python -m pytest` would put the checkout first.
test-wheel: $(DEV)/installed
	@set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; trap 'exit 130' INT TERM; \
	site="$$scratch/site-packages"; \
	echo "Building the wheel, and installing it in $$site"; \
	$(BIN)/python -m build --no-isolation --outdir "$$scratch" . >"$$scratch/log" 2>&1 || { cat "$$scratch/log"; exit 1; }; \
	$(BIN)/python -m pip install --quiet --no-deps --no-index --target "$$site" "$$scratch"/*.whl; \
	PYTHONPATH="$$site" $(BIN)/pytest --installed="$$site" -n auto -q $(ARGS)

format: $(DEV)/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(DEMO)/installed: PACKAGES := .
$(DEV)/installed: PACKAGES := $(DEV_PACKAGES)
%/installed: setup.cfg pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rltoolkit needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --editable $(PACKAGES)
	touch $@
