"""Charts of a training run and of an evaluation."""

from pathlib import Path

from matplotlib.figure import Figure

from icfusion._files import atomic_write
from icfusion_model.metrics import RECALLS, Metrics

_SCORES = ("mAP50", "mAP75", "mAP")


def plot_curves(history: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    epochs = [row["epoch"] for row in history]
    for name in history[-1]:
        if name not in ("step", "epoch"):
            axes = scores if name in _SCORES else losses
            axes.plot(epochs, [row[name] for row in history], marker=".", label=name)
    for axes, title in ((losses, "training losses"), (scores, "validation")):
        axes.set(title=title, xlabel="epoch")
        axes.grid(alpha=0.3)
        axes.legend()
    _save(figure, path)


def plot_precision_recall(metrics: Metrics, path: Path) -> None:
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    lines = axes.plot(RECALLS, metrics.precision[0])
    names = [f"{label}: {metrics.summary(label)['mAP50']:.1f}" for label in metrics.labels]
    for text in axes.legend(lines, names, title="AP50").get_texts():
        text.set_parse_math(False)  # a label is not TeX
    axes.set(xlabel="recall", ylabel="precision at IoU 0.5", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=110)
