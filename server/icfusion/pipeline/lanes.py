"""A queue in which several senders take turns."""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Lanes[T]:
    """Each lane gives one item in its turn, so a long one cannot hold up a short one."""

    def __init__(self) -> None:
        self._lanes: dict[str, deque[T]] = {}
        self._filled = threading.Condition()

    def put(self, lane: str, item: T) -> None:
        with self._filled:
            self._lanes.setdefault(lane, deque()).append(item)
            self._filled.notify()

    def take(self, fits: Callable[[list[T], T], bool], timeout: float) -> list[T]:
        """Wait for one item, then add those that are there already, while the next one `fits`."""
        taken: list[T] = []
        with self._filled:
            self._filled.wait_for(lambda: self._lanes, timeout)
            while self._lanes:
                name, lane = next(iter(self._lanes.items()))
                if taken and not fits(taken, lane[0]):
                    break
                taken.append(lane.popleft())
                del self._lanes[name]
                if lane:
                    self._lanes[name] = lane
        return taken
