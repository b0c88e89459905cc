"""Motion detection: when the network looks at a live camera, and where."""

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from icfusion.cameras.attention import CHECK_EVERY_S, Attention, Interest, check_period
from icfusion.cameras.background import Background
from icfusion.cameras.camera import Camera
from icfusion.cameras.state import CameraState
from icfusion.findings import BOX, IR_BOX
from icfusion.frames import InputSpec
from icfusion.frames.alignment import align
from icfusion.frames.video import cells_of
from icfusion.frames.windows import WHOLE, aimed_at
from tests.rules.scripts import PERFECT, SCRIPTS
from tests.rules.stage import SIZE, findings, person
from tests.rules.watching import differences, still_scene, watched

SETTLED = Interest(is_settled=True, thermal_view=WHOLE)
RATE = 5


def looks(change, sensor="ir", interest=SETTLED, seconds=24):
    """The spots of each pair that is looked at, by its time, from the eighth second on."""
    rng, attention, looked = np.random.default_rng(0), Attention(first_check=0), {}
    scene = still_scene(rng)
    for time in np.arange(seconds * RATE) / RATE:
        pictures = {s: scene + rng.standard_normal(scene.shape, np.float32) for s in ("rgb", "ir")}
        change(pictures[sensor], time)
        if (spots := attention.spots(time, pictures, interest)) is not None and time >= 8:
            looked[time] = spots
    return looked


CHECKS = list(np.arange(8, 24, CHECK_EVERY_S))


