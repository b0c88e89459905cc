"""Giving one object one box: python -m benchmarks.guesses.repeats"""

from unittest.mock import patch

from benchmarks.common import print_table
from benchmarks.guesses.data import DATA, LABELLED_SETS, detector
from icfusion.serving import objects
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.evaluation import find_all, local
from icfusion_model.metrics import score


def scores(dataset):
    summary = score(dataset, find_all(local(detector()), dataset)).summary()
    return summary["mAP"], summary["mAP50"]


def main():
    rows = []
    for name in LABELLED_SETS:
        dataset = Reader().read(DATA / name, FOR_SCORING).in_terms_of(detector().labels)
        rows.append([name, "dropped", *scores(dataset)])
        with patch.object(objects, "_without_repeats", lambda _, kept, __: kept):
            rows.append([name, "kept", *scores(dataset)])
    print_table(["set", "repeats", "mAP", "mAP50"], rows)


if __name__ == "__main__":
    main()
