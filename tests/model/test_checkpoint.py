import pytest
import torch

from icfusion.errors import ModelError
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint

HEAD = "decoder.enc_score_head.weight"


@pytest.fixture(scope="module")
def state(seeded_checkpoint):
    return torch.load(seeded_checkpoint)["model"]


def saved(tmp_path, content):
    torch.save(content, tmp_path / "x.pth")
    return tmp_path / "x.pth"


def test_the_moving_average_wins(tmp_path, state):
    average = {**state, HEAD: state[HEAD] + 1}
    path = saved(
        tmp_path, {"model": state, "ema": {"module": average, "updates": 9}, "optimizer": {}}
    )
    network = load_checkpoint(path, ["a", "b", "c"]).network
    assert torch.equal(network.decoder.queries.score_head.weight, average[HEAD])


def test_the_class_count_comes_from_the_heads(tmp_path, state):
    kept = {"score_head": 1, "class_embed": 2}
    one_class = {
        name: tensor[: next((rows for part, rows in kept.items() if part in name), None)]
        if tensor.ndim
        else tensor
        for name, tensor in state.items()
    }
    assert load_checkpoint(saved(tmp_path, {"model": one_class}), ["person"]).network.classes == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [(None, "--labels"), (["a"], "3 classes, but 1 labels"), (["a", "a", "b"], "same label")],
)
def test_wrong_labels(seeded_checkpoint, labels, message):
    with pytest.raises(ModelError, match=message):
        load_checkpoint(seeded_checkpoint, labels)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_runs_no_code(tmp_path):
    with pytest.raises(ModelError, match="could run code"):
        load_checkpoint(saved(tmp_path, {"model": Trap(tmp_path / "sprung")}))
    assert not (tmp_path / "sprung").exists()


def flipped(data):
    return data[:5_000_000] + bytes([data[5_000_000] ^ 1]) + data[5_000_001:]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda _: b"<html>Sign in</html>", "not a PyTorch checkpoint"),
        (lambda _: b"", "not a PyTorch checkpoint"),
        (flipped, "fails its checksum"),
    ],
)
def test_damaged_files(tmp_path, damage, message):
    (tmp_path / "x.pt").write_bytes(damage(STARTER_CHECKPOINT.read_bytes()))
    with pytest.raises(ModelError, match=message):
        load_checkpoint(tmp_path / "x.pt")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["weights"].pop("ir.stem.0.conv.weight"), "missing: ir.stem.0.conv.weight"),
        (lambda c: c["weights"].update(extra=torch.ones(1)), "not part of IC-Fusion: extra"),
        (lambda c: c["weights"].update({"ir.stem.0.norm.bias": torch.ones(2)}), r"shape \[2\]"),
        (lambda c: c["weights"]["ir.stem.0.norm.bias"].fill_(torch.nan), "NaN"),
        (lambda c: c.update(icfusion_checkpoint=2), "Upgrade"),
        (lambda c: c.pop("icfusion_checkpoint"), "not an IC-Fusion checkpoint"),
    ],
)
def test_wrong_contents(tmp_path, change, message):
    content = torch.load(STARTER_CHECKPOINT)
    change(content)
    with pytest.raises(ModelError, match=message):
        load_checkpoint(saved(tmp_path, content))
