import cv2
import numpy as np
import pytest
from PIL import Image

from icfusion.calibration.points import align_by_points, read_points
from icfusion.calibration.scenes import read_scenes
from icfusion.calibration.shots import Shot, from_folders
from icfusion.cameras.file import read_cameras_file
from icfusion.errors import CalibrationError
from icfusion.frames import Profile
from icfusion.frames.geometry import map_points, onto, scaling
from tests.streams.rig import PASSWORD, RtspServer, write_clip
from tests.support import icfusion, shared

CORNERS = np.array([[0, 0], [320, 0], [0, 240], [320, 240]])


def rig(share, turn):
    """From a 320x240 thermal frame to a 640x480 RGB one."""
    matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), turn, 2 * share), [0, 0, 1]])
    matrix[:2, 2] = (320, 240) + (1 - share) * np.array([200, -120]) - matrix[:2, :2] @ (160, 120)
    return matrix


def write_pairs(folder, pairs, matrix):
    by_centres = (
        np.array([[1, 0, -0.5], [0, 1, -0.5]]) @ matrix @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
    )
    for sensor in ("rgb", "ir"):
        (folder / sensor).mkdir()
    for number, (rgb, ir) in enumerate(pairs):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        ir = cv2.warpAffine(
            cv2.resize(ir, (640, 480)),
            by_centres,
            (320, 240),
            flags=flags,
            borderMode=cv2.BORDER_REFLECT,
        )
        cv2.imwrite(str(folder / f"rgb/{number}.jpg"), cv2.resize(rgb, (640, 480)))
        cv2.imwrite(str(folder / f"ir/{number}.png"), ir)
    return folder / "rgb", folder / "ir"


def drawn_pairs(count=8):
    """The same shapes, in shades that have nothing to do with each other."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        rgb, ir = np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint8)
        for _ in range(60):
            corners = (rng.random(2) * (640, 480) + rng.normal(0, 50, (3, 2))).astype(np.int32)
            cv2.fillPoly(rgb, [corners], rng.integers(256, size=3).tolist())
            cv2.fillPoly(ir, [corners], int(rng.integers(256)))
        yield rgb, ir


def real_pairs(folder):
    files = sorted(shared(f"data/{folder}/rgb").iterdir())
    for file in files[:: len(files) // 20][:20]:
        yield cv2.imread(str(file)), cv2.imread(str(file.parents[1] / "ir" / file.name), 0)


def errors(found, matrix, points=CORNERS):
    return np.linalg.norm(map_points(points, np.array(found)) - map_points(points, matrix), axis=1)


@pytest.mark.parametrize(("share", "turn"), [(0.5, 3), (0.72, -3), (1.0, 1.5)])
def test_real_scenes_align_within_5_px(tmp_path, share, turn):
    folders = write_pairs(tmp_path, real_pairs("unlabelled"), rig(share, turn))
    assert (
        errors(
            read_scenes(from_folders(*folders), Profile()).align().ir_to_rgb, rig(share, turn)
        ).max()
        < 5
    )


@pytest.mark.parametrize(("share", "turn"), [(0.5, -3), (1.0, 3)])
def test_dark_scenes_align_within_5_px_on_average(tmp_path, share, turn):
    # These frames were published about 2% out of scale, which is several pixels at the corners.
    folders = write_pairs(tmp_path, real_pairs("road/val"), rig(share, turn))
    grid = np.mgrid[0:321:40, 0:241:40].reshape(2, -1).T
    assert (
        errors(
            read_scenes(from_folders(*folders), Profile()).align().ir_to_rgb, rig(share, turn), grid
        ).mean()
        < 5
    )


def test_the_command_keeps_the_rest_of_the_file(tmp_path):
    before = (
        '# the site\n[cameras.gate]\nthreshold = 0.3  # tuned\n\n[cameras.yard]\nunit = "kelvin"\n'
    )
    (file := tmp_path / "site.toml").write_text(before)
    folders = write_pairs(tmp_path, drawn_pairs(), rig(0.6, 2))
    for camera in ("gate", "../new one"):
        icfusion("calibrate", *folders, "--camera", camera, "-o", file)
        assert errors(read_cameras_file(file).cameras[camera].homography, rig(0.6, 2)).max() < 1.5
    assert set(before.splitlines()) <= set(file.read_text().splitlines())
    assert read_cameras_file(file).cameras["gate"].threshold == 0.3
    assert [Image.open(overlay).size for overlay in tmp_path.glob("site.*.overlay.jpg")] == [
        (1280, 960)
    ] * 2


@pytest.mark.parametrize(
    "source", [drawn_pairs, lambda: real_pairs("road/val")], ids=["drawn", "real"]
)
def test_it_refuses_frames_that_do_not_belong_together(tmp_path, source):
    rgb, ir = zip(*source(), strict=True)
    folders = write_pairs(tmp_path, zip(rgb, ir[5:] + ir[:5], strict=True), rig(0.8, 0))
    done = icfusion(
        "calibrate", *folders, "--camera", "gate", "-o", tmp_path / "c.toml", succeeds=False
    )
    assert "cannot align" in done.stderr and not (tmp_path / "c.toml").exists()


CLICKED = np.array(
    [[20, 30], [300, 20], [290, 220], [30, 210], [160, 100], [80, 120], [240, 90], [170, 200]]
)


@pytest.mark.parametrize("count", [4, 8])
def test_clicked_points(tmp_path, count):
    rows = np.hstack([CLICKED, map_points(CLICKED, rig(0.6, 2))])[:count]
    text = "IR x;IR y;RGB x;RGB y\r\n" + "".join(
        ";".join(f"{n:.1f}" for n in row) + "\r\n" for row in rows
    )
    (tmp_path / "p.csv").write_text(text.replace(".", ","), encoding="utf-8-sig")
    folders = write_pairs(tmp_path, drawn_pairs(1), rig(0.6, 2))
    icfusion(
        "calibrate",
        *folders,
        "--camera",
        "gate",
        "-o",
        tmp_path / "c.toml",
        "--points",
        tmp_path / "p.csv",
    )
    assert (
        errors(read_cameras_file(tmp_path / "c.toml").cameras["gate"].homography, rig(0.6, 2)).max()
        < 0.5
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0,0,0\n600,0,300,0\n0,400,0,200", "too few"),
        ("0,0,0,0\n600,0,300,0\n0,400,0,200\n500,400,300,200", "disagree"),
        ("0,0,0,0\n200,200,100,100\n300,300,150,150\n400,400,200,200", "along a line"),
        ("0,0,0,0\n300,0,600,0\n0,200,0,400\n300,200,600,400", "point 2 is outside"),
        ("0,0,0,0\n1,x,1,1", "line 3"),
        ("0,0,0,0\n10,5,20,5,10,20", "line 3"),
    ],
)
def test_bad_points_are_refused(tmp_path, rows, message):
    (tmp_path / "p.csv").write_text(f"rgb_x,rgb_y,ir_x,ir_y\n{rows}\n")
    with pytest.raises(CalibrationError, match=message):
        align_by_points(read_points(tmp_path / "p.csv"), (640, 480), (320, 240))


def as_hikvision(pairs, rgb_size, ir_size):
    """A 16:9 RGB view and a 5:4 thermal view of its middle, each squeezed to its stream's size."""
    region = (130, 88, 510, 392)
    shots = [
        Shot(
            "",
            cv2.resize(cv2.resize(rgb, (640, 480))[60:420], rgb_size),
            cv2.resize(cv2.resize(ir, (640, 480))[88:392, 130:510], ir_size),
        )
        for rgb, ir in pairs
    ]
    to_rgb = scaling((1, 1), rgb_size) @ np.linalg.inv(onto((0, 60, 640, 420)))
    return shots, to_rgb @ onto(region) @ scaling(ir_size, (1, 1))


