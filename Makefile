PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt
# On an NVIDIA host, add GPU=1. ONNX Runtime's GPU and CPU packages cannot share a .venv.
KIND := $(if $(GPU),gpu,cpu)
COMMA := ,

.PHONY: serve install lint test test-image test-gpu

serve: .venv/serves-$(KIND)
	$(BIN)/icfusion serve $(ARGS)

install: .venv/tests-$(KIND)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-image: install
	$(BIN)/pytest -m image

test-gpu:
	$(MAKE) install GPU=1
	PYTHON=$(BIN)/python benchmarks/on_gpu.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/serves-$(KIND): pyproject.toml constraints.txt | $(BIN)/python
	$(if $(GPU),$(BIN)/python -m pip uninstall --quiet --yes onnxruntime)
	$(INSTALL) -e ".[video$(if $(GPU),$(COMMA)gpu)]"
	touch $@

.venv/tests-$(KIND): .venv/serves-$(KIND)
	$(INSTALL) --no-compile -e ".[dev,$(if $(GPU),gpu,onnxruntime)]" -e clients/python
	touch $@
