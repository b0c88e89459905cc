"""A live camera on which little moves, with a real server."""

import numpy as np

from icfusion.cameras.attention import CHECK_EVERY_S
from tests.streams.rig import swaying, write_clip
from tests.streams.test_live import DOOR, cameras_file, events, state
from tests.support import icfusion, serving


def walks_in_and_stands(sensor):
    frames = list(swaying(sensor, 10, seconds=6))[:31]
    return frames + frames[-1:] * 270


def test_who_stands_still_is_reported_on_while_the_network_rests(tmp_path):
    sources = {
        f"{sensor}_source": write_clip(tmp_path / f"{sensor}.mp4", walks_in_and_stands(sensor), 10)
        for sensor in ("rgb", "ir")
    }
    with serving(*cameras_file(tmp_path, gate=sources | DOOR)) as server:
        seen = events(server, "gate", round(5 * (8 + CHECK_EVERY_S)))
        assert state(server)["occupancy"] == {"door": 1}
    numbers = [int(event.frame_id) for event in seen]
    assert np.diff(numbers).tolist() == [1] * (len(seen) - 1)
    assert not [e for event in seen for e in event.zone_events if e.type == "leave"]

    resting = seen[-round(5 * CHECK_EVERY_S) :]
    # How often it looks is tested on a scripted clock. Here, that depends on the machine's load.
    assert {event.timing_ms["inference"] > 0 for event in resting} == {True, False}
    assert len({frozenset(hit.track_id for hit in event.detections) for event in resting}) == 1
    assert all(event.occupancy == {"door": 1} for event in resting)


def test_a_decoder_that_is_not_here_is_named_with_its_line(clips):
    arguments = cameras_file(clips, gate={"ir_source": "ir.mp4", "decoder": "abacus"})
    said = icfusion("serve", *arguments, succeeds=False).stderr
    assert "cameras.gate.decoder" in said
    assert "line 4" in said
