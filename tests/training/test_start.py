import pytest
import torch

from icfusion.errors import ConfigError, ModelError
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.network import PRESETS
from icfusion_model.network.backbone import ResNet
from icfusion_model.training.pretrained import load_imagenet
from icfusion_model.training.recipe import load_recipe
from icfusion_model.training.rtdetr import load_rtdetr
from icfusion_model.training.start import load_start, starting_point


def begin(recipe, labels):
    return starting_point(recipe, load_start(recipe), labels)


def test_known_classes_keep_their_heads_whatever_their_place():
    network, spec = begin(load_recipe("finetune"), ("dog", "Car", "person"))
    starter = load_checkpoint(STARTER_CHECKPOINT)
    new, old = (n.decoder.queries.score_head for n in (network, starter.network))
    assert torch.equal(new.weight[1:], old.weight[[1, 0]])
    assert new.bias[0].sigmoid().item() == pytest.approx(0.01)
    assert spec == starter.description.input


def test_from_the_authors_checkpoint(seeded_checkpoint):
    recipe = load_recipe("finetune").model_copy(update={"start": str(seeded_checkpoint)})
    network, spec = begin(recipe, ("deer",))
    theirs = torch.load(seeded_checkpoint)["model"]["encoder.lks_0.lka.dwconv_1.weight"]
    assert torch.equal(network.fusions[0].clkg.near.weight, theirs)
    assert (network.classes, spec.thermal) == (1, "keep-8-bit")


@pytest.mark.parametrize("config", [PRESETS["starter"].rgb, PRESETS["paper"].ir])
def test_imagenet_weights_fill_a_backbone(config):
    backbone = ResNet(config)
    before = {name: tensor.clone() for name, tensor in backbone.state_dict().items()}
    try:
        load_imagenet(backbone, config)
    except ModelError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    assert not [
        name for name, now in backbone.state_dict().items() if torch.equal(now, before[name])
    ]


def test_rtdetr_in_the_thermal_branch_computes_what_transformers_does(tmp_path):
    from transformers import RTDetrConfig, RTDetrForObjectDetection

    torch.manual_seed(0)
    names = dict(enumerate(["person", "bicycle", "car", "kite"]))
    theirs = RTDetrForObjectDetection(RTDetrConfig(id2label=names)).eval()
    for name, tensor in theirs.state_dict().items():
        if tensor.ndim > 1:
            tensor.normal_(std=(0.1 if "bbox" in name else 1.0) / tensor[0].numel() ** 0.5)
        elif tensor.is_floating_point():
            tensor.uniform_(*((0.8, 1.2) if name.endswith(("weight", "var")) else (-0.1, 0.1)))
    theirs.save_pretrained(tmp_path)

    ours, labels = load_rtdetr(str(tmp_path))
    rgb, ir = torch.randint(256, (1, 256, 256, 3)), torch.randint(256, (1, 256, 256))
    with torch.no_grad():
        right = theirs(pixel_values=ir[:, None].expand(-1, 3, -1, -1) / 255)
        found = ours.eval()(rgb, ir).layers[-1]
    assert labels == list(names.values())
    expected, actual = torch.cat([right.logits, right.pred_boxes], 2)[0], torch.cat(found, 2)[0]
    assert expected.std(dim=0).min() > 0.005
    assert (expected[:, None] - actual).abs().amax(dim=2).amin(dim=1).max() < 1e-4


@pytest.mark.parametrize("name", ["finetune", "starter", "paper"])
def test_built_in_recipes_scale_to_a_length(name):
    assert sum(stage.epochs for stage in load_recipe(name).lasting(3).stages) == pytest.approx(3)


def test_a_typo_in_a_recipe_is_named(tmp_path):
    (tmp_path / "r.toml").write_text('start = "starter"\n[optimizer]\nrat = 1\n')
    with pytest.raises(ConfigError, match=r"optimizer\.rat: unknown key"):
        load_recipe(str(tmp_path / "r.toml"))
