"""Built engines on disk. A build takes minutes, and fits one model, GPU and TensorRT version."""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from icfusion._files import atomic_write

log = logging.getLogger(__name__)

_DIGEST_BYTES = 32
_PROGRESS_EVERY_S = 15.0


def plan_path(model_id: str, *build_facts: object) -> Path:
    folder = Path(os.environ.get("ICFUSION_CACHE_DIR") or user_cache_path("icfusion"))
    key = hashlib.sha256(repr(build_facts).encode()).hexdigest()[:16]
    return folder / "engines" / f"{model_id}-{key}.plan"


def cached_plan(path: Path, build: Callable[[], bytes]) -> bytes:
    """The plan at `path` if it is whole, or else a new one, stored there."""
    if path.exists():
        stored = path.read_bytes()
        if hashlib.sha256(plan := stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return plan
        log.warning("%s is damaged, and will be built again", path)
    with _reporting_progress():
        plan = build()
    try:
        with atomic_write(path) as file:
            file.writelines([hashlib.sha256(plan).digest(), plan])
    except OSError as error:
        log.warning("The engine cannot be cached, so the next start builds it again: %s", error)
    return plan


@contextmanager
def _reporting_progress() -> Iterator[None]:
    started, done = time.monotonic(), threading.Event()

    def report() -> None:
        while not done.wait(_PROGRESS_EVERY_S):
            log.info("Still building, %.0f s so far", time.monotonic() - started)

    log.info("Building the TensorRT engine. This takes minutes, once for each model and GPU")
    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
