#!/usr/bin/env bash
# On any NVIDIA host: the GPU tests, the GPU benchmark, and then training if arguments for
# `icfusion train` are given. It runs from the checkout, with whichever back ends are installed.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export PYTHONPATH="server:model:export:clients/python${PYTHONPATH:+:$PYTHONPATH}"

nvidia-smi -L || { echo "No NVIDIA GPU here." >&2; exit 1; }
status=0
"$python" -m pytest -m gpu tests/runtime/test_gpu.py || status=1
"$python" -m benchmarks.gpu || status=1
if (($#)); then "$python" -m icfusion train "$@" || status=1; fi
exit $status
