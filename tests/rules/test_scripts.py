"""Scripted crossings and empty scenes. benchmarks/alarms.py runs more seeds of them."""

from collections import Counter

import pytest

from tests.rules.scripts import PERFECT, POOR, SCRIPTS, judged, three_in_file
from tests.rules.stage import Played, person, strip


def faults(script, work, seeds):
    runs = (judged(script, work, rate, seed) for rate in (1, 2, 5) for seed in range(seeds))
    return sum(runs, Counter())


# Runners in file can be one step apart, and then look as if they stood still.
@pytest.mark.parametrize("script", [each for each in SCRIPTS if each is not three_in_file])
def test_each_crossing_is_told_exactly_once_and_nothing_else_is(script):
    assert set(faults(script, PERFECT, 8)) <= {"due"}


@pytest.mark.parametrize(("step", "gap"), [(20, 60), (40, 80), (87, 186), (140, 300)])
def test_people_in_file_are_each_told_of_though_they_step_into_each_others_places(step, gap):
    frames = [
        [person(x - behind) for behind in (0, gap, 2 * gap) if 0 < x - behind < 1000]
        for x in range(27, 2000, step)
    ]
    played = Played(frames, zones={"gate": strip(0.44, 0.56)})
    assert [track for kind, track in played.told if kind == "enter"] == [1, 2, 3]


def test_few_alarms_go_wrong_when_a_fifth_of_the_sightings_are_missing_or_faint():
    total = sum((faults(script, POOR, 6) for script in SCRIPTS), Counter())
    assert total["missed"] <= 0.05 * total["due"]
    assert total["doubled"] + total["false"] + total["uncleared"] <= 0.01 * total["due"]
