"""`/train` and `/jobs`: asking for a model, and following the work."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Body, Depends, FastAPI, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from surro.targets.definition import Target
from surro.training import feasibility
from surro_service.api.parameters import DEFAULT_LIMIT, KNOWN_QUERY, Limit, TheStore
from surro_service.api.predictor import predictor_of
from surro_service.api.route_policy import RoutePolicy
from surro_service.documents import MAX_INTEGER, History, Job, Page, Status, TrainRequest
from surro_service.errors import Busy, NotFound, Unavailable
from surro_service.store.database import OUTAGES
from surro_service.store.store import Store

MAX_WAIT_SECONDS = 3600
EVENT_SECONDS = 0.2
QUIET_SECONDS = 15  # after which a stream sends a comment, so that proxies keep it open
EVENTS_AT_ONCE = 2000

log = logging.getLogger(__name__)

Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the job to end.")]
Step = Annotated[int, Query(ge=-1, le=MAX_INTEGER, description="Give only the points after this step.")]


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """What submitting needs is imported after the first predictions, and before the workers are ready."""
    app.state.event_streams = 0
    loop = asyncio.get_running_loop()
    later = loop.call_later(1, loop.run_in_executor, None, lambda: app.state.store.queue.client)
    yield
    later.cancel()


router = APIRouter(tags=["jobs"], dependencies=[KNOWN_QUERY], lifespan=_lifespan)


@router.post("/train", summary="Train a model", status_code=202, responses={200: {"model": Job}})
@RoutePolicy(refreshes_cache=True)
async def train(
    body: Annotated[TrainRequest, Body(examples=[{"target": "sine_ratio"}])],
    store: TheStore,
    request: Request,
    answer: Response,
    wait: Wait = 0,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=256)] = None,
) -> Job:
    """202 once the job is stored; with `wait`, 200 if it ends in that time. The same `Idempotency-Key` gives the same
    job, or 409 with another body. 429 when the queue is full."""

    def check(target: Target) -> None:
        feasibility.check(target, body.settings())

    scanning = request.app.state.scanning.exists()
    try:
        job = await run_in_threadpool(store.jobs.submit, body, idempotency_key, check)
    except NotFound:
        if scanning:
            raise Unavailable("The service is still reading its --targets files. Wait for GET /ready.") from None
        raise
    log.info("A job was accepted", extra={"job_id": job.id, "target": job.target})
    with suppress(*OUTAGES):  # the job is stored, and the caller must learn that
        job = await _waited(job, wait, store, request)
    answer.status_code = 200 if wait and job.ended else 202
    answer.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("/jobs", summary="List the jobs")
@RoutePolicy(refreshes_cache=True)
def list_jobs(
    store: TheStore,
    status: Status | None = None,
    model: str | None = None,
    limit: Limit = DEFAULT_LIMIT,
    after: Annotated[int | None, Query(ge=0, lt=2**63, description="The `next` of the page before.")] = None,
) -> Page[Job]:
    """Newest first."""
    return store.jobs.page(limit, after, status, model)


@router.get("/jobs/{id}", summary="Read a job")
@RoutePolicy(refreshes_cache=True)
async def get_job(id: str, store: TheStore, request: Request, wait: Wait = 0) -> Job:
    return await _waited(await run_in_threadpool(store.jobs.get, id), wait, store, request)


@router.get("/jobs/{id}/history", summary="Read a job's losses so far", response_model=History)
@RoutePolicy(refreshes_cache=True)
def get_history(
    id: str,
    store: TheStore,
    after: Step = -1,
    limit: Annotated[int | None, Query(ge=2, le=MAX_INTEGER, description="Thin evenly to this many points.")] = None,
) -> Response:
    return Response(
        orjson.dumps({"points": store.jobs.history(id, after, thin_to=limit)}), media_type="application/json"
    )


async def _counted_stream(request: Request) -> AsyncIterator[None]:
    state = request.app.state
    if state.event_streams >= state.settings.max_event_streams:
        raise Busy(f"{state.event_streams} event streams are open, which is the limit. Poll the history instead.")
    state.event_streams += 1
    try:
        yield
    finally:
        state.event_streams -= 1


@router.get(
    "/jobs/{id}/events",
    summary="Follow a job as server-sent events",
    dependencies=[Depends(_counted_stream)],
    response_class=Response,  # with EventSourceResponse here, FastAPI would take the route for a generator
    responses={200: {"content": {EventSourceResponse.media_type: {}}}},
)
@RoutePolicy(refreshes_cache=True)
async def get_events(
    id: str,
    store: TheStore,
    request: Request,
    after: Step = -1,
    last_event_id: Annotated[int | None, Header(ge=-1, le=MAX_INTEGER)] = None,
) -> EventSourceResponse:
    """Each point of the history is a message whose id is its step. Each change of status is a `job` event that holds
    the job, and the stream ends with the last of those."""
    await run_in_threadpool(store.jobs.get, id)
    events = _events(id, after if last_event_id is None else last_event_id, store, request)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(events, headers=headers)


@router.post("/jobs/{id}/cancel", summary="Cancel a job")
@RoutePolicy(refreshes_cache=True)
def cancel_job(id: str, store: TheStore) -> Job:
    """No version is published. 409 once the job has ended."""
    job = store.jobs.cancel(id)
    log.info("A job was cancelled", extra={"job_id": id})
    return job


async def _waited(job: Job, seconds: float, store: Store, request: Request) -> Job:
    began = time.monotonic()
    while not job.ended and (waited := time.monotonic() - began) < seconds and await _wanted(request):
        await asyncio.sleep(min(0.02 + waited / 50, 0.1, seconds - waited))
        job = await run_in_threadpool(store.jobs.get, job.id)
    return job


async def _events(id: str, step: int, store: Store, request: Request) -> AsyncIterator[bytes]:
    """Points go out in batches. A route that yields its events has FastAPI send each alone, which takes some 30 times
    as long for a history of many steps, on the event loop that predictions need."""
    status, spoke = None, time.monotonic()
    with suppress(*OUTAGES):  # the stream ends, and the client resumes it
        while await _wanted(request):
            job = await run_in_threadpool(store.jobs.get, id)  # first, so that an ended job's history is whole
            while points := await run_in_threadpool(store.jobs.history, id, step, first=EVENTS_AT_ONCE):
                yield b"".join(
                    format_sse_event(id=str(point["step"]), data_str=orjson.dumps(point).decode()) for point in points
                )
                step = points[-1]["step"]
                if len(points) < EVENTS_AT_ONCE:
                    break
            if job.status != status:
                status = job.status
                await predictor_of(request).cache.refresh()  # the job may name a new version
                yield format_sse_event(event="job", data_str=job.model_dump_json())
            if job.ended:
                return
            if time.monotonic() - spoke > QUIET_SECONDS:
                spoke = time.monotonic()
                yield KEEPALIVE_COMMENT
            await asyncio.sleep(EVENT_SECONDS)


async def _wanted(request: Request) -> bool:
    return not request.app.state.closing.is_set() and not await request.is_disconnected()
