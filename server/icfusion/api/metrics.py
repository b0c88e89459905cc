"""Prometheus metrics. No label takes its value from a client."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from icfusion.results import Result
from icfusion.streams import Site

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self, site: Site) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_LiveCameras(site))
        self.ready = Gauge("icfusion_ready", "Whether the engines work.", registry=registry)
        self.queue = Gauge("icfusion_queue", "Requests being worked on.", registry=registry)
        self.requests = Counter(
            "icfusion_requests", "Answered requests.", ["route", "status"], registry=registry
        )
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


class _LiveCameras(Collector):
    """Reads the same states as `GET /cameras`."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        states = [camera.state() for camera in self._site.cameras.values()]
        for kind, field, meaning in (
            (CounterMetricFamily, "pairs", "Pairs detected on."),
            (GaugeMetricFamily, "delay_ms", "From the last pair's arrival to its event."),
            (GaugeMetricFamily, "skew_ms", "Thermal's time less RGB's, in the last pair."),
        ):
            family = kind(f"icfusion_camera_{field}", meaning, labels=["camera"])
            for state in states:
                if (value := getattr(state, field)) is not None:
                    family.add_metric([state.name], value)
            yield family
        for kind, field, meaning in (
            (GaugeMetricFamily, "connected", "Whether the source is open."),
            (CounterMetricFamily, "frames", "Frames that came."),
            (CounterMetricFamily, "dropped", "Frames passed over for newer ones."),
            (CounterMetricFamily, "reconnects", "Times that the source came back."),
        ):
            family = kind(f"icfusion_source_{field}", meaning, labels=["camera", "sensor"])
            for state in states:
                for sensor, source in state.sources.items():
                    family.add_metric([state.name, sensor], getattr(source, field))
            yield family
        if broker := self._site.broker:
            yield GaugeMetricFamily("icfusion_mqtt_connected", "To the broker.", broker.connected)
            yield CounterMetricFamily("icfusion_mqtt_dropped", "Unsent messages.", broker.dropped)
