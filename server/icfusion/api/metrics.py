"""Prometheus metrics. No label takes its value from a client."""

from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from icfusion.results import Result

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.queue = Gauge("icfusion_queue", "Requests being worked on.", registry=registry)
        self._stages = Histogram(
            "icfusion_stage_seconds",
            "Time in each stage.",
            ["stage"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._batches = Histogram(
            "icfusion_batch_size", "Pairs in a pass.", buckets=(1, 2, 4, 8, 16), registry=registry
        )
        self._sensors = Counter(
            "icfusion_sensor_frames", "Answered frames.", ["sensor", "status"], registry=registry
        )

    def count(self, batch: Sequence[Result]) -> None:
        self._batches.observe(len(batch))
        for result in batch:
            for stage, milliseconds in result.timing_ms.items():
                self._stages.labels(stage).observe(milliseconds / 1000)
            for sensor, state in result.sensors.items():
                self._sensors.labels(sensor, state.status).inc()
