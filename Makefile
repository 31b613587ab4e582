PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test demo lint schema reference

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

demo: $(VENV)/.installed
	$(BIN)/hldata demo

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: $(VENV)/.installed
	$(BIN)/python -m hldata.release.schema > manifests/schema.json

reference: $(VENV)/.installed
	$(BIN)/hldata synth --count 200 --seed 1 --split 0.7,0.1,0.2 --licence CC0-1.0 --out pipelines/reference/release
	cd pipelines/reference/release && LC_ALL=C sha256sum input/* mask/* target/* > ../../../manifests/reference.sha256

$(VENV)/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
