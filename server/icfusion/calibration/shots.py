"""The pairs that a calibration looks at, picked from folders or from a run of frames."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from icfusion.frames import FrameInput
from icfusion.frames.folders import pair_folders

PAIRS = 20
_MOST_FILES = 40


class Shot(NamedTuple):
    name: str
    rgb: FrameInput
    ir: FrameInput


def from_folders(rgb: Path, ir: Path) -> list[Shot]:
    shots = [Shot(p.name, p.rgb, p.ir) for p in pair_folders(rgb, ir) if p.rgb and p.ir]
    return shots[:: 1 + len(shots) // _MOST_FILES]


def spread_over(
    seconds: float, pairs: Iterable[tuple[float, FrameInput | None, FrameInput | None]]
) -> Iterator[Shot]:
    """Of pairs with their times from the start, `PAIRS` at even steps."""
    taken = 0
    for time, rgb, ir in pairs:
        if time >= seconds or taken == PAIRS:
            return
        if rgb is not None and ir is not None and time >= taken * seconds / PAIRS:
            taken += 1
            yield Shot(f"the pair at {time:.1f} s", rgb, ir)
