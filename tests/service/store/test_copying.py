import shutil
from contextlib import closing
from unittest.mock import ANY

import pytest

from surro.errors import InvalidInput
from surro_service.errors import Conflict
from surro_service.settings import ServiceSettings
from surro_service.store.copying import Copied, backup, copy
from surro_service.store.files import Folder
from surro_service.store.soundness import UNFINISHED_COPY
from surro_service.store.store import Store
from tests.needs import ROOT
from tests.service import backends
from tests.service.cli.conftest import Shell
from tests.service.servers import TIMEOUT_SECONDS, Server
from tests.service.store.examples import begin, publish, report, table


def test_a_backup_holds_everything(store, empty_settings, tmp_path):
    (tmp_path / "values").write_bytes(b"values")
    store.targets.put(table(), values=tmp_path / "values")
    done, lost = publish(store, begin(store)), publish(store, begin(store, model="lost"))
    lost_key = store.models.locate(lost.model)[1]
    store.files.delete(lost_key)
    running = begin(store, "table")
    report(store, running, [1, 2], b"checkpoint")

    assert backup(empty_settings, tmp_path / "backup") == Copied(1, 2, 3, 2, [lost_key], ANY)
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


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "service" / "data" / "0.1.0.zip", tmp_path / "released")
    return tmp_path / "released"


def test_a_releases_backup_is_restored_whole_and_left_as_it_was(released, empty_settings):
    before = (released / "surro.db").read_bytes()
    assert copy(released, empty_settings) == Copied(3, 3, 6, 5, [], [])
    assert (released / "surro.db").read_bytes() == before


@pytest.mark.parametrize("kept", [0, 100, 8192, -4096, -1])
def test_a_database_that_was_cut_short_is_refused(released, tmp_path, kept):
    (released / "surro.db").write_bytes((released / "surro.db").read_bytes()[:kept])
    with pytest.raises(InvalidInput, match="cannot be read whole"):
        copy(released, ServiceSettings(data_dir=tmp_path / "new"))
    assert not (tmp_path / "new").exists()


def test_a_backup_that_was_cut_short_is_neither_restored_nor_served(released, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    settings, folder, new = ServiceSettings(data_dir=released), tmp_path / "backup", tmp_path / "new"
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            backup(settings, folder)
    assert "cut short" in Shell("", tmp_path).refused("restore", folder, "--data-dir", new)
    with closing(Server(tmp_path / "server", data_dir=folder).launch()) as server:
        assert server.process.wait(TIMEOUT_SECONDS)
        assert "cut short" in server.log()
    (folder / UNFINISHED_COPY).unlink()  # as 0.1.0 left it
    with pytest.raises(InvalidInput, match="cut short"):
        copy(folder, ServiceSettings(data_dir=new))
    assert backup(settings, folder) == copy(folder, ServiceSettings(data_dir=new))


def test_the_backup_of_an_empty_installation_is_restored(store, empty_settings, tmp_path):
    store.check()
    backup(empty_settings, tmp_path / "backup")
    assert copy(tmp_path / "backup", ServiceSettings(data_dir=tmp_path / "new")) == Copied(0, 0, 0, 0, [], [])


def test_damaged_files_are_named_and_the_rest_is_copied(released, tmp_path):
    (short, corrupt), [values] = sorted(released.glob("models/drag/*")), released.glob("tables/*/*")
    for file in (short, values):
        file.write_bytes(file.read_bytes()[:-30])
    corrupt.write_bytes(corrupt.read_bytes()[:20_000] + bytes(500) + corrupt.read_bytes()[20_500:])
    result = Shell("", tmp_path)("backup", "backup", "--data-dir", released, code=1)
    assert all(file.name in result.stderr for file in (short, corrupt, values))
    assert len(copy(tmp_path / "backup", ServiceSettings(data_dir=tmp_path / "new")).damaged_files) == 3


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
