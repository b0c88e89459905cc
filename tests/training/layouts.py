"""Small synthetic data sets, in the layouts that people have."""

import json

import cv2
import numpy as np

from icfusion.sample import sample_pair
from icfusion_model.data.dataset import pooled
from icfusion_model.data.sets import SetEntry
from icfusion_model.training.splits import gather
from tests.support import SAMPLE_OBJECTS

RGB, IR = (cv2.resize(frame, (160, 120), interpolation=cv2.INTER_AREA) for frame in sample_pair())
NAMES = {"train": ["a1", "a2", "a10", "empty"], "val": ["b1", "b2"]}
FRAMES = [(split, name) for split, names in NAMES.items() for name in names]


def read_train_and_val(reader, root, labels=None):
    data = gather([SetEntry(folder=root)], lambda _: reader, labels=labels)
    return data.sets[0].dataset, pooled(data.val)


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
    deep = ir_path.suffix.lower() in (".png", ".tiff")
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


def flat(root, rgb="rgb/{split}/{}.jpg", ir="ir/{split}/{}.png", **folders):
    for split, name in FRAMES:
        paths = (
            root / path.format(name, split=folders.get(split, split) or ".") for path in (rgb, ir)
        )
        write_pair(name, *paths)


def yolo_files(root, path="labels/{}.txt", text=yolo_text, classes="car\nperson\n"):
    for split, name in FRAMES:
        write(root / path.format(name, split=split), text(name))
    if classes:
        write(root / "classes.txt", classes)


def rows(change):
    return lambda name: "".join(
        " ".join(map(str, change(label, *map(float, box)))) + "\n"
        for label, *box in map(str.split, yolo_text(name).splitlines())
    )


def coco_2017_with_numbers_as_text(root):
    flat(root, "{split}2017/rgb/{}.jpg", "{split}2017/ir/{}.png")
    for split, names in NAMES.items():
        content = json.loads(coco_text(names))
        for entry in content["annotations"]:
            entry.update(iscrowd="0", category_id=str(entry["category_id"]))
            entry.update(image_id=float(entry["image_id"]))
        write(root / f"annotations/instances_{split}2017.json", json.dumps(content))


def detectron_with_corners(root):
    flat(root, "{split}/rgb/{}.jpg", "{split}/ir/{}.png")
    for split, names in NAMES.items():
        content = json.loads(coco_text(names))
        for entry in content["annotations"]:
            x, y, width, height = entry["bbox"]
            entry.update(bbox=[x, y, x + width, y + height], bbox_mode=0)
        write(root / f"{split}.json", json.dumps(content))


def trainset_and_a_comment(root):
    flat(root, train="trainset", val="ValSet")
    yolo_files(root, "labels/{}.png.txt", classes="# classes\n\ncar  # and vans\nperson\n\n")


def folders_that_only_data_yaml_explains(root):
    flat(root, train="monday", val="friday")
    yolo_files(root, classes=None)
    text = "train: ../rgb/monday\nval: [D:\\gate\\rgb\\friday]\ntest:\nnc:\nnames: car, person\n"
    write(root / "gate.yml", text)


def lists_that_only_data_yaml_explains(root):
    flat(root, train="", val="")
    yolo_files(root, "{}.txt", classes=None)
    for file, names in zip(("fit", "check"), NAMES.values(), strict=True):
        write(root / f"{file}.txt", "".join(f"./rgb/{name}.jpg\n" for name in names))
    write(root / "data.yaml", "train: fit.txt\nval: check.txt\nnc: 2\nnames: [car, person]\n")


def data_yaml_with_a_path_and_keys_for_each_sensor(root):
    flat(root / "set", train="monday", val="friday")
    yolo_files(root / "set", classes=None)
    text = "path: ../set\ntrain_rgb: rgb/monday\nval_rgb: rgb/friday\nnames: [car, person]"
    write(root / "config/data.yaml", text)


def camel_case_and_numbered_classes(root):
    flat(root, train="GateTrain", val="GateEval")
    yolo_files(root, classes="0. car\n1. person")


def voc_items_with_trainval_and_test(root):
    flat(root, train="", val="")
    for _, name in FRAMES:
        write(root / f"Annotations/{name}.xml", voc_text(name).replace("object>", "item>"))
    for file, names in zip(("trainval", "test"), NAMES.values(), strict=True):
        write(root / f"ImageSets/Main/{file}.txt", "\n".join(names))


def roboflow_polygons(root):
    flat(root, "rgb/{split}/{}_jpg.rf." + "5e" * 16 + ".jpg", val="valid")
    triangle = rows(lambda c, x, y, w, h: (c, x - w / 2, y - h / 2, x + w / 2, y, x, y + h / 2))
    yolo_files(root, "labels/{}_jpg.rf." + "5e" * 16 + ".txt", triangle)


def label_studio_with_track_ids(root):
    flat(root, "rgb/{split}/3f2a9c10-{}.jpg")
    yolo_files(root, "labels/70941288-{}.txt", rows(lambda *row: (*row, 12)))


def tracked_boxes_with_scores(root):
    flat(root)
    yolo_files(root, text=rows(lambda *row: (*row, 0.91, 1)))


def tracked_polygons(root):
    flat(root)
    triangle = rows(lambda c, x, y, w, h: (c, x - w / 2, y - h / 2, x + w / 2, y, x, y + h / 2, 7))
    yolo_files(root, text=triangle)


def dji_with_track_ids_first(root):
    flat(root, "{split}/{}_V.JPG", "{split}/{}_T.JPG")
    yolo_files(root, "{split}/{}_V.txt", rows(lambda label, *box: (label, 3, *box)))


def labels_for_each_sensor_with_keypoints(root):
    flat(root)
    yolo_files(root, "labels_rgb/{}.txt", rows(lambda *row: (*row, 0, 0, 0.9, 0.9)), None)
    yolo_files(root, "labels_ir/{}.txt", lambda _: "0 .5 .5 .1 .1", None)
    write(root / "data.yaml", "kpt_shape: [2, 2]\nnames: [car, person]\n")


def voc_with_a_namespace_and_class_lists(root):
    flat(root, train="", val="")
    for _, name in FRAMES:
        text = voc_text(name).replace("<annotation>", '<annotation xmlns="urn:voc">')
        write(root / f"Annotations/{name}.xml", text)
    for split, names in NAMES.items():
        for label in ("person", "train"):
            text = "".join(f"{name} {' 1' if boxes(name) else '-1'}\n" for name in names)
            write(root / f"ImageSets/Main/{label}_{split}.txt", text)
            write(root / f"ImageSets/Main/{label}_trainval.txt", text)


LAYOUTS = [
    coco, yolo, flir_voc, flir_coco, llvip, m3fd, coco_2017_with_numbers_as_text,
    detectron_with_corners, trainset_and_a_comment, folders_that_only_data_yaml_explains,
    lists_that_only_data_yaml_explains, roboflow_polygons, label_studio_with_track_ids,
    dji_with_track_ids_first, labels_for_each_sensor_with_keypoints,
    voc_with_a_namespace_and_class_lists, tracked_boxes_with_scores, tracked_polygons,
    data_yaml_with_a_path_and_keys_for_each_sensor, camel_case_and_numbered_classes,
    voc_items_with_trainval_and_test,
]  # fmt: skip
