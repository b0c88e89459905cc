from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import cv2
import numpy as np
import pytest

from benchmarks.guesses.blank import is_blank
from benchmarks.guesses.clutter import (
    LIGHTS,
    as_jpeg,
    through_codec,
    with_clock,
    with_noise,
    with_overlay,
)
from benchmarks.guesses.data import clip
from benchmarks.guesses.frozen import lit, streamed
from icfusion import Detector
from icfusion.cameras.camera import Camera
from icfusion.cameras.clock import Stamp
from icfusion.cameras.state import CameraState
from icfusion.errors import InputError
from icfusion.frames import Profile, prepare
from icfusion.frames.measure import measure
from icfusion.frames.prepare import opened
from icfusion.frames.render import thermal_picture
from icfusion.frames.summary import summarise
from icfusion.sample import sample_pair
from tests.frames.test_decode import DEEP, IR, RGB, SPEC
from tests.support import assert_finds_the_sample, shared


def walked(step):
    """The sample with fresh noise, and its near person moved to the left."""
    frames = sample_pair(step)
    for frame in frames:
        frame[215:420, :200] = np.roll(frame[215:420, :200], -6 * step, axis=1)
    return frames


FRAMES = [walked(step) for step in range(12)]


PICTURES = [
    ((ir - DEEP.min() * 1.0) / np.ptp(DEEP) * 255).clip(0, 255).astype(np.uint8) for _, ir in FRAMES
]
GREY = np.full_like(IR, 128)


class Named:
    """A named camera, up to the point where the network would run."""

    def __init__(self, **settings):
        self.state = CameraState(Camera(**settings))

    def decide(self, rgb, ir, stamp=None):
        self.measured = measure(opened(rgb, "rgb"), opened(ir, "ir"), SPEC, self.state.settings)
        return self.state.decide(summarise(self.measured), stamp or Stamp())

    def thermal(self, ir, stamp=None):
        levels = self.decide(None, ir, stamp).levels
        return self.measured.ir and thermal_picture(self.measured.ir, SPEC, Profile(), levels)


def statuses(pairs, rate=10, **settings):
    camera = Named(**settings)
    decided = [camera.decide(*pair, Stamp(str(n), n / rate)) for n, pair in enumerate(pairs)]
    return ["".join(status[0] for status in each.statuses.values()) for each in decided]


def noisy(pixels, levels=3, seed=0):
    return with_noise(pixels, np.random.default_rng(seed), levels)


@pytest.mark.parametrize(
    ("rgb", "ir", "expected"),
    [
        (None, DEEP, ("missing", "ok")),
        (np.full_like(RGB, 128), DEEP, ("blank", "ok")),
        (RGB, None, ("ok", "missing")),
        (RGB, np.full_like(DEEP, 8000), ("ok", "blank")),
        (RGB, np.full_like(RGB, (0, 160, 0)), ("ok", "blank")),
        (RGB, np.full(DEEP.shape, np.nan), ("ok", "blank")),
        (RGB, noisy(GREY, 30), ("ok", "blank")),
        (RGB, noisy(GREY)[::4, ::4] + np.uint16(8000), ("ok", "blank")),
        (RGB, as_jpeg(with_clock(GREY), 75), ("ok", "blank")),
        (RGB, as_jpeg(with_overlay(GREY + 32), 50), ("ok", "blank")),
        (RGB, cv2.drawMarker(noisy(GREY), (320, 240), 255, 0, 40, 2), ("ok", "blank")),
        (RGB, cv2.putText(GREY.copy(), "NO SIGNAL", (170, 260), 0, 2, 255, 4), ("ok", "blank")),
        (RGB, cv2.putText(noisy(GREY), "Max 36.4 C", (220, 250), 0, 0.8, 0, 2), ("ok", "blank")),
        (RGB, with_clock(np.full_like(RGB, (188, 55, 84))), ("ok", "blank")),
        (with_clock(noisy(np.full_like(RGB, 128))), DEEP, ("blank", "ok")),
    ],
)
def test_one_sensor_serves_alone_and_the_answer_says_so(detector, rgb, ir, expected):
    result = detector.detect(rgb, ir, classes="person")
    assert tuple(sensor.status for sensor in result.sensors.values()) == expected
    assert len(result.detections) == 2 and "other sensor alone" in result.warnings[0]
    assert (result.detections[0].ir_box is None) == (expected[1] != "ok")


