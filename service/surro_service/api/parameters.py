"""What many routes take."""

from typing import Annotated

from fastapi import Depends, Query, Request

from surro.errors import InvalidInput, suggestion
from surro_service.store.store import Store

DEFAULT_LIMIT = 100


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _refuse_unknown_query(request: Request) -> None:
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params.keys() - known:
        raise InvalidInput(f"unknown query parameter {name[:100]!r}.{suggestion(name, known)}")


KNOWN_QUERY = Depends(_refuse_unknown_query)
TheStore = Annotated[Store, Depends(_store)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items in one page.")]
After = Annotated[str | None, Query(description="The `next` of the page before.")]
