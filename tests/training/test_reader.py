import json
import shutil

import numpy as np
import pytest

from icfusion.errors import DatasetError
from icfusion.frames.folders import pair_folders
from icfusion_model.data.reader import FOR_SCORING, FOR_TRAINING, Reader
from tests.support import shared
from tests.training import layouts
from tests.training.layouts import NAMES, read_train_and_val, write


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_every_layout_gives_the_same_data(tmp_path, layout):
    layout(tmp_path)
    sets = read_train_and_val(Reader(), tmp_path, labels=["person", "car"])
    for dataset, names in zip(sets, NAMES.values(), strict=True):
        assert [
            example.name.split("/")[-1].split("-")[-1] for example in dataset.examples
        ] == sorted(names)
        for example, name in zip(dataset.examples, sorted(names), strict=True):
            right = layouts.boxes(name)
            assert [dataset.labels[n] for n in example.classes] == [label for label, _ in right]
            assert np.allclose(
                example.corners * [160, 120, 160, 120],
                np.reshape([box for _, box in right], (-1, 4)),
            )
            assert example.ir.name.startswith(name) and "Annotated" not in str(example.rgb)


def test_the_real_llvip_and_msrs_layouts():
    llvip = Reader().read(shared("data/layouts/llvip"), FOR_TRAINING)
    assert llvip.labels == ("person",)
    assert llvip.examples[0].corners[0] * [1280, 1024, 1280, 1024] == pytest.approx(
        [287, 428, 351, 662]
    )
    msrs = Reader().read(shared("data/layouts/msrs"), FOR_TRAINING)
    assert msrs.labels[msrs.examples[0].classes[0]] == "car"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (
            lambda root: (root / "images/train/a2_thermal.tiff").unlink(),
            "a2_rgb.jpg has no thermal frame",
        ),
        (lambda root: write(root / "images/train/a2_rgb.jpg", "junk"), "a2_rgb.jpg: not a whole"),
        (
            lambda root: write(root / "labels/train/a2.txt", "5 .5 .5 .1 .1"),
            "a2.txt: line 1 has class 5",
        ),
        (lambda root: write(root / "labels/train/a2.txt", "0 .5 .5 .1"), "a2.txt: line 1 is not"),
        (
            lambda root: write(root / "labels/train/a2.txt", "0 .5 .5 .1 .1 .5 .5 2 .4 .4 2"),
            "keypoints need kpt_shape",
        ),
        (lambda root: write(root / "labels/train/a2.txt", "0 .5 .5 0 .1"), "a2 has no area"),
        (lambda root: write(root / "labels/train/a2.txt", "0 .5 nan .1 .1"), "a2 has no area"),
        (lambda root: write(root / "labels/train/a2.txt", "0 80 60 20 20"), "a2 lies outside"),
    ],
)
def test_a_fault_is_reported_and_can_be_left_out(tmp_path, harm, message):
    layouts.yolo(tmp_path)
    harm(tmp_path)
    with pytest.raises(DatasetError, match=message):
        Reader().read(tmp_path, FOR_TRAINING)
    kept = Reader(skip_faults=True).read(tmp_path, FOR_TRAINING).examples
    assert [example.name for example in kept] == ["a1", "a10", "empty"]


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda coco: coco["images"].pop(), "empty.jpg is in no label file"),
        (lambda coco: coco["images"][0].update(file_name="z.jpg"), "z is no pair"),
        (lambda coco: coco["images"][0].update(width=120, height=160), "is labelled at"),
        (lambda coco: coco["annotations"][0].update(category_id=9), "unknown category_id 9"),
        (lambda coco: coco["annotations"][0].update(bbox=[0.1, 0.1, 0.2, 0.2]), "in fractions"),
        (lambda coco: coco["categories"][0].update(name="person\0"), "categories.0.name"),
        (lambda coco: coco["categories"][0].update(name=""), "categories.0.name"),
        (lambda coco: coco["annotations"][0].pop("bbox"), "annotations.0.bbox: Field required"),
    ],
)
def test_faults_in_a_coco_file(tmp_path, harm, message):
    layouts.coco(tmp_path)
    harm(coco := json.loads((tmp_path / "train/annotations.json").read_text()))
    write(tmp_path / "train/annotations.json", json.dumps(coco))
    with pytest.raises(DatasetError, match=message):
        Reader().read(tmp_path, FOR_TRAINING)


def test_a_misnamed_label_file_is_a_fault_and_a_stray_file_is_not(tmp_path):
    layouts.yolo(tmp_path)
    (tmp_path / "images").rename(tmp_path / "rgb_ir")
    write(tmp_path / "calibration.xml", "<camera/>")
    assert len(Reader().read(tmp_path, FOR_TRAINING).examples) == 4
    (tmp_path / "labels/train/a2.txt").rename(tmp_path / "labels/train/A2.txt")
    with pytest.raises(DatasetError, match="A2 is no pair"):
        Reader().read(tmp_path, FOR_TRAINING)