def test_a_dark_night_is_no_failure():
    assert prepare(RGB // 40, DEEP, SPEC).statuses["rgb"] == "ok"
    assert prepare(noisy(np.full_like(RGB, 6)), DEEP, SPEC).statuses["rgb"] == "ok"


@pytest.mark.parametrize("offset", [np.uint8(0), np.uint16(8000)], ids=["8 bits", "16 bits"])
def test_an_even_wall_is_no_failure(offset):
    person, lying = GREY.copy(), GREY.copy()
    person[220:250, 400:412] += 60
    cv2.ellipse(lying, (320, 240), (70, 14), 0, 0, 360, 190, cv2.FILLED)
    for wall in (GREY + np.linspace(0, 5, 640), person, lying):
        assert prepare(RGB, noisy(wall) + offset, SPEC).statuses["ir"] == "ok"


@pytest.mark.parametrize(
    "pattern",
    [
        "more/streets/rgb/0006[2-5]*",  # cobbles and rows of windows
        "more/photos/rgb/*0442450.*",  # a forest
        "more/hituav/ir/hituav_1_80_60_*",
        "more/camel/ir/camel_s04_*",
        pytest.param("**/rgb/*.*", marks=pytest.mark.slow),
        pytest.param("**/ir/*.*", marks=pytest.mark.slow),
    ],
)
def test_no_real_frame_is_blank(pattern):
    files = list(shared("data").glob(pattern))
    assert files and [file.name for file in files if is_blank(file.parent.name, file)] == []


@pytest.mark.parametrize("seed", range(4))
def test_a_fine_texture_is_no_noise(seed):
    """Like leaves or gravel: no part says anything of a far one."""
    leaves = noisy(np.full((36, 48), 128, np.uint8), 50, seed)
    frame = cv2.resize(leaves, (640, 480), interpolation=cv2.INTER_NEAREST)
    assert prepare(frame, frame, SPEC).statuses == {"rgb": "ok", "ir": "ok"}


def test_no_usable_sensor_is_an_error():
    with pytest.raises(InputError, match="rgb is blank and ir is missing"):
        prepare(RGB * 0, None, SPEC)


def test_a_model_that_needs_both_sensors_refuses_one():
    with pytest.raises(InputError, match=r"^ir: .*not trained for one sensor"):
        prepare(RGB, None, SPEC.model_copy(update={"optional_sensors": ()}))


def test_a_shutter_freezes_thermal_and_it_recovers():
    pairs = [(rgb, FRAMES[2][1] if 2 < n < 9 else ir) for n, (rgb, ir) in enumerate(FRAMES)]
    found = statuses(pairs)
    assert found[:4] == ["oo"] * 4 and found[5:] == ["of"] * 4 + ["oo"] * 3


def test_a_freeze_shows_behind_telemetry_and_a_clock_of_whole_seconds():
    camera, small = Named(), DEEP[::4, ::4]
    for number, (rgb, _) in enumerate(FRAMES[:6]):
        counted = np.vstack([small, np.full((2, 160), number, np.uint16)])
        decision = camera.decide(rgb, counted, Stamp(None, 1_800_000_000))
    assert decision.statuses["ir"] == "frozen"


def test_a_frozen_picture_under_a_running_clock():
    irs = [as_jpeg(with_clock(PICTURES[min(n, 3)], n), 85) for n in range(11)] + PICTURES[-1:]
    found = statuses(zip((rgb for rgb, _ in FRAMES), irs, strict=True), rate=5)
    assert found[:4] == ["oo"] * 4 and found[6:] == ["of"] * 5 + ["oo"]


def test_frozen_lasts_until_a_new_picture_comes():
    pairs = [(rgb, DEEP) for rgb, _ in FRAMES[:5]]
    pairs += [(RGB // 40, DEEP), (None, DEEP), (RGB * 0, DEEP), (RGB, None), (RGB, DEEP), FRAMES[1]]
    assert statuses(pairs)[4:] == ["of", "of", "mf", "bf", "om", "of", "oo"]


def test_a_keyframe_is_no_new_picture():
    moving = list(through_codec(PICTURES[:4], "h264", 30))
    redrawn = as_jpeg(moving[-1], 80)
    irs = moving + [moving[-1]] * 5 + [redrawn] * 2 + PICTURES[-1:]
    assert statuses(zip((rgb for rgb, _ in FRAMES), irs, strict=True), 5)[8:] == ["of"] * 3 + ["oo"]


@pytest.mark.parametrize("irs", [[ir for _, ir in FRAMES], [noisy(IR, seed=n) for n in range(5)]])
def test_both_freeze(irs):
    live = [(noisy(RGB, seed=n), irs[n]) for n in range(5)]
    found = statuses(live + live[-1:] * 5, rate=1)
    assert found[:7] == ["oo"] * 7 and found[-1] == "ff"


def test_a_stream_that_repeats_for_long_is_reported():
    camera = Named()
    decided = [camera.decide(RGB, IR, Stamp(str(n), 5.0 * n)) for n in range(8)]
    assert [len(each.warnings) for each in decided] == [0] * 6 + [2, 2]
    assert decided[-1].warnings[1] == "ir has not changed for 35 s, so it may be frozen"


def test_a_stuck_stream_is_frozen_when_a_person_walks_in_the_other(detector):
    for camera, light in (("day", 1), ("night", 20)):
        for step in range(7):
            ir = sample_pair(step)[1]
            ir[215:420] = np.roll(ir[215:420], 50 * step, axis=1)
            result = detector.detect(RGB // light, ir, camera=camera, captured_at=step / 2)
        assert result.sensors["rgb"].status == ("frozen" if camera == "day" else "ok")


@pytest.mark.parametrize(("codec", "crf"), [("h264", 35), ("hevc", 28)])
def test_lights_do_not_freeze_a_compressed_still_scene(codec, crf):
    irs = through_codec([noisy(IR, 1, n) for n in range(12)], codec, crf)
    assert np.array_equal(*irs[-2:])
    for light in LIGHTS.values():
        rgbs = [light(RGB[::2, ::2], n / 2).clip(0, 255).astype(np.uint8) for n in range(12)]
        assert statuses(zip(rgbs, irs, strict=True), rate=2) == ["oo"] * 12


def test_a_light_over_people_who_have_just_stopped_is_no_evidence():
    shared("data/video")
    pairs = list(islice(clip("stairs", 6), 13))
    pairs += pairs[-1:] * 6
    irs = streamed([pair.ir for pair in pairs], ("hevc", 23), 5)
    for light in ("torch", "shadow"):
        rgbs = lit([pair.rgb for pair in pairs], LIGHTS[light])
        assert statuses(zip(rgbs, irs, strict=True), rate=5) == ["oo"] * len(pairs)


def test_movement_outside_the_shared_view_is_no_evidence():
    def moving_on_the_left(step):
        return np.hstack([FRAMES[step][0][:, :200], RGB[:, 200:]]), DEEP[:, 220:]

    placed = {"homography": [[1, 0, 220], [0, 1, 0], [0, 0, 1]], "rgb_size": (640, 480)}
    assert statuses(map(moving_on_the_left, range(8)), ir_size=(420, 480), **placed) == ["oo"] * 8


def test_a_still_scene_is_not_frozen():
    rng = np.random.default_rng(0)
    noisy = [(RGB + rng.normal(n, 5, RGB.shape)).clip(0, 255).astype(np.uint8) for n in range(8)]
    assert statuses([(rgb, DEEP) for rgb in noisy] + [(RGB, DEEP)] * 8) == ["oo"] * 16


def test_a_9_hz_core_beside_30_hz_is_not_frozen():
    assert (
        statuses([(rgb, FRAMES[n * 9 // 30][1]) for n, (rgb, _) in enumerate(FRAMES)], 30)
        == ["oo"] * 12
    )


def test_a_frozen_sensor_leaves_no_ghost(detector):
    empty = RGB.copy()
    empty[215:420, 85:175] = RGB[215:420, :1]
    assert_finds_the_sample(detector.detect(RGB, DEEP, camera="ghost", captured_at=1).detections)
    result = detector.detect(empty, DEEP, camera="ghost", captured_at=2)
    assert result.sensors["ir"].status == "frozen"
    assert all(hit.box[0] > 200 for hit in result.detections)


def with_warm_object():
    warmer = DEEP.copy()
    warmer[:150, :200] = np.linspace(28_000, 33_500, 200)
    return warmer


def test_a_named_cameras_contrast_does_not_jump():
    before, after = map(Named().thermal, (DEEP, with_warm_object()))
    unnamed = Named().thermal(with_warm_object())
    person = np.s_[275:325, 122:138]
    assert after[person].mean() > 0.88 * before[person].mean() > 1.5 * unnamed[person].mean()


def test_contrast_follows_a_recalibrated_sensor_at_once():
    before, after = map(Named().thermal, (DEEP, DEEP + 3000))
    assert np.abs(before.astype(int) - after).max() <= 1


@pytest.mark.parametrize("good_before", [0, 1])
@pytest.mark.parametrize("level", [0, 2000], ids=["same level", "warmer"])
@pytest.mark.parametrize("share", [0, 0.02, 0.2, 0.35], ids="{} of the contrast".format)
def test_a_uniform_frame_leaves_the_next_one_alone(good_before, level, share):
    middle = np.median(DEEP)
    uniform = (middle + level + share * (DEEP - middle)).astype(np.uint16)
    *_, after = map(Named().thermal, [DEEP] * good_before + [uniform, DEEP])
    assert np.abs(after.astype(int) - Named().thermal(DEEP)).max() <= 1


@pytest.mark.parametrize("stamp", [Stamp("1", None), Stamp("0", 0.5)], ids=["retried", "late"])
def test_a_retried_or_late_frame_leaves_no_trace(stamp):
    pictures = []
    for disturbances in (0, 6):
        camera = Named()
        camera.thermal(DEEP, Stamp("1", 1.0))
        for _ in range(disturbances):
            camera.thermal(with_warm_object(), stamp)
        pictures.append(camera.thermal(FRAMES[1][1], Stamp("2", 1.1)))
    assert np.array_equal(*pictures)


def test_no_update_is_lost_on_8_threads(detector):
    site = Detector(detector.model, cameras={"gate": Profile()})
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda _: site.detect(RGB[::4, ::4], DEEP[::4, ::4], camera="gate"), range(32))
        )
    state = site._core.cameras.listed["gate"]
    assert (state.pairs, state.health.pictures["ir"].repeats) == (32, 31)
