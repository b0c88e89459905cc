"""Two replicas on a local Ray, bound to loopback and with its usage reports off."""

import sys
from collections import Counter

import numpy as np
import psutil
import pytest

from icfusion_client import AuthenticationError, Client
from tests.support import IR, RGB, ROOT, assert_finds_the_sample, free_port, running, until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    port, home = free_port(), tmp_path_factory.mktemp("home")
    # Without this file Ray asks the clouds' metadata addresses where it is, reports or no reports.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with running(
        [sys.executable, "-m", "tests.server.local_ray", port],
        cwd=ROOT,
        HOME=str(home),
        ICFUSION_API_KEY="s3cret",
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, this keeps Ray to loopback
    ) as driver:
        until(lambda: "Deployed" in driver.log() or driver.poll() is not None, 240)
        assert driver.poll() is None, driver.log()
        driver.url, ours = f"http://127.0.0.1:{port}", psutil.Process(driver.pid)
        yield driver
        children = ours.children(recursive=True)
    for child in psutil.wait_procs(children, 5)[1]:
        child.kill()


def replicas(cluster):
    children = psutil.Process(cluster.pid).children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "ServeReplica:default:icfusion" in "".join(child.cmdline())]


def test_it_needs_the_key_and_listens_on_loopback_only(cluster):
    with pytest.raises(AuthenticationError):
        Client(cluster.url, api_key="wrong").model()
    children = psutil.Process(cluster.pid).children(recursive=True)
    sockets = [each for child in children for each in child.net_connections()]
    listening = Counter(each.laddr.ip for each in sockets if each.status == "LISTEN")
    assert listening and set(listening) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_cameras_state_holds_across_replicas(cluster, pair):
    client, (rgb, ir) = Client(cluster.url, api_key="s3cret"), pair

    def thermal_status(camera, step, ir):
        moved = np.roll(rgb, 30 * step, 1)
        return client.detect(moved, ir, camera=camera, captured_at=step).sensors["ir"].status

    # With state in each replica, about half of these would not know the frame before.
    for camera in "abcdefgh":
        statuses = [thermal_status(camera, step, ir + step // 2) for step in range(3)]
        assert statuses == ["ok", "frozen", "ok"]


@pytest.mark.slow
def test_no_request_is_lost_when_a_replica_is_killed(cluster):
    both = replicas(cluster)
    assert len(both) == 2
    results = Client(cluster.url, api_key="s3cret").map([(RGB, IR)] * 80, concurrency=8, camera="x")
    for number, result in enumerate(results, 1):
        assert_finds_the_sample(result.detections)
        if number == 20:
            both[0].kill()
    assert number == 80
    until(lambda: len(replicas(cluster)) == 2 and both[0] not in replicas(cluster))
