"""Which format a request to `/predict` is in."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from surro.errors import InvalidInput
from surro_service.api.json_call import read_json
from surro_service.api.npy_call import read_npy, read_query
from surro_service.api.predictor import Parser, Predictor
from surro_service.prediction import NPY

_BINARY = (NPY.encode(), b"application/octet-stream")


def parser(content_type: bytes, query: bytes) -> Parser:
    if content_type.partition(b";")[0].strip().lower() in _BINARY:
        return partial(read_npy, read_query(query))
    if query:
        raise InvalidInput(f"a JSON request has all its fields in the body; the query is for Content-Type {NPY}")
    return read_json


async def respond(predictor: Predictor, request: Request) -> Response:
    content_type = dict(request.scope["headers"]).get(b"content-type", b"")
    return await predictor.respond(request, parser(content_type, request.scope["query_string"]))
