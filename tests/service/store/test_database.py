from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from surro.errors import InvalidInput, SurroError
from surro_service.settings import ServiceSettings
from surro_service.store.schema import REVISION, metadata
from surro_service.store.store import Store


def test_the_migrations_give_the_schema(store):
    def ours(name, kind, _):
        return kind != "table" or name in metadata.tables

    with store.database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, metadata) == []
    assert store.database.revision() == REVISION


def test_processes_that_start_together_make_the_schema_once(empty_settings):
    def open_store(_):
        with closing(Store(empty_settings)) as store:
            return store.models.revision()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(open_store, range(3))) == [0, 0, 0]


def test_data_from_a_newer_release_is_refused(store, empty_settings):
    with store.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with closing(Store(empty_settings)) as again, pytest.raises(SurroError, match="format 9999, from a newer release"):
        again.check()


@pytest.mark.parametrize(
    "url",
    [{"database_url": "mysql://me:hunter2@127.0.0.1/x"}, {"database_url": "hunter2"}, {"storage_url": "ftp://hunter2"}],
)
def test_a_url_of_the_wrong_kind_is_refused_and_not_repeated(url, tmp_path):
    with pytest.raises(InvalidInput, match="must look like") as refusal:
        Store(ServiceSettings(data_dir=tmp_path, **url))
    assert "hunter2" not in str(refusal.value)
