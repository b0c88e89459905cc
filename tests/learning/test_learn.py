"""`icfusion learn`, beside a running server."""

import pytest

from tests.learning.statue import CAMERAS, review_the_sample, square
from tests.support import icfusion, until


def learn(folder, *arguments, **expected):
    return icfusion("learn", folder / "cameras.toml", "--device", "cpu", *arguments, **expected)


def zones_of(alarms):
    return sorted(alarm["zone"] for alarm in alarms)


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_statues_alarm_goes_the_people_stay_and_nothing_restarts(tmp_path):
    with square(tmp_path) as place:
        place.review(passers=18)
        assert zones_of(place.someone_passes()) == ["path", "plinth"]
        said = learn(tmp_path).stdout
        print(said)
        assert "The new model is better" in said
        until(lambda: place.api.get("/model").json()["name"].startswith("learned-"))
        assert [zones_of(place.someone_passes()) for _ in range(10)] == [["path"]] * 10

        # All that is left has been learnt from, or is too little to judge a second round by.
        assert "too few" in learn(tmp_path, succeeds=False).stderr


@pytest.mark.slow
def test_a_model_that_is_no_better_is_not_served(tmp_path):
    with square(tmp_path) as place:
        place.review(passers=15)
    said = learn(tmp_path, "--epochs", 0.1).stdout  # one step, which changes next to nothing
    assert "false boxes 5 to 5" in said and "The new model is no better" in said
    assert not (tmp_path / "cameras.learned.onnx").exists()


def test_it_says_when_the_frames_are_too_few(tmp_path):
    (tmp_path / "cameras.toml").write_text(CAMERAS)
    (history := tmp_path / "history").mkdir()
    review_the_sample(history, times=6)
    said = learn(tmp_path, succeeds=False).stderr
    assert "6 reviewed frames are too few: 4 are left to learn from, and 10 are needed" in said
    assert not (history / "models").exists()
