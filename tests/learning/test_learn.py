"""`icfusion learn`, beside a running server."""

import pytest

from icfusion_model.data.reader import FOR_SCORING, FOR_TRAINING, Reader
from tests.learning.statue import CAMERAS, square
from tests.support import icfusion, starter_with, until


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


def test_it_says_when_frames_are_too_few_and_when_a_model_is_no_better(tmp_path):
    with square(tmp_path) as place:
        place.review(passers=3)
        assert "6 reviewed frames are too few" in learn(tmp_path, succeeds=False).stderr
        place.review(passers=12)
    said = learn(tmp_path, "--epochs", 0.1).stdout  # one step, which changes next to nothing
    assert "false boxes 5 to 5" in said and "The new model is no better" in said
    assert not (tmp_path / "cameras.learned.onnx").exists()

    [data] = tmp_path.glob("history/models/*/data")
    parts = (Reader().read(data, splits).examples for splits in (FOR_TRAINING, FOR_SCORING))
    assert [(len(part), sum(len(e.classes) for e in part)) for part in parts] == [(20, 10), (10, 5)]


def test_a_model_of_the_users_own_needs_its_checkpoint(tmp_path):
    (tmp_path / "cameras.toml").write_text(CAMERAS)
    (tmp_path / "history").mkdir()
    (own := tmp_path / "own.onnx").write_bytes(starter_with(name="own"))
    assert "--start-from" in learn(tmp_path, "--model", own, succeeds=False).stderr
