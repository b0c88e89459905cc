"""A data set as a folder of frames with a COCO file, which labelling tools import."""

import json
from pathlib import Path

from icfusion._files import atomic_write
from icfusion_model.data.dataset import Dataset, content_of
from icfusion_model.data.videos import suffix_of
from icfusion_model.metrics import coco_box


def write_dataset(dataset: Dataset, folder: Path, description: str) -> None:
    """The boxes are those of the RGB frames, or of the thermal ones if they are alone."""
    images, annotations = [], []
    for number, example in enumerate(dataset.examples, 1):
        paths = []
        for sensor, frame in (("rgb", example.rgb), ("ir", example.ir)):
            if frame is not None:
                suffix = frame.suffix if isinstance(frame, Path) else suffix_of(frame)
                # Flat names, since tools match an uploaded picture by its name alone.
                paths.append(path := folder / sensor / (example.name.replace("/", "-") + suffix))
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    file.write(content_of(frame))
        width, height = example.size
        images.append({"id": number, "file_name": paths[0].name, "width": width, "height": height})
        annotations += [
            coco_box(number, label + 1, corners, example.size, iscrowd=0)
            for label, corners in zip(example.classes, example.corners, strict=True)
        ]
        annotations += [
            coco_box(number, label + 1, corners, example.size, iscrowd=1)
            for label, corners in example.crowds
        ]
    coco = {
        "info": {"description": description},
        "categories": [{"id": n, "name": name} for n, name in enumerate(dataset.labels, 1)],
        "images": images,
        "annotations": [
            {"id": n, **entry, "segmentation": []} for n, entry in enumerate(annotations, 1)
        ],
    }
    with atomic_write(folder / "annotations.json") as file:
        file.write(json.dumps(coco).encode())
