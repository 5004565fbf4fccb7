"""What the server counts, summed over its processes, for Prometheus."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from surro_service.store.loose_files import STORE_OUTAGES
from surro_service.store.store import Store

_BUCKETS = [float(f"{step}e{power}") for power in range(-5, 1) for step in (2.5, 5, 10)]  # 25 µs to 10 s

_REQUESTS = Counter("surro_requests", "Requests answered.", ["method", "route", "status"], registry=None)
_LATENCY = Histogram(
    "surro_request_duration_seconds",
    "Time to the start of an answer.",
    ["route"],
    buckets=_BUCKETS,
    registry=None,
)
ROWS = Counter("surro_predicted_rows", "Rows answered, in any protocol.", ["model"], registry=None)
OUT_OF_DOMAIN_ROWS = Counter(
    "surro_out_of_domain_rows", "Rows allowed or clipped, and one for each refusal.", ["model"], registry=None
)


@cache
def recorder(method: str, route: str, status: int) -> Callable[[float], None]:
    """Counts a request that took so many seconds."""
    count, observe = _REQUESTS.labels(method, route, status).inc, _LATENCY.labels(route).observe

    def record(seconds: float) -> None:
        count()
        observe(seconds)

    return record


def exposition(store: Store) -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Jobs(store))
    return generate_latest(registry)


@dataclass(frozen=True, eq=False)
class _Jobs:
    store: Store

    def collect(self) -> Iterator[Metric]:
        up = "surro_database_up", "Whether the database answers."
        try:
            jobs, workers = self.store.jobs.counts(), self.store.workers.alive()
        except STORE_OUTAGES:
            yield GaugeMetricFamily(*up, 0)
            return
        yield GaugeMetricFamily(*up, 1)
        yield GaugeMetricFamily("surro_queue_depth", "Jobs waiting for a worker.", jobs["queued"])
        yield GaugeMetricFamily("surro_running_jobs", "Jobs being trained.", jobs["running"])
        yield GaugeMetricFamily("surro_workers", "Live training workers, on all machines.", workers)
