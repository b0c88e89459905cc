"""Every camera's owner. It lives on one event loop, so that nothing is raced for."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from icfusion.cameras.camera import Camera
from icfusion.cameras.clock import Stamp
from icfusion.cameras.state import CameraState, Decision
from icfusion.findings import Findings, Outcome, Tracking
from icfusion.frames.summary import Summary
from icfusion.results import Event

MAX_UNLISTED = 1024

_NO_SETTINGS = Camera()


class Sink(Protocol):
    """Where the results of listed cameras go. Neither call may wait."""

    def wants(self, camera: str) -> bool: ...

    def publish(self, camera: str, event: Event, text: str) -> None:
        """`text` is the event as JSON."""


class Sender(NamedTuple):
    camera: str
    pulled: bool
    """Whether the server took the frames from the camera's sources itself."""


class Registry:
    def __init__(self, listed: Mapping[str, Camera] | None = None) -> None:
        self.listed: dict[str, CameraState] = {}
        """Those of the cameras file."""
        self.sinks: list[Sink] = []
        self._unlisted: OrderedDict[str, CameraState] = OrderedDict()
        self.update(listed or {})

    def update(self, listed: Mapping[str, Camera]) -> None:
        """A camera whose settings are as before keeps its state."""
        before = self.listed
        self.listed = {
            name: before[name]
            if name in before and before[name].settings == settings
            else CameraState(settings)
            for name, settings in listed.items()
        }

    async def decide(self, sender: Sender, summary: Summary, stamp: Stamp) -> Decision:
        return self._state_of(sender).decide(summary, stamp)

    async def follow(
        self, sender: Sender, turn: int | None, time: float, findings: Findings
    ) -> Tracking:
        state = self._state_of(sender)
        try:
            if turn is None or not await state.turns.wait_for(turn):
                return state.scene.without_following(findings)
            tracking = state.follow(time, findings)
        finally:
            await self.give_up(sender, turn)
        if state is self.listed.get(sender.camera):
            self._publish(sender.camera, Outcome(findings, tracking))
        return tracking

    async def give_up(self, sender: Sender, turn: int | None) -> None:
        """For a pair that will not be followed, so that later ones do not wait for it."""
        if turn is not None:
            self._state_of(sender).turns.end(turn)

    def _state_of(self, sender: Sender) -> CameraState:
        name, state = sender.camera, self.listed.get(sender.camera)
        # Frames posted under a pulled camera's name get a state apart, and cannot disturb it.
        if state and sender.pulled == bool(state.settings.sources):
            return state
        if name not in self._unlisted:
            self._unlisted[name] = CameraState(_NO_SETTINGS)
            if len(self._unlisted) > MAX_UNLISTED:
                self._unlisted.popitem(last=False)
        self._unlisted.move_to_end(name)
        return self._unlisted[name]

    def _publish(self, camera: str, outcome: Outcome) -> None:
        if sinks := [sink for sink in self.sinks if sink.wants(camera)]:
            event = outcome.event()
            text = event.model_dump_json()
            for sink in sinks:
                sink.publish(camera, event, text)
