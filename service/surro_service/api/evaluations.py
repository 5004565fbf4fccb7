"""The stored evaluations of Python targets, which only the user deletes."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from surro_service.api.parameters import DEFAULT_LIMIT, KNOWN_QUERY, After, Limit, TheStore
from surro_service.documents import EvaluationCounts, Page

router = APIRouter(tags=["targets"], dependencies=[KNOWN_QUERY])


@router.get("/evaluations", summary="Count the stored evaluations")
def count_evaluations(store: TheStore, limit: Limit = DEFAULT_LIMIT, after: After = None) -> Page[EvaluationCounts]:
    """By target, including those that no worker has any longer."""
    return store.evaluations.page(limit, after)


@router.delete("/targets/{name}/evaluations", summary="Delete a target's stored evaluations", status_code=204)
def delete_evaluations(
    name: Annotated[str, Path(examples=["pendulum"])],
    store: TheStore,
    only_set_aside: Annotated[bool, Query(description="Keep those that are in use.")] = False,
    confirm: Annotated[bool, Query(description="Without it, nothing is deleted.")] = False,
) -> None:
    """For good. 409 while it has unfinished jobs; and without `confirm`, with the count as `evaluations`."""
    store.evaluations.delete(name, only_set_aside=only_set_aside, confirmed=confirm)
