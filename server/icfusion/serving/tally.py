"""Counts for the metrics. Each process keeps its own, and the main one adds them up."""

from bisect import bisect_left

from icfusion.findings import Findings

BUCKETS = {
    "stage_seconds": (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    "batch_size": (1, 2, 4, 8, 16),
}
SUM = -1
"""In place of a bucket's number."""

Key = tuple[str, tuple[str, ...], int]
"""A metric, the values of its labels, and a histogram's bucket."""


class Tally:
    def __init__(self) -> None:
        self.counts: dict[Key, float] = {}

    def count(self, metric: str, *labels: str, bucket: int = SUM, amount: float = 1) -> None:
        key = metric, labels, bucket
        self.counts[key] = self.counts.get(key, 0) + amount

    def observe(self, metric: str, value: float, *labels: str) -> None:
        self.count(metric, *labels, bucket=bisect_left(BUCKETS[metric], value))
        self.count(metric, *labels, amount=value)

    def count_pair(self, findings: Findings) -> None:
        for stage, milliseconds in findings.timing_ms.items():
            self.observe("stage_seconds", milliseconds / 1000, stage)
        for sensor, status in findings.statuses.items():
            self.count("sensor_frames", sensor, status)

    def hand_over(self) -> dict[Key, float]:
        counts, self.counts = self.counts, {}
        return counts

    async def add(self, counts: dict[Key, float]) -> None:
        for (metric, labels, bucket), amount in counts.items():
            self.count(metric, *labels, bucket=bucket, amount=amount)