@pytest.mark.parametrize(
    ("rgb_size", "ir_size"),
    [
        ((704, 576), (320, 240)),
        pytest.param((1920, 1080), (1280, 720), marks=pytest.mark.slow),
        pytest.param((1920, 1080), (640, 512), marks=pytest.mark.slow),
        pytest.param((1920, 1080), (320, 240), marks=pytest.mark.slow),
        pytest.param((704, 576), (640, 512), marks=pytest.mark.slow),
        pytest.param((704, 576), (1280, 720), marks=pytest.mark.slow),
    ],
)
def test_streams_that_squeeze_their_views(rgb_size, ir_size):
    shots, matrix = as_hikvision(real_pairs("unlabelled"), rgb_size, ir_size)
    found = read_scenes(shots, Profile()).align().ir_to_rgb
    assert errors(found, matrix, CORNERS / (320, 240) * ir_size).max() < 5 * rgb_size[0] / 640


def test_videos_and_live_sources(tmp_path):
    folders = write_pairs(tmp_path, drawn_pairs(), rig(0.6, 2))
    clips = [
        write_clip(f"{folder}.mp4", (cv2.imread(file) for file in sorted(folder.iterdir())), 4)
        for folder in folders
    ]
    server, file = RtspServer(tmp_path), tmp_path / "site.toml"
    file.write_text(
        f'[cameras.live]\nrgb_source = "{server.url("rgb")}"\nir_source = "{server.url("ir")}"\n'
    )
    icfusion("calibrate", *clips, "--camera", "recorded", "-o", file)
    with server.running(), server.playing("rgb", clips[0]), server.playing("ir", clips[1]):
        done = icfusion("calibrate", "--camera", "live", "-o", file, "--seconds", 3)
    assert PASSWORD not in done.stdout + done.stderr
    cameras = read_cameras_file(file).cameras
    for name in ("recorded", "live"):
        assert errors(cameras[name].homography, rig(0.6, 2)).max() < 1.5
