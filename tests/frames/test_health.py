import numpy as np
import pytest
from icfusion.frames.memory import MAX_CAMERAS, CameraMemory, Memories, Stamp

from icfusion.errors import InputError
from icfusion.frames import Profile, prepare
from icfusion.sample import sample_pair
from tests.frames.test_decode import DEEP, RGB, SPEC
from tests.support import assert_finds_the_sample


def walked(step):
    """The sample with fresh noise, and its near person moved to the left."""
    frames = sample_pair(step)
    for frame in frames:
        frame[215:420, :200] = np.roll(frame[215:420, :200], -6 * step, axis=1)
    return frames


FRAMES = [walked(step) for step in range(12)]


def statuses(pairs, rate=10):
    memory = CameraMemory()
    prepared = [
        prepare(*pair, SPEC, Profile(), memory, Stamp(str(n), n / rate))
        for n, pair in enumerate(pairs)
    ]
    return ["".join(status[0] for status in pair.statuses.values()) for pair in prepared]


@pytest.mark.parametrize(
    ("rgb", "ir", "expected"),
    [
        (None, DEEP, ("missing", "ok")),
        (np.full_like(RGB, 128), DEEP, ("blank", "ok")),
        (RGB, None, ("ok", "missing")),
        (RGB, np.full_like(DEEP, 8000), ("ok", "blank")),
        (RGB, np.full_like(RGB, (0, 160, 0)), ("ok", "blank")),
        (RGB, np.full(DEEP.shape, np.nan), ("ok", "blank")),
    ],
)
def test_one_sensor_serves_alone_and_the_answer_says_so(detector, rgb, ir, expected):
    result = detector.detect(rgb, ir, classes="person")
    assert tuple(sensor.status for sensor in result.sensors.values()) == expected
    assert len(result.detections) == 2 and "other sensor alone" in result.warnings[0]
    assert (result.detections[0].ir_box is None) == (expected[1] != "ok")


def test_a_dark_night_is_no_failure():
    assert prepare(RGB // 40, DEEP, SPEC).statuses["rgb"] == "ok"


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
    memory, small = CameraMemory(), DEEP[::4, ::4]
    for number, (rgb, _) in enumerate(FRAMES[:6]):
        counted = np.vstack([small, np.full((2, 160), number, np.uint16)])
        pair = prepare(rgb, counted, SPEC, Profile(), memory, Stamp(None, 1_800_000_000))
    assert pair.statuses["ir"] == "frozen"


def test_a_stuck_rgb_stream_is_frozen_too():
    assert statuses([(RGB, ir) for _, ir in FRAMES])[-1] == "fo"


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
    memory = CameraMemory()
    before, after = (
        prepare(None, ir, SPEC, Profile(), memory).ir for ir in (DEEP, with_warm_object())
    )
    unnamed = prepare(None, with_warm_object(), SPEC).ir
    person = np.s_[220:260, 98:110]
    assert after[person].mean() > 0.88 * before[person].mean() > 1.5 * unnamed[person].mean()


def test_contrast_follows_a_recalibrated_sensor_at_once():
    memory = CameraMemory()
    before, after = (prepare(None, ir, SPEC, Profile(), memory).ir for ir in (DEEP, DEEP + 3000))
    assert np.abs(before.astype(int) - after).max() <= 1


@pytest.mark.parametrize("stamp", [Stamp("1", None), Stamp("0", 0.5)], ids=["retried", "late"])
def test_a_retried_or_late_frame_leaves_no_trace(stamp):
    pictures = []
    for disturbances in (0, 6):
        memory = CameraMemory()
        prepare(RGB, DEEP, SPEC, Profile(), memory, Stamp("1", 1.0))
        for _ in range(disturbances):
            prepare(RGB, with_warm_object(), SPEC, Profile(), memory, stamp)
        pictures.append(prepare(*FRAMES[1], SPEC, Profile(), memory, Stamp("2", 1.1)).ir)
    assert np.array_equal(*pictures)


def test_state_is_bounded_and_the_busy_cameras_keep_theirs():
    memories = Memories()
    busy = memories.of("busy")
    for number in range(2 * MAX_CAMERAS):
        memories.of(str(number))
        assert memories.of("busy") is busy
    assert len(memories) == MAX_CAMERAS
