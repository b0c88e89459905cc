"""Which of NVIDIA's drivers run which CUDA."""

_LEAST_DRIVER = {12: 525, 13: 580}


def newest_cuda(driver: int) -> int:
    """The major version of CUDA that a driver of this major version runs, or 0."""
    return max((cuda for cuda, least in _LEAST_DRIVER.items() if driver >= least), default=0)


def driver_remedy(needed_cuda: int, offered_cuda: int) -> str:
    upgrade = f"Upgrade the driver to {_LEAST_DRIVER[needed_cuda]} or later"
    if offered_cuda not in _LEAST_DRIVER:
        return upgrade
    return f"{upgrade}, or install icfusion's `gpu-cu{offered_cuda}` extra in place of `gpu`"
