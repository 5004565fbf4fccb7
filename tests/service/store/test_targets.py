import pytest

from surro_service.errors import Conflict, NotFound
from surro_service.store.targets import find
from surro_service.store.workers import ScannedTargets
from tests.service.store.examples import begin, exists, publish, table


def put(store, folder, content, **options):
    (folder / "values").write_bytes(content)
    created = store.targets.put(table(fingerprint=content.decode()), values=folder / "values", **options)
    with store.database.transaction() as connection:
        return created, find(connection, "table")[1]


def test_a_tables_values_last_as_long_as_a_target_or_a_job_needs_them(store, tmp_path):
    created, earlier = put(store, tmp_path, b"first")
    created_again, first = put(store, tmp_path, b"first")
    assert (created, created_again, exists(store, earlier)) == (True, False, False)
    with pytest.raises(Conflict):
        put(store, tmp_path, b"second")

    attempt = begin(store, "table")
    _, second = put(store, tmp_path, b"second", replace=True)
    assert (attempt.target.fingerprint, store.files.read(attempt.values_key)) == ("first", b"first")
    with pytest.raises(Conflict, match=attempt.job):
        store.targets.delete("table")

    publish(store, attempt)
    store.targets.delete("table")
    assert not exists(store, first)
    assert not exists(store, second)
    assert store.models.locate("table")[0] == 1


def test_a_python_target_is_there_while_a_worker_has_it(store):
    target = table("simulator").model_copy(update={"kind": "python"})
    store.workers.beat("worker", ScannedTargets([target]))
    assert store.targets.get("simulator") == target
    assert target in store.targets.page(100, None).items
    with pytest.raises(Conflict, match="read-only"):
        store.targets.put(table("simulator"), replace=True)
    store.workers.remove(["worker"])
    with pytest.raises(NotFound):
        store.targets.get("simulator")
