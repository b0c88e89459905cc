"""`icfusion sample`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

from icfusion.errors import ConfigError
from icfusion.sample import sample_files


def sample(folder: Annotated[Path, Argument(help="Where to put it.")] = Path("samples")) -> None:
    """Draw a synthetic frame pair, to try things on."""
    files = {folder / name: content for name, content in sample_files().items()}
    if taken := [path for path in files if path.exists()]:
        raise ConfigError(f"{taken[0]} exists already. Name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    echo(f"Wrote {' and '.join(map(str, files))}")
