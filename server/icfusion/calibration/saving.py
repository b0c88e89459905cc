"""Writing an alignment into a cameras file, and leaving the rest of the file as it is."""

from pathlib import Path

import tomlkit

from icfusion._files import atomic_write, read_text
from icfusion.cameras.file import parse_cameras_file
from icfusion.frames import Profile
from icfusion.frames.decode import Size
from icfusion.frames.geometry import Matrix, scaling


def save_alignment(
    path: Path, camera: str, ir_to_rgb: Matrix, rgb_size: Size, ir_size: Size
) -> None:
    text = read_text(path) if path.exists() else ""
    known = parse_cameras_file(text, path).cameras.get(camera, Profile())
    # A crop refers to the sizes that the profile has, so with one those stay.
    rgb_kept = (known.rgb_crop and known.rgb_size) or rgb_size
    ir_kept = (known.crop and known.ir_size) or ir_size
    matrix = scaling(rgb_size, rgb_kept) @ ir_to_rgb @ scaling(ir_kept, ir_size)

    document = tomlkit.parse(text)
    if "cameras" not in document:
        document["cameras"] = tomlkit.table(is_super_table=True)
    cameras = document["cameras"]
    if camera not in cameras:
        inline = isinstance(cameras, tomlkit.items.InlineTable)
        cameras[camera] = tomlkit.inline_table() if inline else tomlkit.table()
    rows = [[float(f"{value:.7g}") for value in row] for row in matrix]
    cameras[camera].update(rgb_size=list(rgb_kept), ir_size=list(ir_kept), homography=rows)

    updated = tomlkit.dumps(document)
    parse_cameras_file(updated, path)  # never write what the server would refuse
    if path.exists() and b"\r\n" in path.read_bytes():
        updated = updated.replace("\n", "\r\n")
    with atomic_write(path) as file:
        file.write(updated.encode())
