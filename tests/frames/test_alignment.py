import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.guesses.clutter import behind, branches, railing
from icfusion import Detector
from icfusion.cameras.drift import Drift
from icfusion.cameras.file import read_cameras_file
from icfusion.errors import ConfigError, InputError, UnknownCameraError
from icfusion.frames import Profile, open_frame, prepare
from icfusion.frames.drift import DriftCheck, Suspicion, find_drift
from icfusion.frames.geometry import map_points
from tests.frames.test_decode import DEEP, RGB, SPEC
from tests.support import assert_finds_the_sample, iou

sides = st.integers(200, 1400)


def centre_of_spot(picture, size):
    moments = cv2.moments((picture > 100).astype(np.uint8))
    return (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / size


@given(
    sides,
    sides,
    st.floats(0.5, 1.2),
    st.floats(-10, 10),
    st.floats(-1e-4, 1e-4),
    st.sampled_from([1, 2]),
    st.booleans(),
)
def test_a_thermal_spot_lands_where_the_homography_says_and_its_box_comes_back(
    width, height, share, turn, tilt, substream, cropped
):
    scale = share * min(width / 320, height / 240)
    matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), turn, scale), [tilt, 0, 1]])
    matrix[:2, 2] = np.array([width, height]) / 2 - matrix[:2, :2] @ (160, 120)
    profile = Profile(
        homography=matrix.tolist(),
        rgb_size=(width, height),
        ir_size=(320, 240),
        crop=(10, 6, 300, 238) if cropped else None,
        rgb_crop=(20, 10, width - 4, height) if cropped else None,
        range=(0, 255),
    )
    ir = np.zeros((240, 320), np.uint8)
    ir[90:110, 130:150] = 200
    rgb = cv2.resize(RGB, (width // substream, height // substream))
    pair = prepare(rgb, ir, SPEC, profile)

    in_view = np.tile(centre_of_spot(pair.ir, (512, 384)), 2)[None]
    expected = map_points(np.array([140, 100]), matrix) / (width, height) * rgb.shape[1::-1]
    assert pair.alignment.rgb.boxes(in_view)[0, :2] == pytest.approx(
        expected, abs=max(width, height) / 400 + 1
    )
    view_pixel = max(width / 512, height / 384) / scale
    back = pair.alignment.ir.boxes(in_view)[0, :2]
    assert back == pytest.approx((140, 100), abs=0.5 + view_pixel / 2)


@pytest.mark.parametrize(
    ("rgb_size", "ir_size"), [((1280, 960), (160, 120)), ((3840, 2880), (640, 512))]
)
def test_boxes_come_in_each_frames_own_pixels(detector, rgb_size, ir_size):
    result = detector.detect(cv2.resize(RGB, rgb_size), cv2.resize(DEEP, ir_size))
    assert_finds_the_sample(result.detections, tuple(np.divide(rgb_size, (640, 480))))
    for hit in result.detections:
        assert np.divide(hit.ir_box, ir_size * 2) == pytest.approx(
            np.divide(hit.box, rgb_size * 2), abs=1e-3
        )


def test_other_shapes_need_a_profile_or_a_declaration(detector):
    wide, narrow = cv2.resize(RGB, (1920, 1080)), cv2.resize(DEEP, (384, 288))
    with pytest.raises(InputError, match=r"384x288.*1920x1080.*calibrate.*align=stretch"):
        detector.detect(wide, narrow)
    assert_finds_the_sample(detector.detect(wide, narrow, align="stretch").detections, (3, 2.25))


def test_where_thermal_does_not_see_the_rest_is_still_searched(detector):
    profile = Profile(homography=[[1, 0, 200], [0, 1, 60], [0, 0, 1]])
    result = Detector(detector.model, cameras={"gate": profile}).detect(
        RGB, DEEP[60:, 200:], camera="gate"
    )
    assert_finds_the_sample(result.detections)
    near, far, _ = sorted(result.detections, key=lambda hit: hit.box[0])
    assert result.alignment == "profile" and near.ir_box is None
    assert iou(far.ir_box, np.subtract(far.box, (200, 60, 200, 60))) > 0.99


def test_a_profile_gives_defaults_that_a_request_overrides(detector, tmp_path):
    path = tmp_path / "cameras.toml"
    path.write_bytes(
        b'\xef\xbb\xbf[cameras.gate]\r\nclasses = ["car"]\r\nthreshold = 0.4\r\n'
        b"crop = [0, 0, 640, 480]\r\n"
    )
    site, padded = Detector(detector.model, cameras=path), np.vstack([DEEP, DEEP[:200]])
    assert [hit.label for hit in site.detect(RGB, padded, camera="gate").detections] == ["car"]
    assert len(site.detect(RGB, padded, camera="gate", classes="person").detections) == 2
    with pytest.raises(UnknownCameraError):
        site.detect(RGB, DEEP, camera="yard")
    with pytest.raises(InputError, match="reaches outside"):
        site.detect(RGB, DEEP[:240, :320], camera="gate")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("treshold = 0.5", r"cameras\.gate\.treshold: unknown key"),
        ('palette = "irnbow"', r"cameras\.gate\.palette"),
        ("range = [30, 20]", "low below high"),
        ("homography = [[1, 0, 0], [1, 0, 0], [0, 0, 1]]", "no inverse"),
        ("crop = [0, 0, 640]", r"cameras\.gate\.crop"),
        ('classes = ["persn"]', r"cameras\.gate\.classes: 'persn'"),
        ("[camera.yard]", "camera: unknown key"),
        ("threshold = 0,5", "line 2"),
    ],
)
def test_a_mistake_in_the_cameras_file_is_named(detector, tmp_path, line, message):
    (tmp_path / "c.toml").write_text(f"[cameras.gate]\n{line}\n")
    with pytest.raises(ConfigError, match=message):
        Detector(detector.model, cameras=read_cameras_file(tmp_path / "c.toml").cameras)


