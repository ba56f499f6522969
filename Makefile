PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Holds an OpenMP runtime for LightGBM on a Linux machine that has none of its own.
export LD_LIBRARY_PATH := $(if $(LD_LIBRARY_PATH),$(LD_LIBRARY_PATH):)$(abspath $(VENV))/openmp
# The tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint generated install

run: $(VENV)/.service
	$(BIN)/fitserve serve

test: install
	$(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: $(VENV)/.service
	$(BIN)/fitserve openapi > openapi/openapi.json
	$(BIN)/fitserve estimators > docs/estimators.md

install: $(VENV)/.development

$(VENV)/.service: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	$(BIN)/python -c 'import lightgbm' 2>/dev/null || { mkdir -p $(VENV)/openmp && \
		cp $(VENV)/lib/*/site-packages/scikit_learn.libs/libgomp* $(VENV)/openmp/libgomp.so.1; }
	touch $@

$(VENV)/.development: $(VENV)/.service
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
