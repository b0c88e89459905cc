"""Writing pictures into a video file, marked with a comment that can be read back."""

from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from icfusion.errors import InputError
from icfusion.frames.video import open_video_file

_NTSC_DENOMINATOR = 1001  # as in 30000/1001 frames a second


def comment_of(path: Path) -> str | None:
    with open_video_file(path, "--save") as container:
        return container.metadata.get("comment") or container.metadata.get("COMMENT")


class VideoWriter:
    """Writes pictures of any sizes at the size of the first. `comment_of` reads `comment`."""

    def __init__(self, path: Path, rate: Fraction, comment: str) -> None:
        try:
            self._container = av.open(str(path.resolve()), "w")
            self._container.metadata["comment"] = comment
            self._stream = self._container.add_stream(
                "h264", rate.limit_denominator(_NTSC_DENOMINATOR)
            )
        except (av.FFmpegError, ValueError) as error:
            raise InputError(
                "--save", f"cannot write a video to {path}. Try an .mp4 file"
            ) from error
        self._size: tuple[int, int] | None = None

    def write(self, picture: Image.Image) -> None:
        if self._size is None:
            self._size = picture.width // 2 * 2, picture.height // 2 * 2  # H.264 needs even sides
            self._stream.cctx.width, self._stream.cctx.height = self._size
            self._stream.cctx.options = {"preset": "veryfast"}
        frame = av.VideoFrame.from_image(picture.resize(self._size))
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._size:
            self._container.mux(self._stream.encode())
        self._container.close()