@given(st.integers(-26, 26), st.integers(-26, 26), st.booleans())
def test_the_outlines_give_the_drift(x, y, black_hot):
    pair = prepare(RGB, np.roll(~DEEP if black_hot else DEEP, (y, x), axis=(0, 1)), SPEC)
    suspicion = find_drift(pair.rgb, pair.ir)
    if np.hypot(x, y) <= 3:
        assert suspicion is None
    elif np.hypot(x, y) >= 8:
        assert np.multiply(suspicion.offset, (640, 480)) == pytest.approx((x, y), abs=2)


def test_drift_is_taken_out_and_both_boxes_stay_true(detector):
    moved = np.roll(DEEP, 16, axis=1)
    result = detector.detect(RGB, moved)
    assert_finds_the_sample(result.detections)
    for hit in result.detections:
        assert np.subtract(hit.ir_box, hit.box) == pytest.approx((16, 0, 16, 0), abs=2)
    assert "was moved" in result.warnings[0]
    fixed = Detector(detector.model, cameras={"gate": Profile(realign=False)})
    assert not fixed.detect(RGB, moved, camera="gate").warnings
    assert not detector.detect(RGB, DEEP[::-1]).warnings


@pytest.mark.parametrize("near", [railing, branches])
def test_parallax_is_no_drift(road_val, near):
    rng, suspected = np.random.default_rng(0), []
    for example in road_val.examples:
        rgb, ir = (open_frame(file, "frame").pixels() for file in (example.rgb, example.ir))
        mask = near(rng)
        pair = prepare(behind(mask, rgb, 0, 30), behind(mask, ir, 18, 90), SPEC)
        suspected.append(find_drift(pair.rgb, pair.ir) is not None)
    assert np.mean(suspected) <= 0.1


def test_the_network_can_overrule_the_outlines():
    suspicion = Suspicion((0.02, 0.0), -0.15)
    assert DriftCheck(suspicion, -0.1).offset and not DriftCheck(suspicion, -0.2).offset


def test_a_camera_is_checked_now_and_then_and_no_single_check_sways_it():
    drift, shifted = Drift(), DriftCheck(Suspicion((0.02, 0.0), -0.15), 0.1)
    checked, held = [], []
    for number in range(200):
        if drift.is_check_due(number / 5):
            is_stray = len(checked) in (5, 19)
            drift.learn(shifted if (number >= 100) != is_stray else DriftCheck(None))
            checked.append(number)
        held.append(drift.offset)
    assert set(held[:100]) == {None} and set(held[115:]) == {(0.02, 0.0)}
    assert len(checked) < 30


def test_a_camera_drops_an_offset_that_costs_confidence_each_time():
    drift = Drift()
    for _ in range(4):
        drift.learn(DriftCheck(Suspicion((0.02, 0.0), -0.15), -0.1))
    assert drift.offset is None


@pytest.mark.parametrize("offset", [4, 10, 24])
def test_an_offset_doubles_no_box(detector, offset):
    found = detector.detect(RGB, np.roll(DEEP, offset, axis=1)).detections
    assert sorted(hit.label for hit in found) == ["car", "person", "person"]
