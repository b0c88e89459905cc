import numpy as np
import torch

from icfusion_model.data.batches import NONE, Boxes
from icfusion_model.network.queries import Guess, cell_boxes
from icfusion_model.training.losses import dense_losses, query_losses
from icfusion_model.training.matching import one_to_many, one_to_one

LEFT, RIGHT, ALL = [0.1, 0.1, 0.3, 0.5], [0.6, 0.4, 0.8, 0.9], [0, 0, 1, 1]


def boxes(*frames):
    """Each frame is a list of (corners, class)."""
    return Boxes.padded(
        [(np.reshape([c for c, _ in f], (-1, 4)), np.array([n for _, n in f])) for f in frames]
    )


def guess_at(*corners, frames=1):
    places = boxes([(each, 0) for each in corners]).boxes.expand(frames, -1, -1)
    return Guess(torch.zeros(frames, len(corners), 2, requires_grad=True), places)


def test_each_frame_of_a_batch_is_matched_to_its_own_boxes():
    objects = boxes([(RIGHT, 0), (LEFT, 1)], [], [(RIGHT, 1)])
    guesses = [guess_at(LEFT, ALL, RIGHT, frames=3), guess_at(RIGHT, LEFT, ALL, frames=3)]
    assert one_to_one(guesses, objects).tolist() == [
        [[1, NONE, 0], [NONE] * 3, [NONE, NONE, 0]],
        [[0, 1, NONE], [NONE] * 3, [0, NONE, NONE]],
    ]
    only_the_first = torch.tensor([True, False, False]).expand(3, 2, 3)
    assert one_to_one(guesses[:1], objects, only_the_first)[0, 0].tolist() == [1, NONE, NONE]


def test_a_query_in_an_ignored_region_goes_free_unless_it_repeats_an_object():
    guess, objects = guess_at(LEFT, LEFT, RIGHT), boxes([(LEFT, 0)])
    losses = query_losses(guess, objects, torch.tensor([[0, NONE, NONE]]), boxes([(ALL, 0)]))
    [slopes] = torch.autograd.grad(losses["vfl"], guess.logits)
    assert slopes[0].sign().tolist() == [[-1, 1], [1, 1], [0, 1]]


def test_cells_learn_a_box_and_no_background_where_its_class_is_ignored():
    grid = cell_boxes([(10, 10)], torch.device("cpu"))
    cells, objects = (
        Guess(torch.zeros(1, 100, 2, requires_grad=True), grid[None]),
        boxes([(LEFT, 0)]),
    )
    owned = one_to_many(cells, grid, objects)[0] == 0
    assert owned.sum() == 7 and ((grid[owned, :2] - torch.tensor([0.2, 0.3])).abs() < 0.2).all()
    losses = dense_losses(cells, grid, objects, boxes([([0.5, 0, 1, 1], 1)]))
    [slopes] = torch.autograd.grad(losses["dense_qfl"], cells.logits)
    assert slopes[0, :, 0].all() and torch.equal(slopes[0, :, 1] == 0, grid[:, 0] > 0.5)
