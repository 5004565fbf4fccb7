"""Targets by name: the built-in ones, those that users stored, and the Python ones that workers have."""

import uuid
from pathlib import Path

import sqlalchemy as sa

from surro.errors import suggestion
from surro.targets.builtin import builtins
from surro.targets.definition import Target
from surro_service.documents import UNFINISHED, Page
from surro_service.errors import Conflict, NotFound
from surro_service.store.database import Database
from surro_service.store.loose_files import LooseFiles
from surro_service.store.schema import jobs, targets
from surro_service.store.workers import python_targets


class Targets:
    def __init__(self, database: Database, loose_files: LooseFiles) -> None:
        self._database = database
        self._loose_files = loose_files

    def get(self, name: str) -> Target:
        with self._database.transaction() as connection:
            return find(connection, name)[0]

    def page(self, limit: int, after: str | None) -> Page[Target]:
        with self._database.transaction() as connection:
            known = python_targets(connection) | {name: source.target for name, source in builtins().items()}
            names = sorted(name for name in {*known, *_stored_names(connection)} if name > (after or ""))
            rows = connection.execute(targets.select().where(targets.c.name.in_(names[:limit]))).all()
        known |= {row.name: Target.model_validate(row.definition) for row in rows}
        items = [known[name] for name in names[:limit] if name in known]
        return Page[Target](items=items, next=names[limit - 1] if len(names) > limit else None)

    def taken_names(self) -> set[str]:
        """The names that a Python target cannot have."""
        with self._database.transaction() as connection:
            return {*builtins(), *_stored_names(connection)}

    def put(self, target: Target, *, replace: bool = False, values: Path | None = None) -> bool:
        """Store a formula, or a table with the file of its values. Returns whether the name is new.

        The same table is stored afresh, since its rows may now stand on other lines of its file.
        """
        with self._database.transaction() as connection:
            if _is_there(connection, target, replace) and values is None:
                return False
        if values is None:
            return self._record(target, replace, None)
        key = f"tables/{target.name}/{uuid.uuid4().hex}.safetensors"
        try:
            self._loose_files.write(key, values)
            return self._record(target, replace, key)
        finally:
            self._loose_files.abandon(key)

    def _record(self, target: Target, replace: bool, values_key: str | None) -> bool:
        with self._database.exclusive() as connection:
            if _is_there(connection, target, replace) and values_key is None:
                return False
            replaced = self._remove(connection, target.name)
            if values_key:
                self._loose_files.adopt(connection, values_key)
            definition = target.model_dump(mode="json")
            connection.execute(targets.insert().values(name=target.name, definition=definition, values_key=values_key))
        self._loose_files.sweep()
        return not replaced

    def delete(self, name: str) -> None:
        with self._database.exclusive() as connection:
            _refuse_read_only(find(connection, name)[0])
            refuse_while_training(connection, name)
            self._remove(connection, name)
        self._loose_files.sweep()

    def _remove(self, connection: sa.Connection, name: str) -> bool:
        row = connection.execute(targets.delete().where(targets.c.name == name).returning(targets.c.values_key)).first()
        if row and row.values_key:
            self._loose_files.release(connection, row.values_key)
        return row is not None


def find(connection: sa.Connection, name: str) -> tuple[Target, str | None]:
    """A target and, for a stored table, the key of its values."""
    if found := _look_up(connection, name):
        return found
    known = [*builtins(), *_stored_names(connection), *python_targets(connection)]
    raise NotFound(f"There is no target named {name[:100]!r}.{suggestion(name, known)}")


def refuse_while_training(connection: sa.Connection, name: str) -> None:
    unfinished = sa.select(jobs.c.id).where(jobs.c.status.in_(UNFINISHED), jobs.c.target == name)
    if job := connection.scalar(unfinished.limit(1)):
        raise Conflict(f"Target {name!r} has unfinished jobs, such as {job}. Wait for them, or cancel them.")


def _look_up(connection: sa.Connection, name: str) -> tuple[Target, str | None] | None:
    if row := connection.execute(targets.select().where(targets.c.name == name)).first():
        return Target.model_validate(row.definition), row.values_key
    target = builtins()[name].target if name in builtins() else python_targets(connection).get(name)
    return (target, None) if target else None


def _stored_names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(targets.c.name)))


def _is_there(connection: sa.Connection, target: Target, replace: bool) -> bool:
    """Whether this very definition is there already. Raises Conflict if another is, and has to stay."""
    found = _look_up(connection, target.name)
    if found is None:
        return False
    if found[0] == target and not replace:
        return True
    _refuse_read_only(found[0])
    if not replace:
        raise Conflict(
            f"A different target named {target.name!r} exists. Choose another name, or replace it: "
            f"PUT /targets/{target.name} for a formula, replace=true for an upload."
        )
    return found[0] == target


def _refuse_read_only(target: Target) -> None:
    if target.kind == "python" or target.name in builtins():
        kind = "a Python" if target.kind == "python" else "a built-in"
        raise Conflict(f"{target.name!r} is {kind} target, which is read-only. Choose another name.")
