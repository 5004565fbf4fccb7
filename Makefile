PYTHON ?= python3
VENV ?= .venv
# On Linux, PyPI's torch brings several GB of CUDA. So a CPU build is taken from wherever pip already looks, or else
# from here. For a GPU, name the index of a CUDA build.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN = $(VENV)/bin
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup
PIP = $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: install run test quick lint

install: $(VENV)/.installed

run: install
	$(BIN)/surro serve $(ARGS)

test: $(VENV)/.installed-dev
	$(PYTEST) $(ARGS)

quick: $(VENV)/.installed-dev
	$(PYTEST) -m 'not slow' $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(if $(filter %/cpu,$(TORCH_INDEX)),$(PIP) "$$(grep ^torch constraints.txt)+cpu" 2>/dev/null ||) \
		$(PIP) torch --extra-index-url $(TORCH_INDEX)
	$(PIP) --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(PIP) --editable '.[dev]'
	touch $@
