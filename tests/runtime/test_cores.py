import pytest

from icfusion import _cores


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu.max": "250000 100000"}, 3),
        ({"slice/cpu.max": "200000 100000", "slice/unit/cpu.max": "max 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_containers_limit_counts(monkeypatch, tmp_path, files, cores):
    for name, text in {"own": "0::/slice/unit", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(_cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(_cores, "_OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(_cores.os, "process_cpu_count", lambda: 16)
    assert _cores.usable_cores() == cores
