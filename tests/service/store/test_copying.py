from contextlib import closing

import pytest

from surro.errors import InvalidInput
from surro_service.errors import Conflict
from surro_service.settings import ServiceSettings
from surro_service.store.copying import Copied, backup, copy
from surro_service.store.store import Store
from tests.service import backends
from tests.service.store.examples import begin, publish, report, table


def test_a_backup_holds_everything(store, empty_settings, tmp_path):
    (tmp_path / "values").write_bytes(b"values")
    store.targets.put(table(), values=tmp_path / "values")
    done, lost = publish(store, begin(store)), publish(store, begin(store, model="lost"))
    lost_key = store.models.locate(lost.model)[1]
    store.files.delete(lost_key)
    running = begin(store, "table")
    report(store, running, [1, 2], b"checkpoint")

    assert backup(empty_settings, tmp_path / "backup") == Copied(1, 2, 3, 2, [lost_key])
    settings = ServiceSettings(data_dir=tmp_path / "restored")
    copy(tmp_path / "backup", settings)
    with closing(Store(settings)) as restored:
        assert restored.jobs.get(done.id) == done
        assert restored.models.get("sine_ratio") == store.models.get("sine_ratio")
        assert restored.files.read(restored.models.locate("sine_ratio")[1]) == b"model"
        resumed = restored.attempts.begin(running.job, "another")
        assert (resumed.checkpoint, restored.files.read(resumed.values_key)) == (b"checkpoint", b"values")
        assert publish(restored, begin(restored)).version == 2

    with pytest.raises(Conflict, match="empty"):
        copy(tmp_path / "backup", empty_settings)


def test_a_folder_without_data_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="not a Surro data folder"):
        copy(tmp_path, ServiceSettings(data_dir=tmp_path / "new"))
    with pytest.raises(InvalidInput, match="not a Surro data folder"):
        backup(ServiceSettings(data_dir=tmp_path), tmp_path / "new")


def test_a_running_installation_moves_to_postgresql_and_s3(server, new_server, postgresql, s3, tmp_path, monkeypatch):
    server.train("reciprocal_sum", model="moved", tolerance=1e-2)
    running = server.long_job(model="moved_while_running")
    cluster = backends.cluster(postgresql, s3)
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    urls = {name: cluster[name] for name in ("database_url", "storage_url")}
    copy(server.data_dir, ServiceSettings(data_dir=tmp_path, **urls))
    server.ask("POST", f"/jobs/{running['id']}/cancel")

    moved = new_server(**cluster)
    assert moved.predict("moved", [[2, 3]]) == server.predict("moved", [[2, 3]])
    moved.wait_for_log(f"A job has begun.*{running['id']}")
    moved.ask("POST", f"/jobs/{running['id']}/cancel")
    assert moved.train("reciprocal_sum", model="moved", tolerance=1e-2)["version"] == 2
