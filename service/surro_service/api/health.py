"""Routes for those who run the service."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import PlainTextResponse

from surro.schema import Document
from surro_service.api import metrics
from surro_service.api.parameters import TheStore
from surro_service.api.route_policy import RoutePolicy
from surro_service.errors import Unavailable

PROBE_POLICY = RoutePolicy(key="none", log="probe")

router = APIRouter(tags=["operations"])


class Health(Document):
    status: str = "ok"


class Readiness(Health):
    workers: int
    """Live training workers, on all machines. Predictions need none."""


def _live_workers(request: Request, store: TheStore) -> int:
    if request.app.state.scanning.exists():
        raise Unavailable("the service is still reading its --targets files; try again shortly")
    return store.workers.alive()


READY = Depends(_live_workers)


@router.get("/health")
@PROBE_POLICY
async def health() -> Health:
    """Answers while the process lives."""
    return Health()


@router.get("/ready")
@PROBE_POLICY
async def ready(workers: Annotated[int, READY]) -> Readiness:
    """Answers 200 when the database is reachable and the `--targets` files have been read; otherwise 503."""
    return Readiness(workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
@RoutePolicy(log="failures")
def read_metrics(store: TheStore) -> Response:
    """Counts for Prometheus, summed over this server's processes."""
    return Response(metrics.exposition(store), media_type=CONTENT_TYPE_PLAIN_0_0_4)
