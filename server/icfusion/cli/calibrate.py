"""`icfusion calibrate`"""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion.cameras.file import read_cameras_file
from icfusion.frames import Profile


def calibrate(
    rgb_dir: Annotated[Path, Argument(exists=True, file_okay=False, help="About 20 RGB frames.")],
    ir_dir: Annotated[
        Path, Argument(exists=True, file_okay=False, help="Their thermal frames, named alike.")
    ],
    camera: Annotated[str, Option(help="The camera's name in the cameras file.")],
    output: Annotated[Path, Option("--output", "-o", help="The cameras file to make or update.")],
    points: Annotated[
        Path | None, Option(help="Use clicked points: CSV with rgb_x,rgb_y,ir_x,ir_y.")
    ] = None,
) -> None:
    """Find where a camera's thermal view lies in its RGB view, and save that in its profile."""
    from icfusion.calibration.points import align_by_points, read_points
    from icfusion.calibration.saving import save_alignment
    from icfusion.calibration.scenes import read_scenes

    known = read_cameras_file(output).cameras if output.exists() else {}
    scenes = read_scenes(rgb_dir, ir_dir, known.get(camera, Profile()))
    sizes = scenes.rgb_size, scenes.ir_size
    fit = align_by_points(read_points(points), *sizes) if points else scenes.align()
    save_alignment(output, camera, fit.ir_to_rgb, *sizes)

    safe_name = re.sub(r"[^\w-]", "_", camera)
    overlay = output.with_name(f"{output.stem}.{safe_name}.overlay.jpg")
    scenes.overlay(fit.ir_to_rgb).save(overlay, quality=90)
    echo(f"Saved {camera} in {output}. The evidence fits to within about {fit.error:.1f} px.")
    echo(f"Look at {overlay}: the red thermal outlines should lie on the objects.")
