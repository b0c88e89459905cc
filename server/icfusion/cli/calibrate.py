"""`icfusion calibrate`"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import SecretStr
from typer import Argument, Option, echo

from icfusion.calibration.shots import Shot, from_folders
from icfusion.cameras.camera import Camera
from icfusion.cameras.file import read_cameras_file
from icfusion.cli.options import needing
from icfusion.errors import ConfigError


def calibrate(
    camera: Annotated[str, Option(help="The camera's name in the cameras file.")],
    output: Annotated[Path, Option("--output", "-o", help="The cameras file to make or update.")],
    rgb: Annotated[
        str | None,
        Argument(
            help="A folder of about 20 frames, a video, a URL or a device. "
            "By default, the camera's source in the cameras file."
        ),
    ] = None,
    ir: Annotated[str | None, Argument(help="The same for thermal. Files are named alike.")] = None,
    points: Annotated[
        Path | None, Option(help="Use clicked points: CSV with rgb_x,rgb_y,ir_x,ir_y.")
    ] = None,
    seconds: Annotated[
        float, Option(min=1, help="How much of a video or a live source to take pairs from.")
    ] = 20,
) -> None:
    """Find where a camera's thermal view lies in its RGB view, and save that in its profile."""
    from icfusion.calibration.points import align_by_points, read_points
    from icfusion.calibration.saving import save_alignment
    from icfusion.calibration.scenes import read_scenes

    known = read_cameras_file(output).cameras if output.exists() else {}
    settings = known.get(camera, Camera())
    scenes = read_scenes(_shots(rgb, ir, settings, output.parent, seconds), settings)
    sizes = scenes.rgb_size, scenes.ir_size
    fit = align_by_points(read_points(points), *sizes) if points else scenes.align()
    save_alignment(output, camera, fit.ir_to_rgb, *sizes)

    safe_name = re.sub(r"[^\w-]", "_", camera)
    overlay = output.with_name(f"{output.stem}.{safe_name}.overlay.jpg")
    scenes.overlay(fit.ir_to_rgb).save(overlay, quality=90)
    echo(f"Saved {camera} in {output}. The evidence fits to within about {fit.error:.1f} px.")
    echo(f"Look at {overlay}: the red thermal outlines should lie on the objects.")


def _shots(
    rgb: str | None, ir: str | None, camera: Camera, folder: Path, seconds: float
) -> Iterable[Shot]:
    if rgb and ir:
        if Path(rgb).is_dir() and Path(ir).is_dir():
            return from_folders(Path(rgb), Path(ir))
        if Path(rgb).is_dir() or Path(ir).is_dir():
            raise ConfigError("only one of the two inputs is a folder")
    elif rgb or not (camera.rgb_source and camera.ir_source):
        raise ConfigError(
            "give RGB and IR: two folders, videos, URLs or devices. "
            "Or give neither, for a camera that has an rgb_source and an ir_source"
        )
    with needing("video"):
        from icfusion.calibration.footage import from_sources, from_videos

    if not (rgb and ir):
        return from_sources(camera, folder, seconds)
    if Path(rgb).is_file() and Path(ir).is_file():
        return from_videos(Path(rgb), Path(ir), seconds)
    addresses = {"rgb_source": SecretStr(rgb), "ir_source": SecretStr(ir)}
    return from_sources(camera.model_copy(update=addresses), Path.cwd(), seconds)
