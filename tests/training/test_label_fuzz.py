"""Whatever a label file holds, reading its folder gives a data set or our own error."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.errors import DatasetError, IcfusionError
from icfusion_model.data.reader import FOR_TRAINING, Reader
from tests.support import memory_cap
from tests.training import layouts

YOLO = {"labels/a1.txt": layouts.yolo_text("a1")}
YAML = "train: rgb\ntest: b.txt\nkpt_shape: [1, 2]\nnc: 2\nnames: {0: car, 1: person}"
FOLDERS = [  # the first file of each is the one that gets spoilt
    {"boxes.json": json.dumps(json.loads(layouts.coco_text(["a1"])), indent=1)},
    {"a1.xml": '<?xml version="1.0" encoding="utf-8"?>' + layouts.voc_text("a1")},
    {**YOLO, "classes.txt": "car\nperson"},
    {"classes.txt": "0 car\n1 person", **YOLO},
    {"data.yaml": YAML, **YOLO},
    {"train.txt": "./rgb/a1.jpg 1\n", "classes.txt": "car\nperson", **YOLO},
]
ODD_WORDS = [
    "", "0", "-1", "1e999", "nan", "NaN", "null", "true", "[]", "{}", '""', "9" * 5000, "[" * 3000,
    "\0", "\n", "..", "/", "C:", "*a", "&a [*a]", "!!binary", "\\ud800", "utf-32", "<object/>", "²",
]  # fmt: skip
EDITS = st.tuples(st.integers(0, 999), st.sampled_from(ODD_WORDS) | st.text(max_size=4))

pytestmark = pytest.mark.timeout(120)


@pytest.mark.parametrize("files", FOLDERS, ids=lambda files: next(iter(files)))
def test_a_spoilt_file_is_read_or_refused(tmp_path, files):
    layouts.write_pair("a1", tmp_path / "rgb/a1.jpg", tmp_path / "ir/a1.png")
    for name, text in files.items():
        layouts.write(tmp_path / name, text)
    assert len(Reader().read(tmp_path, FOR_TRAINING).examples[0].classes) == 3
    name, text = next(iter(files.items()))

    @given(st.lists(EDITS, min_size=1, max_size=3), st.just(b"") | st.binary(max_size=3))
    @memory_cap()
    def read_spoilt(edits, tail):
        words = re.findall(r"[\w.-]+|\W", text)
        for place, word in edits:
            words[place % len(words)] = word
        (tmp_path / name).write_bytes("".join(words).encode() + tail)
        with suppress(IcfusionError):
            [example] = Reader().read(tmp_path, FOR_TRAINING).examples
            assert ((example.corners >= 0) & (example.corners <= 1)).all()

    read_spoilt()


def test_files_that_expand_to_a_billion_words_are_refused(tmp_path):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9))
    entities = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))
    bombs = {
        "data.yaml": f"a0: &a0 car\n{aliases}names: *a9\ntrain: *a9",
        "a1.xml": f'<!DOCTYPE a [<!ENTITY a0 "car">{entities}]><annotation>&a9;</annotation>',
    }
    layouts.write_pair("a1", tmp_path / "rgb/a1.jpg", tmp_path / "ir/a1.png")
    for name, text in bombs.items():
        layouts.write(tmp_path / name, text)
        with memory_cap(), pytest.raises(DatasetError, match=name):
            Reader().read(tmp_path, FOR_TRAINING)
        (tmp_path / name).unlink()
