"""What `icfusion detect` reads, and what it may write over."""

from contextlib import ExitStack

import av
import numpy as np
import pytest
from PIL import Image

from icfusion.cli.inputs import open_inputs
from icfusion.errors import ConfigError, InputError
from tests.streams.rig import write_clip

FRAMES = np.random.default_rng(0).integers(256, size=(30, 48, 64), dtype=np.uint8)


def run(ir, save=None):
    with ExitStack() as cleanup:
        inputs = open_inputs(None, ir, save, cleanup)
        items = list(inputs.items)
        for item in items if save else ():
            inputs.save(item, Image.fromarray(FRAMES[0]).convert("RGB"))
    return len(items)


@pytest.mark.parametrize("suffix", ["mkv", "avi", "ts", "m2ts"])
def test_a_truncated_video_says_so(tmp_path, suffix):
    clip = write_clip(tmp_path / f"ir.{suffix}", FRAMES, 10)
    assert run(clip) == 30
    clip.write_bytes(clip.read_bytes()[:30_001])
    with pytest.raises(InputError, match=r"^ir: .* is damaged"):
        run(clip)


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi", "ts"])
def test_a_video_whose_sound_outlasts_it_is_whole(tmp_path, suffix):
    with av.open(str(clip := tmp_path / f"ir.{suffix}"), "w") as container:
        video = container.add_stream("h264", 10, width=64, height=48)
        sound = container.add_stream("mp2", 32_000)
        for pixels in FRAMES[:10]:
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 96_000), np.int16), "s16", "mono")
        silence.sample_rate = 32_000
        container.mux([*video.encode(), *sound.encode(silence), *sound.encode()])
    assert run(clip) == 10


@pytest.mark.parametrize(
    ("ir", "save", "written"),
    [
        ("ir", "rgb", "rgb/a.jpg"),
        ("ir/a.png", "b.png", "b.png"),
        ("ir/a.png", "b.tif", "b.tif"),
        ("ir.mp4", "rgb.mp4", "rgb.mp4"),
        ("ir.mp4", "rgb.mkv", "rgb.mkv"),
    ],
)
def test_saving_replaces_only_its_own_files(tmp_path, ir, save, written):
    for path in (tmp_path / "ir/a.png", tmp_path / "ir.mp4", written := tmp_path / written):
        path.parent.mkdir(exist_ok=True)
        if path.suffix in (".mp4", ".mkv"):
            write_clip(path, FRAMES[:3], 10)
        else:
            Image.fromarray(FRAMES[0]).save(path)
    original = written.read_bytes()
    with pytest.raises(ConfigError, match=f"would replace {written}"):
        run(tmp_path / ir, tmp_path / save)
    assert written.read_bytes() == original
    written.unlink()
    for _ in range(2):
        run(tmp_path / ir, tmp_path / save)
    assert written.read_bytes() != original
