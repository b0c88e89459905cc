"""What this machine has of a driver, a GPU and back ends, found by trying them."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from icfusion import __version__
from icfusion._cores import usable_cores
from icfusion.cameras.file import read_cameras_file
from icfusion.errors import IcfusionError
from icfusion.runtime.drivers import driver_remedy, newest_cuda
from icfusion.runtime.engine import Backend
from icfusion.runtime.loading import is_gpu_install, load_model
from icfusion.runtime.model_file import STARTER, ModelFile, read_model_file
from icfusion.runtime.openvino_engine import has_bf16
from icfusion.runtime.plan_cache import plan_path
from icfusion.serving.site import Site

_PACKAGES: dict[Backend, tuple[str, ...]] = {
    "tensorrt": ("tensorrt", "tensorrt-cu13", "tensorrt-cu12"),
    "cuda": ("onnxruntime-gpu",),
    "openvino": ("openvino",),
    "onnxruntime": ("onnxruntime", "onnxruntime-gpu"),
}
_EXTRAS = {"tensorrt": "gpu", "cuda": "gpu", "onnxruntime": "onnxruntime"}


class Finding(NamedTuple):
    verdict: Literal["ok", "absent", "problem"]
    """What is `absent` does not stop the server."""
    subject: str
    found: str
    remedy: str = ""


def examine(model: Path | None, cameras: Path | None) -> Iterator[Finding]:
    yield Finding("ok", "icfusion", f"{__version__} on Python {platform.python_version()}")
    speed = "with BF16" if has_bf16() else "without BF16, which would be about twice as fast"
    yield Finding("ok", "processor", f"{usable_cores()} {platform.machine()} cores, {speed}")
    yield from _driver()
    if _version("onnxruntime") and _version("onnxruntime-gpu"):
        remedy = "Uninstall both, then install the one that you need"
        yield Finding("problem", "ONNX Runtime", "its two packages overwrite each other", remedy)
    if is_gpu_install():
        yield _cache()
    try:
        file = read_model_file(model or STARTER)
    except IcfusionError as error:
        yield Finding("problem", "model", str(error))
    else:
        yield Finding("ok", "model", f"{file.metadata.description.name}, id {file.id}")
        yield from (_backend(name, file) for name in _PACKAGES)
    if cameras:
        yield _cameras(cameras)


def _driver() -> Iterator[Finding]:
    lack: Literal["absent", "problem"] = "problem" if is_gpu_install() else "absent"
    if not shutil.which("nvidia-smi"):
        remedy = "For a GPU, install NVIDIA's driver, and start a container with --gpus all"
        yield Finding(lack, "NVIDIA driver", "there is no nvidia-smi, so no GPU is seen", remedy)
        return
    query = ["nvidia-smi", "--query-gpu=driver_version,name,memory.total", "--format=csv,noheader"]
    try:
        said = subprocess.run(query, capture_output=True, text=True, timeout=20)
        rows, complaint = said.stdout.splitlines(), (said.stdout + said.stderr).strip()
        rows = [] if said.returncode else rows
    except subprocess.TimeoutExpired:
        rows, complaint = [], "nvidia-smi hangs"
    if not rows:
        remedy = "Restart the machine if the driver was upgraded, or else install it again"
        yield Finding(lack, "NVIDIA driver", complaint or "it finds no GPU", remedy)
        return
    version = rows[0].partition(",")[0]
    major, needed = version.partition(".")[0], 12 if _version("tensorrt-cu12") else 13
    if major.isdigit() and (offered := newest_cuda(int(major))) < needed:
        yield Finding(lack, "NVIDIA driver", version, driver_remedy(needed, offered))
    else:
        yield Finding("ok", "NVIDIA driver", version)
    for index, row in enumerate(rows):
        remedy = "" if is_gpu_install() else _install("gpu")
        yield Finding("absent" if remedy else "ok", f"GPU {index}", row.partition(", ")[2], remedy)


def _cache() -> Finding:
    folder = plan_path("").parent
    if os.access(next(each for each in (folder, *folder.parents) if each.exists()), os.W_OK):
        return Finding("ok", "engine cache", str(folder))
    remedy = "Set ICFUSION_CACHE_DIR to a folder that you may write, or each start builds anew"
    return Finding("problem", "engine cache", f"{folder} cannot be written", remedy)


def _backend(name: Backend, file: ModelFile) -> Finding:
    subject, version = f"{name} back end", _version(*_PACKAGES[name])
    if version is None:
        return Finding("absent", subject, "not installed", _install(_EXTRAS[name]))
    try:
        loaded = load_model(file, name)
    except IcfusionError as error:
        return Finding("problem", subject, f"{version}, but {error}")
    found = f"{version}; {loaded.choice} passes the self-check"
    return Finding("ok", subject, "\n  after ".join([found, *loaded.fallbacks]))


def _cameras(path: Path) -> Finding:
    try:
        file = read_cameras_file(path)
        Site(path)
    except IcfusionError as error:
        return Finding("problem", "cameras file", str(error))
    return Finding(
        "ok", "cameras file", f"{len(file.cameras)} named, {len(file.live)} with sources"
    )


def _install(extra: str) -> str:
    return f'To use it, run pip install ".[{extra}]" in icfusion\'s folder'


def _version(*packages: str) -> str | None:
    found = (each for name in packages for each in metadata.distributions(name=name))
    return next((each.version for each in found), None)
