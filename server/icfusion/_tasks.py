"""Tasks that nobody awaits."""

import asyncio
from collections.abc import Coroutine
from typing import Any

_running: set[asyncio.Task[Any]] = set()  # an event loop holds its tasks only weakly


def start_task[T](work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """It runs at once, up to its first wait, so work that never waits is never scheduled."""
    task = asyncio.Task(work, loop=asyncio.get_running_loop(), eager_start=True)
    if not task.done():
        _running.add(task)
        task.add_done_callback(_running.discard)
    return task
