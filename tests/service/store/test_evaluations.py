import errno
from contextlib import closing, contextmanager

import numpy as np
import pytest

import surro
from surro.targets.evaluations import Evaluations
from surro.targets.python import declaration_of
from surro_service.errors import Conflict, NotFound
from surro_service.store import outbox
from surro_service.store.schema import evaluations
from surro_service.store.store import Store
from tests.service.store.examples import submit


def of_job(store, job, fingerprint="code", key=None, name="f"):
    declaration = declaration_of(surro.target({"x": (0, 1)}, name=name)(abs))
    target = declaration.target.model_copy(update={"fingerprint": fingerprint})
    return store.evaluations.of_job(declaration.model_copy(update={"target": target, "first_format_key": key}), job)


def some(count):
    return Evaluations(np.ones((count, 1)), np.ones((count, 1)), np.ones(count), [""] * count)


def sizes(stored):
    return [(series.id, len(series.evaluations)) for series in stored.series]


def counts(store):
    return [(each.target, each.in_use, each.set_aside) for each in store.evaluations.page(10, None).items]


@contextmanager
def refusing(store):
    with store.database.transaction() as connection:
        connection.exec_driver_sql("ALTER TABLE evaluations RENAME TO elsewhere")
    yield
    with store.database.transaction() as connection:
        connection.exec_driver_sql("ALTER TABLE elsewhere RENAME TO evaluations")


def test_a_resumed_job_knows_the_series_before_its_own(store):
    of_job(store, "1").write("a", some(3), 3)
    second = of_job(store, "2")
    second.write(None, None, 6)
    assert (second.read().before, second.read().own) == ("a", None)
    second.write("b", some(2), 1)
    stored = second.read()
    assert (stored.before, stored.own, stored.own_calls, stored.all_calls) == ("a", "b", 7, 10)
    assert sizes(stored) == [("b", 2), ("a", 3)]
    of_job(store, "3").write("a", None, 0)
    assert sizes(of_job(store, "4").read()) == [("a", 3), ("b", 2)]
    assert not of_job(store, "4", "other code").read().series


def test_nothing_is_pruned_past_64_mib(store):
    for job in "123":
        of_job(store, job).write("a", some(900_000), 0)
    assert sizes(of_job(store, "4").read()) == [("a", 2_700_000)]
    assert store.evaluations.page(10, None).items[0].bytes > 64 << 20


def test_a_damaged_row_costs_only_itself(store):
    of_job(store, "1").write("a", some(3), 3)
    with store.database.transaction() as connection:
        connection.execute(evaluations.update().values(data=some(3).to_bytes()[:-9]))
    of_job(store, "1").write("a", some(2), 2)
    assert sizes(of_job(store, "2").read()) == [("a", 2)]


def test_what_the_database_refuses_outlives_the_process(store, empty_settings):
    with refusing(store):
        of_job(store, "1").write("a", None, 5)
        of_job(store, "1").write("a", some(5), 0)
    with closing(Store(empty_settings)) as another:
        stored = of_job(another, "1").read()
    assert (sizes(stored), stored.own_calls) == ([("a", 5)], 5)
    assert not list((empty_settings.data_dir / outbox.FOLDER).iterdir())


def test_what_a_full_disk_refuses_too_waits_in_memory(store, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(outbox, "replacing", full)
    with refusing(store):
        of_job(store, "1").write("a", some(5), 5)
    assert sizes(of_job(store, "2").read()) == [("a", 5)]


def test_deleting_needs_a_confirmation_and_no_unfinished_job(store):
    name = "sine_ratio"
    of_job(store, "1", name=name).write("a", some(3), 3)
    of_job(store, "2", "edited", name=name).write("b", some(2), 2)
    with pytest.raises(Conflict, match="delete 5 evaluations"):
        store.evaluations.delete(name, only_set_aside=False, confirmed=False)
    job = submit(store, name)
    with pytest.raises(Conflict, match=job.id):
        store.evaluations.delete(name, only_set_aside=False, confirmed=True)
    store.jobs.cancel(job.id)
    assert counts(store) == [(name, 2, 3)]
    store.evaluations.delete(name, only_set_aside=True, confirmed=True)
    assert counts(store) == [(name, 2, 0)]
    store.evaluations.delete(name, only_set_aside=False, confirmed=True)
    with pytest.raises(NotFound):
        store.evaluations.delete(name, only_set_aside=False, confirmed=True)


def test_rows_of_the_first_format_are_migrated(store, empty_settings):
    rows = [("1", "older", some(4).to_bytes()), ("2", "last", None), ("3", "last", some(7).to_bytes())]
    with store.database.transaction() as connection:
        for id, key, data in rows:
            connection.execute(
                evaluations.insert().values(id=id, target="f", fingerprint=key, job="", calls=0, data=data)
            )
        for column in ("series", "points"):
            connection.exec_driver_sql(f"ALTER TABLE evaluations DROP COLUMN {column}")
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    with closing(Store(empty_settings)) as upgraded:
        assert counts(upgraded) == [("f", 7, 4)]
        [unknown] = of_job(upgraded, "new", key="of an edited file").read().series
        assert (unknown.id, unknown.vouched) == ("last", False)
        [known] = of_job(upgraded, "new", key="older").read().series
        assert (known.id, known.vouched) == ("older", True)
