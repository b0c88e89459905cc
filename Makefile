VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
# Nothing is compiled. The packages named here come as source, but hold only Python.
SOURCE_ONLY := tensorrt,tensorrt-cu12,tensorrt-cu12-libs,tensorrt-cu13,tensorrt-cu13-libs,tensorrt-rtx-cu13
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt --only-binary :all: --no-binary $(SOURCE_ONLY)
# On an NVIDIA host add GPU=1, or GPU=cu12 for a driver older than 580.
GPU_EXTRA := $(if $(filter cu12,$(GPU)),gpu-cu12,$(if $(GPU),gpu))
KIND := $(or $(GPU_EXTRA),cpu)
COMMA := ,

version_of = $(shell $(1) -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)

.PHONY: serve install lint test test-image test-gpu
ifneq ($(call version_of,$(BIN)/python),$(VERSION))
.PHONY: .venv/pyvenv.cfg
endif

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
	$(MAKE) install GPU=$(or $(GPU),1)
	PYTHON=$(BIN)/python benchmarks/on_gpu.sh

.venv/pyvenv.cfg:
	$(if $(filter $(VERSION),$(call version_of,$(PYTHON))),,$(error icfusion needs Python $(VERSION), \
	and `$(PYTHON)` does not run it. Get it with `uv python install $(VERSION)`, with \
	`pyenv install $(VERSION)` or from python.org, or name yours with `make PYTHON=/path/to/python`))
	$(PYTHON) -m venv --clear .venv

# ONNX Runtime's GPU and CPU packages cannot share a .venv.
.venv/serves-$(KIND): pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing into .venv. The first time takes a minute or two."
	$(if $(GPU),$(BIN)/python -m pip uninstall --quiet --yes onnxruntime)
	$(INSTALL) -e ".[video$(if $(GPU),$(COMMA)$(GPU_EXTRA))]"
	touch $@

.venv/tests-$(KIND): .venv/serves-$(KIND)
	$(INSTALL) --no-compile -e ".[dev,$(or $(GPU_EXTRA),onnxruntime)]" -e clients/python
	touch $@
