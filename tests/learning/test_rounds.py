"""What a round starts from, and what it leaves for the next."""

import pytest
from torch.nn.utils import parameters_to_vector

from icfusion.errors import ConfigError
from icfusion.events.review_store import ReviewStore
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.data.reader import FOR_SCORING, FOR_TRAINING, Reader
from icfusion_model.learning.lessons import read_lessons
from icfusion_model.learning.rounds import Round, learnt_by, start_for
from icfusion_model.learning.split import by_time
from icfusion_model.training.processes import joined
from icfusion_model.training.recipe import load_recipe
from tests.learning.statue import review_the_sample
from tests.support import starter_with


def model_at(path, **described):
    path.write_bytes(starter_with(**described))
    return read_model_file(path)


def change_in(checkpoint):
    """The largest of any weight, from the starter's."""
    networks = (load_checkpoint(path).network for path in (STARTER_CHECKPOINT, checkpoint))
    before, after = (parameters_to_vector(network.parameters()) for network in networks)
    return (after - before).abs().max().item()


def test_only_a_model_of_the_users_own_needs_its_checkpoint(tmp_path):
    assert start_for(read_model_file(STARTER), tmp_path, None).path == STARTER_CHECKPOINT
    own = model_at(tmp_path / "own.onnx", labels=("dog",))
    with pytest.raises(ConfigError, match="--start-from"):
        start_for(own, tmp_path, None)
    with pytest.raises(ConfigError, match="other classes"):
        start_for(own, tmp_path, STARTER_CHECKPOINT)


def test_a_round_keeps_what_the_serving_model_says_of_itself_and_the_next_goes_on(tmp_path):
    spec = read_model_file(STARTER).metadata.description.input
    described = {
        "labels": ("Mensch", "Auto", "Rad"),
        "threshold": 0.37,
        "input": spec.model_copy(update={"optional_sensors": (), "width": 192, "height": 160}),
    }
    serving = model_at(tmp_path / "own.onnx", **described)
    review_the_sample(tmp_path, times=6, label="Mensch")
    lessons = read_lessons(ReviewStore(tmp_path), serving.metadata.description)
    split, first = by_time(lessons, [], 30), Round.new(tmp_path)
    start = start_for(serving, tmp_path, STARTER_CHECKPOINT)
    with joined("cpu") as process:
        first.train(start, split, load_recipe("learn").lasting(1), process)

    assert 0 < (trained := change_in(first.checkpoint)) < 0.01  # so no head began afresh
    assert first.restrain(start, split.train[:1]) == 0.25  # the starter had nothing to learn
    assert change_in(first.checkpoint) == pytest.approx(0.25 * trained, rel=0.05)
    assert described.items() <= dict(load_checkpoint(first.checkpoint).description).items()
    parts = (Reader().read(first.folder / "data", s).examples for s in (FOR_TRAINING, FOR_SCORING))
    assert [[len(example.classes) for example in part] for part in parts] == [[1] * 4, [1] * 2]

    second = start_for(model_at(first.model, name="learned", **described), tmp_path, None)
    assert second.path == first.checkpoint
    assert learnt_by(second) == [lesson.moment for lesson in split.train]
