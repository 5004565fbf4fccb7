"""Models: their immutable versions, and which one is current."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from surro.errors import suggestion
from surro.model.card import Card, Metrics
from surro_service.documents import (
    MAX_INTEGER,
    UNFINISHED,
    ModelDetail,
    ModelSummary,
    Page,
    VersionCard,
    VersionInterface,
    VersionSummary,
)
from surro_service.errors import Conflict, NotFound
from surro_service.store.database import Database, increment
from surro_service.store.jobs import end
from surro_service.store.loose_files import LooseFiles
from surro_service.store.schema import counters, jobs, models, versions

# A summary is for the predict key too, so it has no formula and no point, which may be a row of a table.
_PLACES: dict[str, Any] = {"max_abs_error_at": True, "max_rel_error_at": True}
_POINTS = _PLACES | {"outputs": {"__all__": _PLACES}}

_others = versions.alias()
_latest = sa.select(sa.func.max(_others.c.version)).where(_others.c.model == models.c.name).scalar_subquery()
_described = sa.select(
    models.c.name, models.c.current_version, _latest.label("latest_version"), versions.c.summary, versions.c.signature
).join_from(
    models,
    versions,
    (versions.c.model == models.c.name) & (versions.c.version == sa.func.coalesce(models.c.current_version, _latest)),
)


@dataclass(frozen=True)
class Current:
    """A model's current version, as a job that may replace it sees it."""

    version: int
    file_key: str
    submitted_later: bool  # than that job


class Models:
    def __init__(self, database: Database, loose_files: LooseFiles) -> None:
        self._database = database
        self._loose_files = loose_files

    def revision(self) -> int:
        """Grows with every change to which versions exist or are current."""
        with self._database.transaction() as connection:
            return connection.scalar(sa.select(counters.c.value).where(counters.c.name == "models")) or 0

    def names(self) -> list[str]:
        """The models that have a current version."""
        with self._database.transaction() as connection:
            served = sa.select(models.c.name).where(models.c.current_version.is_not(None))
            return sorted(connection.scalars(served))

    def locate(self, name: str, version: int | None = None) -> tuple[int, str]:
        """The number of a version, by default the current one, and the key of its file."""
        with self._database.transaction() as connection:
            row = _version(connection, name, version, versions.c.file_key)
        return row.version, row.file_key

    def current(self, name: str, job: str) -> Current | None:
        theirs, ours = (
            sa.select(jobs.c.number).where(jobs.c.id == id).scalar_subquery() for id in (versions.c.job, job)
        )
        query = sa.select(versions.c.version, versions.c.file_key, (theirs > ours).label("later")).where(
            models.c.name == name, versions.c.model == name, versions.c.version == models.c.current_version
        )
        with self._database.transaction() as connection:
            row = connection.execute(query).first()
        return Current(row.version, row.file_key, bool(row.later)) if row else None

    def card(self, name: str, version: int) -> VersionCard:
        with self._database.transaction() as connection:
            row = _version(connection, name, version, versions.c.card)
        return VersionCard.model_validate({**row.card, "model": name, "version": row.version})

    def interface(self, name: str, version: int) -> VersionInterface:
        with self._database.transaction() as connection:
            row = _version(connection, name, version, versions.c.summary, versions.c.signature)
        errors = {field: row.summary[field] for field in ("tolerance_met", "metrics")}
        classes = row.signature["outputs"][0]["classes"]
        return VersionInterface(model=name, version=row.version, classes=classes, **row.signature, **errors)

    def page(self, limit: int, after: str | None) -> Page[ModelSummary]:
        query = _described.where(models.c.name > (after or "")).order_by(models.c.name).limit(limit + 1)
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        items = [ModelSummary(**_summary(row)) for row in rows[:limit]]
        return Page[ModelSummary](items=items, next=items[-1].name if len(rows) > limit else None)

    def get(self, name: str) -> ModelDetail:
        summaries = sa.select(versions.c.summary).where(versions.c.model == name).order_by(versions.c.version)
        with self._database.transaction() as connection:
            row = connection.execute(_described.where(models.c.name == name)).first()
            if row is None:
                raise _unknown(connection, name)
            return ModelDetail(**_summary(row), versions=list(connection.scalars(summaries)))

    def set_current(self, name: str, version: int) -> None:
        with self._database.exclusive() as connection:
            _version(connection, name, version)
            connection.execute(models.update().where(models.c.name == name).values(current_version=version))
            increment(connection, "models")

    def delete(self, name: str) -> None:
        """Its unfinished jobs are cancelled, or they would bring it back."""
        unfinished = sa.select(jobs.c.id).where(jobs.c.model == name, jobs.c.status.in_(UNFINISHED))
        with self._database.exclusive() as connection:
            training = connection.scalars(unfinished).all()
            if not self._delete_versions(connection, versions.c.model == name) and not training:
                raise _unknown(connection, name)
            for job in training:
                end(connection, job, "cancelled", error="The model was deleted.")
            connection.execute(models.update().where(models.c.name == name).values(current_version=None))
        self._loose_files.sweep()

    def delete_version(self, name: str, version: int) -> None:
        with self._database.exclusive() as connection:
            if _version(connection, name, version, models.c.current_version).current_version == version:
                raise Conflict(
                    f"Version {version} is the current one of {name!r}. Make another current first, "
                    "or delete the whole model."
                )
            self._delete_versions(connection, (versions.c.model == name) & (versions.c.version == version))
        self._loose_files.sweep()

    def _delete_versions(self, connection: sa.Connection, which: sa.ColumnElement[bool]) -> int:
        keys = connection.scalars(versions.delete().where(which).returning(versions.c.file_key)).all()
        for key in keys:
            self._loose_files.release(connection, key)
        increment(connection, "models")
        return len(keys)


