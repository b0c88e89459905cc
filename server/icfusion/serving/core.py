"""What each process needs in order to take a pair all the way."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from icfusion._cores import usable_cores
from icfusion.cameras.camera import Camera, unknown_class
from icfusion.cameras.registry import Registry
from icfusion.errors import BusyError, InputError, UnknownCameraError
from icfusion.frames import FrameInput, Profile
from icfusion.frames.budget import DECODED_BYTES, working_bytes
from icfusion.frames.prepare import opened
from icfusion.frames.render import View
from icfusion.options import Options
from icfusion.runtime.engine import Outputs
from icfusion.serving.ledger import Account, Ledger
from icfusion.serving.model_info import ModelInfo
from icfusion.serving.tally import Tally

_NO_PROFILE = Profile()
_MOST_THREADS = 16


class Job(NamedTuple):
    model_id: str
    """Of the model that the views were rendered for."""
    lane: str
    views: list[View]


class Inference(NamedTuple):
    outputs: list[Outputs]
    """One for each view, with no batch axis."""
    seconds: float


class Engines(Protocol):
    async def run(self, job: Job) -> Inference: ...


class Snapshot(NamedTuple):
    """What the main process tells the others whenever it changes."""

    model: ModelInfo | None = None
    cameras: Mapping[str, Camera] | None = None
    """None if there is no cameras file."""
    fault: str | None = None

    def check_live(self) -> None:
        if self.fault:
            raise BusyError(self.fault)

    def ready(self) -> ModelInfo:
        self.check_live()
        if self.model is None:
            raise BusyError("the model is still loading")
        return self.model

    def listed(self, camera: str | None) -> Camera | None:
        if camera is None or self.cameras is None:
            return None
        if camera not in self.cameras:
            raise UnknownCameraError.named(camera)
        return self.cameras[camera]

    def profile_for(self, options: Options) -> Profile:
        profile = options.over(self.listed(options.camera) or _NO_PROFILE)
        if problem := unknown_class(profile, self.ready().labels):
            raise InputError("classes", problem)
        return profile


class Core:
    """In a worker process, `cameras` and `engines` stand for those of the main process."""

    def __init__(
        self,
        cameras: Registry,
        engines: Engines,
        ledger: Ledger | None = None,
        tally: Tally | None = None,
    ) -> None:
        self.cameras, self.engines = cameras, engines
        self.ledger, self.tally = ledger or Ledger(), tally or Tally()
        self.snapshot = Snapshot()
        self._threads = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS), "decode")
        self._camera_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def compute[*A, R](self, quick: bool, work: Callable[[*A], R], *arguments: *A) -> R:
        """Quick work runs at once. Handing it to a thread would cost a good part of its time."""
        if quick:
            return work(*arguments)
        running = self._threads.submit(work, *arguments)
        try:
            return await asyncio.wrap_future(running)
        except asyncio.CancelledError:
            if not running.cancel():  # its memory counts against the budget until it ends
                await asyncio.wait([asyncio.wrap_future(running)])
            raise

    async def compute_on_frames[*A, R](
        self,
        work: Callable[[FrameInput | None, FrameInput | None, *A], R],
        rgb: FrameInput | None,
        ir: FrameInput | None,
        *arguments: *A,
    ) -> R:
        """For work that decodes the frames, and so counts against the memory budget."""
        size = working_bytes(opened(rgb, "rgb"), opened(ir, "ir"))
        async with self.ledger.holding(Account.DECODED_BYTES, size, DECODED_BYTES):
            return await self.compute(False, partial(work, rgb, ir, *arguments))

    def lock_of(self, camera: str) -> asyncio.Lock:
        """Threads finish in any order, so a camera's pairs go through them one after another."""
        return self._camera_locks.setdefault(camera, asyncio.Lock())
