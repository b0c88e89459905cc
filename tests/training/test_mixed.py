"""Several data sets in a run, teachers, and what a run says of its result."""

import json
import shutil
from dataclasses import replace

import av
import pytest
import torch

from icfusion.errors import ConfigError, DatasetError
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.data.held_out import unseen_part
from icfusion_model.data.reader import FOR_SCORING, FOR_TRAINING, Reader
from icfusion_model.data.sets import SetEntry, load_sets
from icfusion_model.training.recipe import load_recipe
from icfusion_model.training.splits import gather
from icfusion_model.training.start import load_start
from icfusion_model.training.verdict import verdict
from tests.support import RGB, SAMPLE_OBJECTS, icfusion, iou
from tests.training import layouts


def only_people(root):
    """Six pairs in no split, whose cars have no boxes."""
    layouts.flat(root, train="", val="")
    layouts.yolo_files(
        root, text=layouts.rows(lambda c, *box: (0, *box) * (c == "1")), classes="person"
    )


def write_video(path, frame):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 5)
        kind = "rgb24" if frame.ndim == 3 else "gray16le"
        stream.cctx.height, stream.cctx.width = frame.shape[:2]
        stream.cctx.pix_fmt = kind.replace("rgb24", "bgr0")
        for _ in range(12):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, kind)))
        container.mux(stream.encode())


@pytest.fixture(scope="module")
def footage(tmp_path_factory, pair):
    folder = tmp_path_factory.mktemp("footage")
    write_video(folder / "gate_rgb.mkv", pair[0])
    write_video(folder / "gate_ir.mkv", pair[1])
    return folder


def assert_has_the_samples_boxes(dataset, example):
    found = [
        (dataset.labels[n], c * [640, 480])
        for n, c in zip(example.classes, example.corners.reshape(-1, 2, 2), strict=True)
    ]
    assert len(found) == len(SAMPLE_OBJECTS)
    for label, box in SAMPLE_OBJECTS:
        assert max(iou(corners.ravel(), box) for name, corners in found if name == label) > 0.7


def test_label_writes_a_set_that_trains_and_never_writes_over_one(footage, tmp_path):
    assert "3 frames and 9 model-labelled" in icfusion("label", footage, "-o", tmp_path).stdout
    dataset = Reader().read(tmp_path, FOR_TRAINING)
    assert [e.name for e in dataset.examples] == ["gate-000000", "gate-000005", "gate-000010"]
    assert_has_the_samples_boxes(dataset, dataset.examples[1])
    assert "not an empty" in icfusion("label", footage, "-o", tmp_path, succeeds=False).stderr


def test_a_teacher_labels_what_no_one_did_and_nothing_else(footage, tmp_path, detector):
    only_people(tmp_path / "people")
    layouts.write(tmp_path / "people/labels/a1.txt", "")
    entries = [SetEntry(folder=tmp_path / "people"), SetEntry(folder=footage)]
    with pytest.raises(DatasetError, match="give a --teacher"):
        gather(entries, lambda _: Reader())
    data = gather(
        entries, lambda _: Reader(), labels=["car", "person", "dog"], teacher=detector.model
    )
    people, videos = (each.dataset for each in data.sets)
    assert people.examples[0].classes.tolist() == [0] and people.examples[0].unlabelled == {2}
    assert_has_the_samples_boxes(videos, videos.examples[0])
    assert [dataset.used_labels for dataset in data.val] == [("person",)]


def test_unlabelled_footage_alone_distils_its_teacher(footage, detector):
    data = gather([SetEntry(folder=footage)], lambda _: Reader(), teacher=detector.model)
    assert (data.labels, data.frames + len(data.val[0].examples)) == (detector.labels, 3)
    assert_has_the_samples_boxes(data.val[0], data.val[0].examples[0])


def test_a_sets_file(tmp_path):
    only_people(tmp_path / "people")
    shutil.rmtree(tmp_path / "people/rgb")
    layouts.write(tmp_path / "photos/a1.txt", "0 .74 .65 .33 .34")
    layouts.write(tmp_path / "photos/classes.txt", "car")
    shutil.copy(RGB, tmp_path / "photos/a1.jpg")
    text = """sets = [
        { folder = "people", share = 3, scales = [2, 1], hold_out = "^b" },
        { folder = "photos", share = 1, sensor = "rgb" },
    ]"""
    layouts.write(file := tmp_path / "sets.toml", text)
    data = gather(load_sets(str(file), tmp_path), lambda entry: Reader(sensor=entry.sensor))
    assert data.labels == ("person", "car")
    assert [e.name for e in data.val[0].examples] == ["b1", "b2"]
    firsts = [each.dataset.examples[0] for each in data.sets]
    assert [(e.absent_sensors, e.unlabelled) for e in firsts] == [({"rgb"}, {1}), ({"ir"}, {0})]
    assert [each[1:] for each in data.sets] == [(3, (1, 2)), (1, None)]

    layouts.write(file, text.replace("share = 1, ", ""))
    with pytest.raises(ConfigError, match="every set a share, or none"):
        load_sets(str(file), tmp_path)
    assert len(load_sets("starter", tmp_path)) == 13


def test_fine_tuning_on_a_few_pairs_keeps_what_the_start_knew(tmp_path, caplog):
    only_people(tmp_path / "data")
    done = icfusion(
        "train", tmp_path / "data", "-o", tmp_path / "run", "--epochs", 1, "--batch-size", 2
    )
    assert "too few to set a threshold" in done.stdout and "Keep serving the start" in done.stdout
    assert "3 boxes are model-labelled, by starter" in done.stderr
    tuned, start = (
        load_checkpoint(path).description for path in (tmp_path / "run/best.pt", STARTER_CHECKPOINT)
    )
    assert (tuned.labels, tuned.threshold) == (start.labels, start.threshold)

    scored = icfusion("eval", tmp_path / "data", "--model", tmp_path / "run/best.pt", "--json")
    assert json.loads(scored.stdout)["pairs"] == 3 and "that were held out" in scored.stderr
    whole = Reader().read(tmp_path / "data", FOR_SCORING)
    assert unseen_part(whole, start.provenance) is whole
    trained = replace(whole, examples=whole.examples[:1])
    assert unseen_part(trained, tuned.provenance) is trained and "flatter" in caplog.text


@pytest.mark.slow
def test_the_verdict_goes_to_the_better_model(tmp_path):
    layouts.coco(tmp_path / "data")
    good = load_start(load_recipe("finetune"))
    small = good.checkpoint.description.input.model_copy(update={"width": 256, "height": 192})
    about = good.checkpoint.description.model_copy(update={"input": small})
    models = {}
    for name, shrink in (("good", 0), ("bad", 0.4)):
        checkpoint = replace(load_checkpoint(STARTER_CHECKPOINT), description=about)
        checkpoint.network.decoder.layers[-1].box_head.layers[-1].bias.data[2:] -= 4 * shrink
        checkpoint.save(path := tmp_path / f"{name}.pt")
        models[name] = good._replace(path=path, checkpoint=checkpoint)
    data = gather([SetEntry(folder=tmp_path / "data")], lambda _: Reader(), labels=about.labels)
    data = replace(data, val=data.val * 10)
    cpu = torch.device("cpu")
    assert "Serve this run" in verdict(models["good"].path, models["bad"], data, cpu)
    assert "Keep serving the start" in verdict(models["bad"].path, models["good"], data, cpu)
