"""Reviews over HTTP, and the model file that the server looks for."""

import pytest

from icfusion.events.review_store import ReviewStore
from icfusion.frames import Profile
from icfusion_model.learning.bystanders import lost_alarms
from tests.learning.statue import CAMERAS, deafened, square
from tests.support import HTTP, starter_with, until


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("square")


@pytest.fixture(scope="module")
def place(folder):
    with square(folder, "--workers", 2) as running:
        yield running


def test_wrong_marks_are_refused_with_the_cause(place):
    path = f"/reviews/{place.someone_passes()[0]['id']}"
    person = {"label": "person", "corners": [0.1, 0.1, 0.2, 0.3]}
    for mark, revision, status, cause in [
        (person | {"label": "dog"}, 0, 422, "'dog' is not one of person"),
        (person | {"corners": [10, 10, 20, 30]}, 0, 422, "as fractions"),
        (person | {"verdict": "maybe"}, 0, 422, "verdict"),
        (person, 1, 412, "someone else"),
    ]:
        answer = place.api.put(path, json={"marks": [mark], "revision": revision})
        assert answer.status_code == status and cause in answer.json()["detail"]
    assert place.api.get(path).json()["revision"] == 0
    assert place.api.get("/reviews/7").status_code == 404
    assert place.api.post("/cameras/square/reviews").status_code == 404  # it has no source


def test_a_model_that_would_lose_a_cameras_alarms_is_named(place, folder, detector):
    place.someone_passes()
    old, deaf = detector.model, deafened(detector.model)
    site = folder / "history", {"square": Profile(), "quiet": Profile()}
    assert lost_alarms(*site, old, old) is None
    assert "at square, it finds the objects of only 0" in lost_alarms(*site, old, deaf)


def test_reviewed_frames_outlast_the_pruning_of_their_alarms(place, folder):
    judged, *_ = alarms = place.someone_passes()
    thermal = place.api.get(f"/events/{judged['id']}/frames/ir").content
    review = place.judge(judged)
    limits = "[history]\nkeep_days = 1e-6\nmax_gb = 0.001"
    (folder / "cameras.toml").write_text(CAMERAS.replace("[history]", limits))
    until(lambda: all(place.api.get(f"/events/{a['id']}").status_code == 404 for a in alarms))

    assert place.api.get("/reviews").json() == {"reviews": [review], "total": 1, "next": None}
    assert place.api.get(f"/reviews/{review['id']}/pictures").json()["sizes"]["ir"] == [640, 480]
    assert ReviewStore(folder / "history").find(review["id"])[1].ir == thermal
    (folder / "cameras.toml").write_text(CAMERAS)


def test_a_learned_model_is_swapped_in_with_no_option_for_it(place, folder):
    (folder / "cameras.learned.onnx").write_bytes(starter_with(name="learned"))
    until(lambda: place.api.get("/model").json()["name"] == "learned")


def test_reviews_need_a_key(server):
    for method, path in [
        ("PUT", "reviews/1"),
        ("DELETE", "reviews/1"),
        ("POST", "cameras/a/reviews"),
    ]:
        assert HTTP.request(method, f"{server.url}/{path}").status_code == 403
