"""`/models`: versions, their cards and their files."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from surro.errors import DamagedModel
from surro.model.card import Sensitivity, Validation
from surro.model.file import load
from surro.model.prediction import Format
from surro_service.api import exporting, table_reader
from surro_service.api.parameters import DEFAULT_LIMIT, KNOWN_QUERY, After, Limit, TheStore
from surro_service.api.route_policy import RoutePolicy
from surro_service.api.uploads import TABLE_POLICY, described_form, reader_answer, receive_table
from surro_service.documents import (
    CurrentVersion,
    ModelDetail,
    ModelSummary,
    Page,
    SamplePoints,
    VersionCard,
    VersionInterface,
)
from surro_service.errors import NotFound
from surro_service.store.store import Store

router = APIRouter(prefix="/models", tags=["models"], dependencies=[KNOWN_QUERY])

ModelName = Annotated[str, Path(examples=["sine_ratio"])]
Version = Annotated[int, Path(examples=[1])]

_FILES = {
    "torchscript": ("pt", "application/octet-stream"),
    "onnx": ("onnx", "application/octet-stream"),
    "c": ("c", "text/x-c"),
}


@router.get("", summary="List the models")
@RoutePolicy(key="predict", refreshes_cache=True)
def list_models(store: TheStore, limit: Limit = DEFAULT_LIMIT, after: After = None) -> Page[ModelSummary]:
    """By name."""
    return store.models.page(limit, after)


@router.get("/{name}", summary="Read a model and its versions")
@RoutePolicy(key="predict", refreshes_cache=True)
def get_model(name: ModelName, store: TheStore) -> ModelDetail:
    return store.models.get(name)


@router.delete("/{name}", summary="Delete a model with all its versions", status_code=204)
@RoutePolicy(refreshes_cache=True)
def delete_model(name: ModelName, store: TheStore) -> None:
    """Its unfinished jobs are cancelled. A later model of the same name goes on from the last version's number."""
    store.models.delete(name)


@router.put("/{name}/current", summary="Choose the current version")
@RoutePolicy(refreshes_cache=True)
def set_current(
    name: ModelName, body: Annotated[CurrentVersion, Body(examples=[{"version": 1}])], store: TheStore
) -> ModelDetail:
    store.models.set_current(name, body.version)
    return store.models.get(name)


@router.get("/{name}/versions/{version}", summary="Read a version's card")
@RoutePolicy(key="predict", refreshes_cache=True)
def get_card(name: ModelName, version: Version, store: TheStore, request: Request) -> VersionCard | VersionInterface:
    """The predict key gets only the inputs, outputs, ranges and errors."""
    return store.models.interface(name, version) if request.state.restricted else store.models.card(name, version)


@router.delete("/{name}/versions/{version}", summary="Delete a version", status_code=204)
@RoutePolicy(refreshes_cache=True)
def delete_version(name: ModelName, version: Version, store: TheStore) -> None:
    """409 for the current one."""
    store.models.delete_version(name, version)


@router.get(
    "/{name}/versions/{version}/file",
    summary="Download a version",
    response_class=Response,
    responses={200: {"content": {media_type: {} for _, media_type in _FILES.values()}}},
)
@RoutePolicy(refreshes_cache=True)
async def get_file(name: ModelName, version: Version, store: TheStore, format: Format = "torchscript") -> Response:
    """Each format has the scaling inside, and takes and gives values in the user's units."""
    content = await run_in_threadpool(_content, store, name, version)
    await run_in_threadpool(load, content)  # a damaged file is reported, and not passed on
    if format != "torchscript":
        content = await exporting.export(content, format, name, version)
    suffix, media_type = _FILES[format]
    headers = {"Content-Disposition": f'attachment; filename="{name}-v{version}.{suffix}"'}
    return Response(content, media_type=media_type, headers=headers)


@router.get("/{name}/versions/{version}/samples", summary="Read a version's test points, for plots")
@RoutePolicy(refreshes_cache=True)
def get_samples(name: ModelName, version: Version, store: TheStore) -> SamplePoints:
    model = load(_content(store, name, version))
    return SamplePoints(
        input_names=model.card.target.input_names,
        output_names=model.card.target.output_names,
        classes=model.card.classes,
        inputs=model.samples.x.tolist(),
        actual=model.samples.y.tolist(),
        predicted=model.samples.predicted.tolist(),
    )


@router.get("/{name}/versions/{version}/sensitivity", summary="Read which inputs matter")
@RoutePolicy(refreshes_cache=True)
def get_sensitivity(name: ModelName, version: Version, store: TheStore) -> Sensitivity:
    """Sobol indices: each input's share of each output's variance, alone and with its interactions."""
    if sensitivity := store.models.card(name, version).sensitivity:
        return sensitivity
    raise NotFound(f"Version {version} of {name!r} has no sensitivities.")


@router.post(
    "/{name}/versions/{version}/validate",
    summary="Measure a version on a new table",
    openapi_extra=described_form("file"),
)
@TABLE_POLICY
async def validate(name: ModelName, version: Version, store: TheStore, request: Request) -> Validation:
    """Nothing is stored. Columns are found by name, unless `inputs` and `outputs` list them in the model's order."""
    with store.scratch() as folder:
        await receive_table(request, folder)
        content = await run_in_threadpool(_content, store, name, version)
        await run_in_threadpool(load, content)  # so that a damaged model is not taken for a damaged table
        await run_in_threadpool((folder / table_reader.MODEL).write_bytes, content)
        return Validation.model_validate_json(await reader_answer(request, "validate", folder))


def _content(store: Store, name: str, version: int) -> bytes:
    try:
        return store.files.read(store.models.locate(name, version)[1])
    except FileNotFoundError:
        store.models.locate(name, version)  # a 404, if it has just been deleted
        raise DamagedModel(f"The file of version {version} of {name!r} is missing from the file store.") from None
