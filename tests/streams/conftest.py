import pytest

from tests.streams.rig import swaying, write_clip


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """The folder of a 30 Hz RGB clip, and of 10 Hz thermal ones in 8 and 16 bits."""
    folder = tmp_path_factory.mktemp("clips")
    write_clip(folder / "rgb.mp4", swaying("rgb", 30), 30)
    write_clip(folder / "ir.mp4", swaying("ir", 10), 10)
    write_clip(folder / "deep.nut", swaying("ir", 10, deep=True), 10, "rawvideo", "gray16le")
    return folder
