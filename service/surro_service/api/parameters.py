"""What many routes take."""

from typing import Annotated

from fastapi import Depends, Query, Request

from surro_service.store.store import Store

DEFAULT_LIMIT = 100


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(_store)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items in one page.")]
After = Annotated[str | None, Query(description="The `next` of the page before.")]
