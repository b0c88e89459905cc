"""Decoding on a GPU or a video engine, through FFmpeg."""

import av
from av.codec.hwaccel import HWAccel


def hardware_fault(device: str) -> str | None:
    """Why this machine cannot decode on `device`, if it cannot."""
    if device not in (known := _devices_for(av.Codec("h264"))):
        return f"this PyAV decodes on {', '.join(sorted(known)) or 'no hardware'}"
    try:
        av.CodecContext.create("h264", "r", HWAccel(device))
    except av.FFmpegError as error:
        return f"no {device} device can be opened: {error.strerror}"
    return None


def on_hardware(decoder: av.VideoCodecContext, device: str) -> av.VideoCodecContext:
    """A decoder for the same stream. A codec that the device lacks stays with the processor."""
    if device not in _devices_for(decoder.codec):
        return decoder
    moved = av.CodecContext.create(decoder.codec, "r", HWAccel(device))
    assert isinstance(moved, av.VideoCodecContext)
    moved.extradata = decoder.extradata
    return moved


def _devices_for(codec: av.Codec) -> set[str]:
    return {each.device_type.name for each in codec.hardware_configs}
