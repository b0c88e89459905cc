"""A run's result against its start: which of them to serve."""

from pathlib import Path

import torch

from icfusion_model.checkpoint import load_checkpoint
from icfusion_model.data.dataset import pooled
from icfusion_model.metrics import loss_interval, score
from icfusion_model.training.splits import TrainingData
from icfusion_model.training.start import Start
from icfusion_model.training.validation import predict


def verdict(best: Path, start: Start | None, data: TrainingData, device: torch.device) -> str:
    export = f"icfusion export {best} -o {best.resolve().parent.name}.onnx"
    if start is None:
        return f"To serve it: {export}"

    result, val = load_checkpoint(best), pooled(data.val)
    earlier = start.checkpoint.description
    before = predict(start.network_for(data.labels).eval().to(device), data.val, earlier.input)
    after = predict(result.network.to(device), data.val, result.description.input)
    old, new = score(val, before), score(val, after)
    lines = [f"On {len(val.examples)} validation frames, mAP from the start to this run:"]
    lines += [
        f"  {label}: {old.summary(label)['mAP']:.1f} to {new.summary(label)['mAP']:.1f}"
        for label in new.labels
    ]
    if not val.is_telling:
        threshold = result.description.threshold
        lines.append(f"They are too few to set a threshold, which stays at {threshold}.")

    keep = f"Keep serving the start, {earlier.name}"
    if unknown := [label for label in data.labels if not start.knows([label])]:
        advice = f"Serve this run, since the start does not know {', '.join(unknown)}: {export}"
    elif not val.is_telling:
        advice = f"{keep}, until more frames show this run to be better. To try it: {export}"
    else:
        low, high = loss_interval(val, after, before)
        gain = new.summary()["mAP"] - old.summary()["mAP"]
        lines.append(f"The gain is {gain:.1f} mAP (95% interval {low:.1f} to {high:.1f}).")
        advice = f"Serve this run: {export}" if low > 0 else f"{keep}: this run is no better."
    return "\n".join([*lines, advice])
