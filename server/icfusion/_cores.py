"""How many cores this process may use."""

import math
import os
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Those of our affinity, or fewer under a quota such as `docker run --cpus`."""
    return max(1, min([os.process_cpu_count() or 1, *_quotas()]))


def _quotas() -> list[int]:
    own = Path("".join(_words(_OWN_CGROUP)[-1:]).removeprefix("0::").lstrip("/"))
    limits = [_words(_CGROUPS / group / "cpu.max") for group in (own, *own.parents)]
    version_1 = _CGROUPS / "cpu"
    limits.append(_words(version_1 / "cpu.cfs_quota_us") + _words(version_1 / "cpu.cfs_period_us"))
    return [
        math.ceil(int(limit[0]) / int(limit[1]))
        for limit in limits
        if len(limit) == 2 and limit[0].isdigit()
    ]


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
