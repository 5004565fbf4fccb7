"""`/targets`: what can be trained on."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Response

from surro.errors import InvalidInput
from surro.schema import Name
from surro.targets.definition import Target
from surro_service.api.parameters import DEFAULT_LIMIT, KNOWN_QUERY, After, Limit, TheStore
from surro_service.documents import FormulaTarget, Replacement, TargetPage
from surro_service.store.store import Store

router = APIRouter(prefix="/targets", tags=["targets"], dependencies=[KNOWN_QUERY])

_DRAG = {
    "name": "drag",
    "inputs": [{"name": "v", "low": 0, "high": 50}, {"name": "area", "low": 0.5, "high": 3}],
    "outputs": [{"name": "force", "formula": "0.5 * 1.2 * area * v^2"}],
}


@router.get("", summary="List the targets")
def list_targets(store: TheStore, limit: Limit = DEFAULT_LIMIT, after: After = None) -> TargetPage:
    """By name. `import_failures` has the traceback of each `--targets` file that could not be imported."""
    page = store.targets.page(limit, after)
    return TargetPage(items=page.items, next=page.next, import_failures=store.workers.import_failures())


@router.post("", summary="Register a formula", status_code=201, responses={200: {"model": Target}})
def create_target(
    target: Annotated[FormulaTarget, Body(examples=[_DRAG])], store: TheStore, answer: Response
) -> Target:
    """200 if the same definition is there already, and 409 if another is."""
    return _put(target, target.name, store, answer, replace=False)


@router.get("/{name}", summary="Read a target")
def get_target(name: Annotated[str, Path(examples=["sine_ratio"])], store: TheStore) -> Target:
    return store.targets.get(name)


@router.put("/{name}", summary="Replace a target with a formula", responses={201: {"model": Target}})
def replace_target(
    name: Annotated[Name, Path(examples=["drag"])],
    target: Annotated[Replacement, Body(examples=[_DRAG])],
    store: TheStore,
    answer: Response,
) -> Target:
    """Models, and jobs that were accepted earlier, keep the definition that they had. 201 if the name is new."""
    if target.name not in (None, name):
        raise InvalidInput(f"name: the body says {target.name!r}, but the path says {name!r}")
    return _put(target, name, store, answer, replace=True)


@router.delete("/{name}", summary="Delete a target", status_code=204)
def delete_target(name: Annotated[str, Path(examples=["drag"])], store: TheStore) -> None:
    """Its models stay. 409 while it has unfinished jobs, and for a built-in or Python target."""
    store.targets.delete(name)


def _put(given: FormulaTarget, name: str, store: Store, answer: Response, replace: bool) -> Target:
    target = Target(name=name, description=given.description, inputs=given.inputs, outputs=given.outputs)
    answer.status_code = 201 if store.targets.put(target, replace=replace) else 200
    answer.headers["Location"] = f"/targets/{name}"
    return target
