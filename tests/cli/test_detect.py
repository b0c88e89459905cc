import json
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from tests.frames.test_health import FRAMES
from tests.support import IR, RGB, assert_finds_the_sample, icfusion, shared


def detect(*arguments, **settings):
    return icfusion("detect", "--device", "cpu", *arguments, **settings)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_two_files_and_a_picture(tmp_path):
    [answer] = lines(detect(RGB, IR, "--json", "--save", tmp_path / "out.png"))
    assert_finds_the_sample(answer["detections"])
    picture = np.asarray(Image.open(tmp_path / "out.png"))
    assert picture.shape == (480, 1280, 3)
    assert all((half == (46, 204, 113)).all(axis=2).sum() > 500 for half in np.hsplit(picture, 2))


def test_thermal_alone_as_text():
    done = detect("-", IR, "--classes", "person", "--unit", "centikelvin")
    assert done.stdout.count("person") == done.stdout.count(" C\n") == 2
    assert "rgb is missing" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([RGB, "pyproject.toml"], "ir: not a whole"),
        ([RGB, IR, "--save", RGB], "would write over"),
        ([RGB, IR, "--save", "out.xyz"], "a picture's name"),
        ([RGB, IR, "--cameras", "site.toml"], "needs --camera"),
        ([RGB.parent, IR], "is not a folder"),
        ([RGB, IR, "--threshold", 7], "threshold: "),
    ],
)
def test_mistakes_are_named(arguments, message):
    assert message in detect(*arguments, succeeds=False).stderr


def test_one_bad_file_does_not_lose_a_folder(tmp_path):
    for sensor, file in (("rgb", RGB), ("ir", IR)):
        (tmp_path / sensor).mkdir()
        for name in "abcde":
            shutil.copy(file, tmp_path / sensor / f"{name}_{sensor}{file.suffix}")
    (tmp_path / "ir/b_ir.png").write_bytes(b"junk")
    shutil.copy(IR, tmp_path / "ir/e.png")
    (tmp_path / "rgb/d_rgb.jpg").unlink()
    done = detect(
        tmp_path / "rgb", tmp_path / "ir", "--json", "--save", tmp_path / "out", succeeds=False
    )
    a, b, c, d, e = lines(done)
    assert "have the same name" in e["error"]
    assert [line["frame_id"] for line in (a, b, c, d)] == list("abcd")
    assert b["error"].startswith("ir: ") and d["sensors"]["rgb"]["status"] == "missing"
    assert_finds_the_sample(c["detections"])
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == ["a", "c", "d"]


def write_video(path, frames, rate, layout, stored):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", Fraction(rate), width=640, height=480, pix_fmt=stored)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, layout)))
        container.mux(stream.encode())


def test_videos_pair_by_time_and_keep_their_depth(tmp_path):
    write_video(tmp_path / "rgb.mkv", [rgb for rgb, _ in FRAMES[:7]], 30, "rgb24", "bgr0")
    write_video(
        tmp_path / "ir.mkv",
        [ir + 100 * n for n, (_, ir) in enumerate(FRAMES[:7:3])],
        10,
        "gray16le",
        "gray16le",
    )
    arguments = (
        "--json",
        "--unit",
        "centikelvin",
        "--classes",
        "car",
        "--save",
        tmp_path / "out.mp4",
    )
    answers = lines(detect(tmp_path / "rgb.mkv", tmp_path / "ir.mkv", *arguments))
    peaks = [answer["detections"][0]["peak_celsius"] for answer in answers]
    assert 25 < peaks[0] < 32
    assert [peaks.count(peak) for peak in dict.fromkeys(peaks)] == [2, 3, 2]
    with av.open(str(tmp_path / "out.mp4")) as drawn:
        assert [frame.width for frame in drawn.decode(video=0)] == [1280] * 7


@pytest.mark.slow
def test_real_clips():
    answers = lines(
        detect(*(shared(f"data/video/stairs_{s}.mp4") for s in ("rgb", "ir")), "--json")
    )
    assert all(not answer["warnings"] for answer in answers)
    assert np.mean([bool(answer["detections"]) for answer in answers]) > 0.5


def test_bench_measures_a_model_and_a_server(server):
    for target in (["--device", "cpu"], ["--url", server.url]):
        alone, loaded = json.loads(icfusion("bench", *target, "--seconds", 0.3, "--json").stdout)[
            "runs"
        ]
        assert (alone["clients"], loaded["clients"]) == (1, 4)
        assert 0 < alone["p50_ms"] <= alone["p99_ms"] and loaded["requests"] >= 4


def test_a_video_is_one_camera_whose_thermal_may_freeze(tmp_path):
    rgb, ir = FRAMES[0]
    moving = [np.roll(rgb, 30 * number, 1) for number in range(5)]
    write_video(tmp_path / "rgb.mkv", moving, 10, "rgb24", "bgr0")
    write_video(tmp_path / "ir.mkv", [ir] * 5, 10, "gray16le", "gray16le")
    answers = lines(detect(tmp_path / "rgb.mkv", tmp_path / "ir.mkv", "--json"))
    assert [answers[n]["sensors"]["ir"]["status"] for n in (0, -1)] == ["ok", "frozen"]
