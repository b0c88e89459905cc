import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.sources.inputs import Clock
from icfusion.sources.pairing import Pairing


def played(times, pairing, every=1):
    """Each frame is its own time. A pair is asked for after `every` frames."""
    arrivals = sorted((time, sensor) for sensor, each in times.items() for time in each)
    for number, (time, sensor) in enumerate(arrivals):
        pairing.add(sensor, time, time)
        if number % every == 0 and (pair := pairing.take()):
            yield time, pair


@given(
    st.sampled_from([(30, 10), (10, 30), (25, 25), (30, 9), (15, 60)]),
    st.floats(0, 0.1),
    st.integers(1, 40),
)
def test_pairs_are_nearest_in_time_fresh_and_never_repeat(rates, phase, every):
    times = {"rgb": np.arange(0, 10, 1 / rates[0]), "ir": np.arange(phase, 10, 1 / rates[1])}
    pairs = [each for each in played(times, Pairing(times, 0.1), every) if each[0] > 1]
    assert len(pairs) >= 0.8 * 9 * min(*rates, sum(rates) / every) / 2
    for now, pair in pairs:
        assert pair.skew == pair.frames["ir"] - pair.frames["rgb"]
        assert abs(pair.skew) <= 0.5 / max(rates) + 1e-9
        assert now - pair.time <= 1 / min(rates) + 1 / max(rates) + 1e-9
    for sensor in times:
        assert (np.diff([pair.frames[sensor] for _, pair in pairs]) > 0).all()


@pytest.mark.parametrize(("lost", "other"), [("rgb", "ir"), ("ir", "rgb")])
def test_one_stream_carries_on_while_the_other_is_down(lost, other):
    times = {"rgb": np.arange(0, 9, 1 / 30), "ir": np.arange(0.01, 9, 1 / 10)}
    times[lost] = times[lost][(times[lost] < 3) | (times[lost] > 6)]
    pairs = list(played(times, Pairing(times, 0.1)))
    assert {tuple(pair.frames) for now, pair in pairs if 3.1 < now < 6} == {(other,)}
    assert {len(pair.frames) for now, pair in pairs if now < 3 or now > 6.3} == {2}
    assert np.diff([now for now, _ in pairs]).max() < 0.7


def test_a_known_delay_is_taken_out_and_a_large_skew_is_not_paired():
    times = {"rgb": np.arange(0, 5, 1 / 30), "ir": np.arange(0.3, 5, 1 / 10)}
    pairs = [pair.frames for _, pair in played(times, Pairing(times, 0.1, 0.3))]
    assert [each["ir"] - each["rgb"] for each in pairs[2:]] == pytest.approx([0.3] * len(pairs[2:]))

    times = {"rgb": np.arange(0, 20, 1.0), "ir": np.arange(0.4, 20, 1.0)}
    pairs = [pair for _, pair in played(times, Pairing(times, 0.1))]
    assert len(pairs) >= 15 and {pair.skew for pair in pairs} == {None}


@given(st.floats(-1e6, 1e6), st.sampled_from([1, 0.999, 1.001]), st.integers(0, 99))
def test_the_clock_sheds_jitter_and_follows_drift_and_restarts(offset, speed, seed):
    clock, true = Clock(), np.arange(0, 40, 1 / 30)
    sent = offset + speed * true - 1000 * (true > 20)
    arrivals = np.maximum.accumulate(
        true + np.random.default_rng(seed).exponential(0.02, len(true))
    )
    found = np.array([clock.time_of(*each) for each in zip(sent, arrivals, strict=True)])
    assert np.abs(found - true)[true % 20 > 3].max() < 0.01


def test_a_stream_that_b_frames_hold_back_is_still_paired():
    arrivals = [(time, "rgb", time) for time in np.arange(0, 10, 1 / 30)]
    arrivals += [((n // 4 * 4 + 5) / 9, "ir", n / 9) for n in range(88)]
    pairing, pairs = Pairing(("rgb", "ir"), 0.1), []
    for _, sensor, time in sorted(arrivals):
        pairing.add(sensor, time, time)
        pairs += filter(None, [pairing.take()])
    assert len(pairs) > 80 and all(abs(pair.skew) < 0.017 for pair in pairs)
