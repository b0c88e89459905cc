"""Prometheus metrics. No label takes its value from a client."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from icfusion.serving.site_report import SiteReport
from icfusion.serving.tally import BUCKETS, SUM, Tally

_Described = tuple[str, str, list[str]]
"""A name, its meaning, and the names of its labels."""

_COUNTERS: tuple[_Described, ...] = (
    ("requests", "Answered requests.", ["route", "status"]),
    ("sensor_frames", "Answered frames.", ["sensor", "status"]),
    ("worker_restarts", "Worker processes that were replaced.", []),
)
_HISTOGRAMS: tuple[_Described, ...] = (
    ("stage_seconds", "Time in each stage.", ["stage"]),
    ("batch_size", "Views in a pass.", []),
)
_OF_CAMERAS = (
    (CounterMetricFamily, "pairs", "pairs", 1, "Pairs detected on."),
    (GaugeMetricFamily, "delay_seconds", "delay_ms", 1000, "From a pair's arrival to its event."),
    (GaugeMetricFamily, "skew_seconds", "skew_ms", 1000, "Thermal's time less RGB's."),
)
_OF_SOURCES = (
    (GaugeMetricFamily, "connected", "Whether the source is open."),
    (CounterMetricFamily, "frames", "Frames that came."),
    (CounterMetricFamily, "dropped", "Frames passed over for newer ones."),
    (CounterMetricFamily, "reconnects", "Times that the source came back."),
)


@dataclass(frozen=True)
class Metrics(Collector):
    """Those of one moment."""

    ready: bool
    queue: int
    tally: Tally
    site: SiteReport

    def collect(self) -> Iterator[Metric]:
        yield from ProcessCollector(registry=None).collect()
        yield GaugeMetricFamily("icfusion_ready", "Whether the engines work.", self.ready)
        yield GaugeMetricFamily("icfusion_queue", "Requests being worked on.", self.queue)
        yield from self._tallied()
        yield from self._of_cameras()
        yield from self._of_outlets()

    def _sums(self, name: str) -> dict[tuple[str, ...], float]:
        counts = self.tally.counts.items()
        return {labels: n for (of, labels, bucket), n in counts if (of, bucket) == (name, SUM)}

    def _tallied(self) -> Iterator[Metric]:
        for name, meaning, label_names in _COUNTERS:
            counter = CounterMetricFamily(f"icfusion_{name}", meaning, labels=label_names)
            for labels, total in self._sums(name).items():
                counter.add_metric(labels, total)
            yield counter
        for name, meaning, label_names in _HISTOGRAMS:
            histogram = HistogramMetricFamily(f"icfusion_{name}", meaning, labels=label_names)
            bounds = [*map(floatToGoString, BUCKETS[name]), "+Inf"]
            for labels, total in self._sums(name).items():
                counts = (self.tally.counts.get((name, labels, n), 0) for n in range(len(bounds)))
                histogram.add_metric(labels, [*zip(bounds, accumulate(counts), strict=True)], total)
            yield histogram

    def _of_cameras(self) -> Iterator[Metric]:
        for kind, name, field, divisor, meaning in _OF_CAMERAS:
            family = kind(f"icfusion_camera_{name}", meaning, labels=["camera"])
            for camera in self.site.cameras:
                if (value := getattr(camera, field)) is not None:
                    family.add_metric([camera.name], value / divisor)
            yield family
        for kind, field, meaning in _OF_SOURCES:
            family = kind(f"icfusion_source_{field}", meaning, labels=["camera", "sensor"])
            for camera in self.site.cameras:
                for sensor, source in camera.sources.items():
                    family.add_metric([camera.name, sensor], getattr(source, field))
            yield family

    def _of_outlets(self) -> Iterator[Metric]:
        gauge, counter = GaugeMetricFamily, CounterMetricFamily
        yield gauge(
            "icfusion_cameras_file_ok",
            "Whether its newest content is in use.",
            not self.site.reload_error,
        )
        if mqtt := self.site.mqtt:
            yield gauge(
                "icfusion_mqtt_connected", "Whether the broker is connected.", mqtt.connected
            )
            yield counter("icfusion_mqtt_dropped", "Messages that were not sent.", mqtt.dropped)
        if history := self.site.history:
            yield gauge("icfusion_history_ok", "Whether alarms are stored.", not history.error)
            yield gauge("icfusion_history_waiting", "Alarms in memory only.", history.waiting)
            yield counter("icfusion_history_lost", "Alarms that were not stored.", history.lost)
        for field, meaning in (("delivered", "Alarms taken."), ("failures", "Failed attempts.")):
            family = counter(f"icfusion_webhook_{field}", meaning, labels=["webhook"])
            for number, webhook in enumerate(self.site.webhooks, 1):
                family.add_metric([str(number)], getattr(webhook, field))
            yield family
