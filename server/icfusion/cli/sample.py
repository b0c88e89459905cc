"""`icfusion sample`"""

from pathlib import Path
from typing import Annotated

from PIL import Image
from typer import Argument, echo

from icfusion.errors import ConfigError
from icfusion.sample import sample_pair


def sample(folder: Annotated[Path, Argument(help="Where to put it.")] = Path("samples")) -> None:
    """Draw a synthetic frame pair, to try things on."""
    paths = folder / "rgb.jpg", folder / "ir.png"
    if taken := [path for path in paths if path.exists()]:
        raise ConfigError(f"{taken[0]} exists already. Name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    rgb, ir = sample_pair()
    Image.fromarray(rgb).save(paths[0], quality=90)
    Image.fromarray(ir).save(paths[1])
    echo(f"Wrote {paths[0]} and {paths[1]}")