def test_a_whole_folder_of_misnamed_label_files_is_a_fault(tmp_path):
    layouts.yolo(tmp_path)
    write(tmp_path / "labels/README.txt", "2 people labelled these")
    assert len(Reader().read(tmp_path, FOR_SCORING).examples[0].classes) == 3
    for file in list((tmp_path / "labels/val").iterdir()):
        file.rename(file.with_stem(f"old{file.stem}"))
    with pytest.raises(DatasetError, match="oldb1 is no pair"):
        Reader().read(tmp_path, FOR_SCORING)


@pytest.mark.parametrize(
    ("listed", "message"), [("b1", "b2, are in no split"), ("b1\nb2\na1", "in both")]
)
def test_a_pair_in_no_split_or_in_two_is_a_fault(tmp_path, listed, message):
    layouts.m3fd(tmp_path)
    write(tmp_path / "meta/val.txt", listed)
    with pytest.raises(DatasetError, match=message):
        Reader().read(tmp_path, FOR_TRAINING)
    assert (
        sum(len(part.examples) for part in read_train_and_val(Reader(skip_faults=True), tmp_path))
        == 5
    )


def test_an_unknown_class_is_reported_or_ignored(tmp_path):
    layouts.llvip(tmp_path)
    with pytest.raises(DatasetError, match="unknown classes: car"):
        read_train_and_val(Reader(), tmp_path, labels=["person"])
    train, _ = read_train_and_val(Reader(ignore=["Car"]), tmp_path, labels=["person"])
    assert len(train.examples[0].classes) == 2


def test_without_a_split_some_pairs_are_held_out(tmp_path):
    layouts.m3fd(tmp_path)
    for split in NAMES:
        (tmp_path / f"meta/{split}.txt").unlink()
    train, val = (
        {e.name for e in part.examples} for part in read_train_and_val(Reader(), tmp_path)
    )
    assert train and val and len(train) + len(val) == len(train | val) == 6


def test_a_second_labelling_adds_only_what_the_first_missed(tmp_path):
    layouts.coco(tmp_path / "data")
    second = json.loads(layouts.coco_text(["b1"]))
    second["annotations"][0]["bbox"][0] += 2
    second["annotations"].append({"image_id": 0, "category_id": 7, "bbox": [2, 2, 4, 9]})
    write(tmp_path / "second.json", json.dumps(second))
    first, other = (
        Reader().read(tmp_path / "data", FOR_SCORING, f) for f in (None, tmp_path / "second.json")
    )
    merged = first.completed_by(other)
    assert [len(example.classes) for example in merged.examples] == [4, 3]
    assert np.array_equal(merged.examples[0].corners[:3], first.examples[0].corners)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("classes.txt", "car, person", "not the name of one class"),
        ("classes.txt", "car\n\nperson", "an empty line follows 'car'"),
        ("classes.txt", "Class names\ncar\nperson", "'Class names' is not the name of a class"),
        ("classes.txt", "// gate\ncar\nperson", "Begin a heading with #"),
        ("classes.txt", "2\ncar\nperson", "seems to count the classes"),
        ("classes.txt", "_background_\ncar\nperson", "Take _background_ off"),
        ("data.yaml", "nc: 3\nnames: [car, person]", "nc is 3, but there are 2"),
        ("data.yaml", "train: gone\nval: lost\nnames: [car, person]", "gone leads to no frames"),
    ],
)
def test_a_doubtful_class_list_or_split_is_refused(tmp_path, file, text, message):
    layouts.flat(tmp_path, train="", val="")
    layouts.yolo_files(tmp_path, classes=None)
    write(tmp_path / file, text)
    with pytest.raises(DatasetError, match=message):
        Reader().read(tmp_path, FOR_TRAINING)


def test_a_set_has_one_sensor_only_if_no_frame_is_left_over(tmp_path):
    layouts.flat(tmp_path, "images/{}.jpg", "ir/{}.png")
    layouts.yolo_files(tmp_path)
    with pytest.raises(DatasetError, match=r"images/a1\.jpg names no sensor"):
        Reader().read(tmp_path, FOR_TRAINING)
    assert not Reader(sensor="rgb").read(tmp_path, FOR_TRAINING).examples[0].absent_sensors
    shutil.rmtree(tmp_path / "images")
    [first, *_] = Reader().read(tmp_path, FOR_TRAINING).examples
    assert (first.rgb, first.ir.name, len(first.classes)) == (None, "a1.png", 3)


def test_frames_pair_loosely_only_where_nothing_else_fits(tmp_path):
    pairs = [
        ("DJI_20240501120000_0001_V.JPG", "DJI_20240501120001_0001_T.JPG"),
        ("DJI_20240501150000_0001_V.JPG", "DJI_20240501150000_0001_T.JPG"),
        ("DJI_20240501160000_0002_V_mast.JPG", "DJI_20240501160001_0002_T_mast.JPG"),
        ("20240101-7_rgb.jpg", None),
        (None, "20240102-7_ir.png"),
        ("3f2a9c10-gate-1_rgb_jpg.rf.0a1b.jpg", "gate 1_ir.png"),
    ]
    for name in filter(None, sum(pairs, ())):
        (tmp_path / name).touch()
    found = pair_folders(tmp_path, tmp_path)
    assert {(p.rgb and p.rgb.name, p.ir and p.ir.name) for p in found} == set(pairs)
