"""Writing an alignment into a cameras file, and leaving the rest of the file as it is."""

from pathlib import Path

from icfusion._files import read_text
from icfusion.cameras import editing
from icfusion.cameras.file import parse_cameras_file
from icfusion.frames import Profile
from icfusion.frames.decode import Size
from icfusion.frames.geometry import Matrix, scaling


def profile_keys(known: Profile, ir_to_rgb: Matrix, rgb_size: Size, ir_size: Size) -> editing.Table:
    # A crop refers to the sizes that the profile has, so with one those stay.
    rgb_kept = (known.rgb_crop and known.rgb_size) or rgb_size
    ir_kept = (known.crop and known.ir_size) or ir_size
    matrix = scaling(rgb_size, rgb_kept) @ ir_to_rgb @ scaling(ir_kept, ir_size)

    rows = [[float(f"{value:.7g}") for value in row] for row in matrix]
    return {"rgb_size": list(rgb_kept), "ir_size": list(ir_kept), "homography": rows}


def save_alignment(
    path: Path, camera: str, ir_to_rgb: Matrix, rgb_size: Size, ir_size: Size
) -> None:
    text = read_text(path) if path.exists() else ""
    known = parse_cameras_file(text, path).cameras.get(camera, Profile())
    updated = editing.patched(text, camera, profile_keys(known, ir_to_rgb, rgb_size, ir_size))
    parse_cameras_file(updated, path)  # never write what the server would refuse
    editing.write(path, updated)