def add_version(
    connection: sa.Connection,
    name: str,
    job: str,
    key: str,
    card: Card,
    why_not_promote: Callable[[int | None], str | None],
) -> tuple[int, str | None]:
    """Within an exclusive transaction, number a new version and make it current unless `why_not_promote`, given the
    current version's number, gives a reason. Returns the number and that reason."""
    model = connection.execute(models.select().where(models.c.name == name)).first()
    if model is None:
        model = connection.execute(models.insert().values(name=name, last_number=0).returning(models)).one()
    reason = why_not_promote(model.current_version)
    number: int = model.last_number + 1
    summary = VersionSummary(
        version=number,
        created_at=card.created_at,
        job=job,
        target=card.target.name,
        tolerance_met=card.tolerance_met,
        metrics=Metrics.model_validate(card.metrics.model_dump(exclude=_POINTS)),
        weights=card.architecture.weights,
    )
    signature = card.model_dump(include={"inputs": True, "outputs": {"__all__": {"name", "classes", "scale"}}})
    documents = {
        "summary": summary.model_dump(mode="json"),
        "signature": signature,
        "card": card.model_dump(mode="json"),
    }
    connection.execute(versions.insert().values(model=name, version=number, job=job, file_key=key, **documents))
    connection.execute(
        models.update()
        .where(models.c.name == name)
        .values(last_number=number, current_version=model.current_version if reason else number)
    )
    increment(connection, "models")
    return number, reason


def _summary(row: sa.Row[*tuple[Any, ...]]) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("name", "current_version", "latest_version")},
        **{name: row.summary[name] for name in ("target", "tolerance_met", "metrics", "created_at")},
        **row.signature,
    }


def _version(
    connection: sa.Connection, name: str, version: int | None, *columns: sa.Column[Any]
) -> sa.Row[*tuple[Any, ...]]:
    wanted = models.c.current_version if version is None else min(max(version, 0), MAX_INTEGER)
    query = sa.select(versions.c.version, *columns).join_from(versions, models, versions.c.model == models.c.name)
    if row := connection.execute(query.where(versions.c.model == name, versions.c.version == wanted)).first():
        return row
    newest = sa.select(versions.c.version).where(versions.c.model == name).order_by(versions.c.version.desc())
    numbers = ", ".join(map(str, connection.scalars(newest.limit(10))))
    if not numbers:
        raise _unknown(connection, name)
    if version is None:
        raise NotFound(
            f"Model {name!r} has no current version. Ask for one of its versions ({numbers}), "
            f"or make one current with PUT /models/{name}/current."
        )
    raise NotFound(f"Model {name!r} has no version {version}. Its newest versions are {numbers}.")


def _unknown(connection: sa.Connection, name: str) -> NotFound:
    known = connection.scalars(sa.select(versions.c.model).distinct())
    return NotFound(f"There is no model named {name[:100]!r}.{suggestion(name, known)}")
