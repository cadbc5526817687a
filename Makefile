PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test check bench docker-check

demo: $(INSTALLED)
	$(BIN)/hwflow run -o runs/demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

check: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every command, then the benchmarks that have a peer and need no data set.
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.tables_reading
	$(BIN)/python -m benchmarks.folding
	$(BIN)/python -m benchmarks.compiler

# Builds the image with no Docker engine and runs the demo in it. Needs root, buildah, debootstrap.
docker-check:
	docker/check

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@
