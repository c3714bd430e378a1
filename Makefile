# The CUDA packages need the Python of .python-version. A later one serves a CPU.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

# The CUDA extra follows the driver: 580 and later run CUDA 13. On a login node, give CUDA=12 or CUDA=13.
CUDA ?= $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null \
	| awk -F. 'NR == 1 && $$1 + 0 { print ($$1 >= 580 ? 13 : 12) }')
ifneq ($(filter-out 12 13,$(CUDA)),)
$(error CUDA must be 12 or 13)
endif
INSTALLED := .venv/installed$(CUDA)

.PHONY: setup demo test lint

setup: $(INSTALLED)

demo: setup
	$(BIN)/kernelsweep run config/config.yaml

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=kernels $(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow

# The two CUDA extras cannot share an environment, so a change from one to the other starts afresh.
$(INSTALLED): pyproject.toml
	$(if $(and $(CUDA),$(filter-out $@,$(wildcard .venv/installed1?))),rm -rf .venv)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev$(CUDA:%=,cuda%)]'
	touch $@ .venv/installed
