"""The path from a request's bytes to its answer's, which every inference protocol takes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar, TypeVarTuple

from starlette.requests import Request
from starlette.responses import Response

from surro.arrays import Array
from surro.errors import OutOfDomain
from surro.model.prediction import Prediction
from surro_service.api.bodies import SMALL_BYTES, BodyBuffers
from surro_service.api.cache import ModelCache
from surro_service.api.route_policy import RoutePolicy
from surro_service.api.served import Served
from surro_service.prediction import MAX_BYTES, PredictOptions

Body = bytes | bytearray
Reply = tuple[bytes, dict[str, str]]  # a body and its headers

# The policy of `/predict`. It is here because that route is served before its module, and FastAPI, are imported.
PREDICT_POLICY = RoutePolicy(key="predict", max_body_bytes=MAX_BYTES, streams_body=True, log="failures")

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


class Call(Protocol):
    """A request in one protocol's terms. Its rows can be read only once its model is known."""

    @property
    def options(self) -> PredictOptions: ...

    def rows(self, served: Served) -> Array: ...

    def reply(self, served: Served, prediction: Prediction) -> Reply: ...


Parser = Callable[[Body], Call]


class Predictor:
    def __init__(self, cache: ModelCache) -> None:
        self.cache = cache
        self._buffers = BodyBuffers()
        self._threads = ThreadPoolExecutor(4, "predict")

    async def respond(self, request: Request, parse: Parser) -> Response:
        """Small steps run on the event loop, where they cost no hop, and large ones in a thread."""
        async with self._buffers.body(request) as body:
            small = len(body) <= SMALL_BYTES
            call = await self._run(small, parse, body)
            served = await self.cache.get(call.options.model, call.options.version)
            x = await self._run(small, call.rows, served)
            content, headers = await self.predict(served, x, call.options, partial(call.reply, served))
        return Response(content, headers=headers)

    async def predict(
        self, served: Served, x: Array, options: PredictOptions, write: Callable[[Prediction], _Result]
    ) -> _Result:
        try:
            return await self._run(served.is_quick(len(x), options), lambda: write(served.predict(x, options)))
        except OutOfDomain:
            served.outside.inc()
            raise

    def answer_now(self, call: Call) -> Reply | None:
        """The same steps with no waiting, or None if the model must be loaded or the work is long."""
        options = call.options
        if served := self.cache.loaded(options.model, options.version):
            x = call.rows(served)
            if served.is_quick(len(x), options):
                return call.reply(served, served.predict(x, options))
        return None

    async def _run(self, quick: bool, step: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        if quick:
            return step(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._threads, step, *arguments)


def predictor_of(request: Request) -> Predictor:
    predictor: Predictor = request.app.state.predictor
    return predictor
