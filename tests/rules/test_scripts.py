"""Scripted crossings and empty scenes. benchmarks/alarms.py runs more seeds of them."""

from collections import Counter

import pytest

from tests.rules.scripts import PERFECT, POOR, SCRIPTS, judged


def faults(script, work, seeds):
    runs = (judged(script, work, rate, seed) for rate in (1, 2, 5) for seed in range(seeds))
    return sum(runs, Counter())


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_crossing_is_told_exactly_once_and_nothing_else_is(script):
    assert set(faults(script, PERFECT, 8)) <= {"due"}


def test_few_alarms_go_wrong_when_a_fifth_of_the_sightings_are_missing_or_faint():
    total = sum((faults(script, POOR, 6) for script in SCRIPTS), Counter())
    assert total["missed"] <= 0.05 * total["due"]
    assert total["doubled"] + total["false"] + total["uncleared"] <= 0.01 * total["due"]