def blinking(row):
    def change(cells, time):
        cells[row : row + 3, 20:30] += 60 * (time // 1 % 2)

    return change


def test_a_still_scene_is_only_checked_now_and_then():
    assert list(looks(lambda *_: None)) == CHECKS


@pytest.mark.parametrize(
    ("cameras", "seconds_a_view", "period"),
    [(4, 0.036, 4), (100, 0.002, 4), (25, 0.036, 9), (25, 0.1, 25), (25, 1.0, 30)],
)
def test_the_checks_of_many_cameras_take_a_tenth_of_a_slow_engine(cameras, seconds_a_view, period):
    assert check_period(cameras, seconds_a_view) == pytest.approx(period)


def test_checks_stay_spread_when_the_engine_turns_out_slow():
    pictures, period, checks = {"ir": still_scene(np.random.default_rng(0))}, 4.0, []
    cameras = [Attention(first_check, lambda: period) for first_check in range(4)]
    for time in np.arange(0, 50, 0.5):
        period = 4.0 if time < 4 else 20.0
        checks += [time for each in cameras if each.spots(time, pictures, SETTLED) is not None]
    assert [time for time in checks if time >= 4] == list(range(4, 50, 5))


def test_an_unsettled_camera_is_looked_at_though_nothing_moves():
    assert len(looks(lambda *_: None, interest=Interest())) == 16 * RATE


@pytest.mark.parametrize("sensor", ["rgb", "ir"])
def test_a_running_clock_wakes_nothing(sensor):
    assert list(looks(blinking(2), sensor)) == CHECKS


def test_a_blinking_light_is_passed_over_only_while_thermal_would_see_a_person_there():
    assert list(looks(blinking(40), "rgb")) == CHECKS
    for elsewhere in (None, (0.3, 0.2, 0.8, 0.8)):  # thermal is down, or has a narrower lens
        interest = SETTLED._replace(thermal_view=elsewhere)
        assert len(looks(blinking(40), "rgb", interest)) == 16 * RATE
    assert len(looks(blinking(40), "ir")) == 16 * RATE


def test_a_creeper_is_never_learnt_as_background():
    def creep(cells, time):
        figure = np.zeros_like(cells)
        figure[40:45, 50:52] = 40
        cells += cv2.warpAffine(
            figure, np.float32([[1, 0, time / 30], [0, 1, 0]]), cells.shape[::-1]
        )

    spots = [box for each in looks(creep, seconds=90).values() for _, box in each]
    assert len(spots) >= 3
    assert all(0.28 < x1 < x2 < 0.36 and 0.45 < y1 < y2 < 0.58 for x1, y1, x2, y2 in spots)


SPEC, FULL_HD = InputSpec(width=512, height=384), (1920, 1080)
NEAR, FAR = (0.1, 0.3, 0.2, 0.9), (0.12, 0.47, 0.14, 0.53)


@pytest.mark.parametrize(
    ("known", "is_aimed_at"),
    [([], True), ([("ir", NEAR)], False), ([("ir", FAR)], True), ([("rgb", NEAR)], True)],
)
def test_a_small_change_gets_a_close_view_unless_it_is_part_of_a_near_object(known, is_aimed_at):
    looked = looks(blinking(40), interest=SETTLED._replace(known=known), seconds=10)
    boxes = np.array([box for spots in looked.values() for _, box in spots])
    assert bool(aimed_at(boxes, FULL_HD, SPEC)) == is_aimed_at


def test_a_change_that_a_crop_cuts_off_gets_no_close_view():
    alignment = align(FULL_HD, None, Camera(rgb_crop=(0, 200, 1920, 1080)))
    above, inside = ([("rgb", (0.5, y, 0.51, y + 0.03))] for y in (0.1, 0.5))
    assert not aimed_at(alignment.in_view(above), alignment.finest_size, SPEC)
    assert aimed_at(alignment.in_view(inside), alignment.finest_size, SPEC)


def test_objects_and_the_thermal_view_are_known_in_each_sensors_own_frame():
    (width, height), state = SIZE, CameraState(Camera())
    found = findings([person(0)])
    found.detections[0, BOX] = np.multiply((0.25, 0.25, 0.5, 0.5), SIZE * 2)
    found.detections[0, IR_BOX] = 0, 0, 160, 128
    state.health = state.health._replace(watched=(width / 4, height / 4, width / 2, height))
    state.follow(0, found._replace(sizes={"rgb": SIZE, "ir": (320, 256)}))
    assert state.interest().known == [("rgb", (0.25, 0.25, 0.5, 0.5)), ("ir", (0, 0, 0.5, 0.5))]
    assert state.interest().thermal_view == (0.25, 0.25, 0.5, 1)


def test_a_change_at_the_frames_edge_keeps_its_box():
    scene = np.zeros((100, 200), np.float32)
    background = Background("ir", scene)
    scene[:2, :1] = 50
    assert background.changes(scene, 0, None) == [(0, 0, 0.005, 0.02)]


@pytest.mark.parametrize(
    ("pixel_format", "encode"),
    [
        ("gray16le", lambda celsius: (100 * (celsius + 273.15)).astype(np.uint16)),
        ("grayf32le", lambda celsius: celsius),
    ],
)
@pytest.mark.parametrize("corner_celsius", [12, 300, -45], ids=["plain", "fire", "sky"])
def test_a_faint_person_shows_in_a_radiometric_stream(pixel_format, encode, corner_celsius):
    def cells(warmth):
        celsius = np.linspace(8, 16, 320, dtype=np.float32) + rng.normal(0, 0.05, (256, 320))
        celsius[:60, :80] = corner_celsius
        celsius[150:170, 200:208] += warmth
        frame = av.VideoFrame.from_ndarray(encode(celsius.astype(np.float32)), pixel_format)
        return cells_of(frame, VideoReformatter())

    rng = np.random.default_rng(0)
    background = Background("ir", cells(0))
    assert background.changes(cells(0), 0, None) == []
    assert background.changes(cells(3), 1, None) == [(200 / 320, 150 / 256, 208 / 320, 170 / 256)]


@pytest.mark.parametrize("script", SCRIPTS)
def test_no_alarm_is_lost_added_or_late(script):
    for rate, seed in ((2, 1), (5, 2)):
        (always, _), (on_motion, share) = (watched(script, PERFECT, rate, seed, m) for m in (0, 1))
        assert differences(always, on_motion).tolist() == [0, 0, 0]
        assert share < 1
