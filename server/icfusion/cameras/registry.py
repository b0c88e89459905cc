"""Every camera's owner. It lives on one event loop, so that nothing is raced for."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from icfusion.alarms import Evidence, HealthEvent
from icfusion.cameras.attention import Interest
from icfusion.cameras.camera import Camera
from icfusion.cameras.clock import Stamp
from icfusion.cameras.state import CameraState, Decision
from icfusion.findings import Findings, Outcome, Tracking
from icfusion.frames.summary import Summary
from icfusion.results import LeaveReason

MAX_UNLISTED = 1024

_NO_SETTINGS = Camera()

Ticket = int
"""Stands for alarms that wait for the pictures of their pair."""


class Outlet(Protocol):
    """Where the news of listed cameras goes. `has_pair` says that frames are at hand."""

    def publish(self, camera: str, outcome: Outcome, *, has_pair: bool) -> Ticket | None: ...

    def report(
        self, camera: str, events: Sequence[HealthEvent], *, has_pair: bool
    ) -> Ticket | None: ...

    async def attach(self, ticket: Ticket, evidence: Evidence | None) -> None: ...


class Sender(NamedTuple):
    camera: str
    pulled: bool
    """Whether the server took the frames from the camera's sources itself."""


class Registry:
    def __init__(
        self, listed: Mapping[str, Camera] | None = None, outlet: Outlet | None = None
    ) -> None:
        self.listed: dict[str, CameraState] = {}
        """Those of the cameras file."""
        self._outlet = outlet
        self._unlisted: OrderedDict[str, CameraState] = OrderedDict()
        self.update(listed or {})

    def update(self, listed: Mapping[str, Camera]) -> None:
        """A camera whose settings are as before keeps its state."""
        kept = {name: old for name, old in self.listed.items() if old.settings == listed.get(name)}
        new = {name: kept.get(name) or CameraState(each) for name, each in listed.items()}
        for name in self.listed.keys() - kept.keys():
            self._close(name, "changed")
            if name in new:  # so that each `down` still gets its `up`
                new[name].outages = self.listed[name].outages
        self.listed = new

    def tick(self, seconds: float) -> None:
        for name, state in self.listed.items():
            events = state.outages.after_silence(state.settings, seconds)
            if events and self._outlet:
                self._outlet.report(name, events, has_pair=False)
            if state.outages.is_blind:
                self._close(name, "offline")

    def close(self) -> None:
        for name in self.listed:
            self._close(name, "stopped")

    async def decide(
        self, sender: Sender, summary: Summary, stamp: Stamp
    ) -> tuple[Decision, Ticket | None]:
        state = self._state_of(sender)
        decision, ticket = state.decide(summary, stamp), None
        if decision.turn is not None and (outlet := self._outlet_of(sender, state)):
            events = state.outages.after_pair(state.settings, decision.statuses, decision.time)
            ticket = outlet.report(sender.camera, events, has_pair=True) if events else None
        return decision, ticket

    async def follow(
        self, sender: Sender, turn: int | None, time: float, findings: Findings
    ) -> tuple[Tracking, Ticket | None]:
        state = self._state_of(sender)
        try:
            in_turn = turn is not None and await state.turns.wait_for(turn)
            if not in_turn or state is not self._state_of(sender):  # it may have new settings now
                return state.scene.without_following(findings), None
            tracking = state.follow(time, findings)
        finally:
            if turn is not None:
                state.turns.end(turn)
        if outlet := self._outlet_of(sender, state):
            return tracking, outlet.publish(
                sender.camera, Outcome(findings, tracking), has_pair=True
            )
        return tracking, None

    async def carry_on(
        self, sender: Sender, stamp: Stamp, findings: Findings
    ) -> tuple[Tracking, Ticket | None]:
        """For a pair that is like the last, and so needs no decision."""
        state = self._state_of(sender)
        state.outages.after_same_pair()
        assert stamp.captured_at is not None
        return await self.follow(sender, state.turns.take(), stamp.captured_at, findings)

    async def interest_of(self, sender: Sender) -> Interest:
        return self._state_of(sender).interest()

    async def attach(self, ticket: Ticket, evidence: Evidence | None) -> None:
        """Returns when the ticket's alarms are stored."""
        if self._outlet:
            await self._outlet.attach(ticket, evidence)

    async def give_up(self, sender: Sender, turn: int) -> None:
        """For a pair that will not be followed, so that later ones do not wait for it."""
        self._state_of(sender).turns.end(turn)

    def _close(self, name: str, reason: LeaveReason) -> None:
        if (outcome := self.listed[name].close(reason)) and self._outlet:
            self._outlet.publish(name, outcome, has_pair=False)

    def _outlet_of(self, sender: Sender, state: CameraState) -> Outlet | None:
        return self._outlet if state is self.listed.get(sender.camera) else None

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
