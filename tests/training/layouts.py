"""Small synthetic data sets, in the layouts that people have."""

import json

import cv2
import numpy as np

from icfusion.sample import sample_pair
from tests.support import SAMPLE_OBJECTS

RGB, IR = (cv2.resize(frame, (160, 120), interpolation=cv2.INTER_AREA) for frame in sample_pair())
NAMES = {"train": ["a1", "a2", "a10", "empty"], "val": ["b1", "b2"]}
FRAMES = [(split, name) for split, names in NAMES.items() for name in names]


def shift(name):
    return 0 if name == "empty" else -int(name[1:]) - 3 * (name[0] == "b")


def boxes(name):
    if name == "empty":
        return []
    return [
        (label, (np.divide(box, 4) + [shift(name), 0] * 2).tolist())
        for label, box in SAMPLE_OBJECTS
    ]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        cv2.imwrite(str(path), content)


def write_pair(name, rgb_path, ir_path):
    rgb, ir = (np.roll(frame, shift(name), axis=1) for frame in (RGB[..., ::-1], IR))
    if name == "empty":
        rgb, ir = (cv2.resize(frame[:50], (160, 120)) for frame in (rgb, ir))
    write(rgb_path, rgb)
    deep = ir_path.suffix in (".png", ".tiff")
    write(ir_path, ir if deep else cv2.normalize(ir, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))


def coco_text(names, pattern="{}.jpg"):
    ids = {"person": 7, "car": 3}
    return json.dumps(
        {
            "categories": [{"id": number, "name": label} for label, number in ids.items()],
            "images": [
                {"id": n, "file_name": pattern.format(name), "width": 160, "height": 120}
                for n, name in enumerate(names)
            ],
            "annotations": [
                {"image_id": n, "category_id": ids[label], "bbox": [x1, y1, x2 - x1, y2 - y1]}
                for n, name in enumerate(names)
                for label, (x1, y1, x2, y2) in boxes(name)
            ],
        }
    )


def voc_text(name):
    objects = "".join(
        f"<object><name>{label}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for label, (x1, y1, x2, y2) in boxes(name)
    )
    return f"<annotation><size><width>160</width><height>120</height></size>{objects}</annotation>"


def yolo_text(name):
    return "".join(
        f"{['car', 'person'].index(label)} {(x1 + x2) / 320} {(y1 + y2) / 240} "
        f"{(x2 - x1) / 160} {(y2 - y1) / 120}\r\n"
        for label, (x1, y1, x2, y2) in boxes(name)
    )


def coco(root):
    for split, name in FRAMES:
        write_pair(name, root / f"{split}/rgb/{name}.jpg", root / f"{split}/ir/{name}.png")
    for split, names in NAMES.items():
        write(root / f"{split}/annotations.json", coco_text(names))
    write(root / "train/rgb/._a1.jpg", "a Mac's litter")


def yolo(root):
    for split, name in FRAMES:
        write_pair(
            name,
            root / f"images/{split}/{name}_rgb.jpg",
            root / f"images/{split}/{name}_thermal.tiff",
        )
        if name != "empty":
            write(root / f"labels/{split}/{name}.txt", "\ufeff" + yolo_text(name))
    write(root / "data.yaml", "names:\n  1: person\n  0: car\n")


def flir_voc(root):
    for _, name in FRAMES:
        for folder in ("JPEGImages", "AnnotatedImages"):
            write_pair(
                name,
                root / f"align/{folder}/{name}_RGB.jpg",
                root / f"align/{folder}/{name}_PreviewData.jpeg",
            )
        write(root / f"align/Annotations/{name}_PreviewData.xml", voc_text(name))
    for split, file in (("train", "align_train.txt"), ("val", "align_validation.txt")):
        write(root / "align" / file, "".join(f"{name}_PreviewData\n" for name in NAMES[split]))


def flir_coco(root):
    for split, folder in (("train", "train"), ("val", "test")):
        rgb, ir = root / f"images_rgb_{folder}", root / f"images_thermal_{folder}"
        for name in NAMES[split]:
            write_pair(name, rgb / f"data/{name}_RGB.jpg", ir / f"data/{name}_PreviewData.jpeg")
        write(rgb / f"{split}.json", coco_text(NAMES[split], "{}_RGB.jpg"))
        write(ir / f"{split}.json", coco_text(NAMES[split][::-1], "data\\{}_PreviewData.jpeg"))


def llvip(root):
    for split, name in FRAMES:
        folder = split.replace("val", "test")
        write_pair(
            name, root / f"visible/{folder}/{name}.jpg", root / f"infrared/{folder}/{name}.jpg"
        )
        write(root / f"Annotations/{name}.xml", voc_text(name))


def m3fd(root):
    for _, name in FRAMES:
        write_pair(name, root / f"Vis/{name}.png", root / f"Ir/{name}.png")
        write(root / f"Annotation/{name}.xml", voc_text(name))
    for split, names in NAMES.items():
        write(root / f"meta/{split}.txt", "\n".join(f"{name}.png" for name in names))


LAYOUTS = [coco, yolo, flir_voc, flir_coco, llvip, m3fd]
