"""Thermal contrast that holds steady from one frame to the next."""

from icfusion.frames.thermal import Levels

_FOLLOW = 0.1  # the share of the way that the limits move with each frame
_JUMP = 0.25  # of the span: the sensor has recalibrated, or the scene is another
_FLAT = 0.4  # of the usual span: a shutter or a wiper is passing


def steadied(before: Levels | None, measured: Levels) -> Levels:
    """Limits that drift towards the measured ones, unless the whole scene has changed."""
    if before is None:
        return measured
    narrow, wide = sorted((before.high - before.low, measured.high - measured.low))
    # What was learnt from a nearly uniform frame would spoil the next good one.
    if narrow < _FLAT * wide or abs(measured.median - before.median) >= _JUMP * narrow:
        return measured
    return Levels(*(old + _FOLLOW * (new - old) for old, new in zip(before, measured, strict=True)))
