"""A queue in which several senders take turns."""

from collections import deque


class Lanes[T]:
    """Each lane gives one item in its turn, so a long one cannot hold up a short one."""

    def __init__(self) -> None:
        self._lanes: dict[str, deque[T]] = {}

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def put(self, lane: str, item: T) -> None:
        self._lanes.setdefault(lane, deque()).append(item)

    def peek(self) -> T:
        return next(iter(self._lanes.values()))[0]

    def pop(self) -> T:
        name = next(iter(self._lanes))
        lane = self._lanes.pop(name)
        if len(lane) > 1:
            self._lanes[name] = lane
        return lane.popleft()
