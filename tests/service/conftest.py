from contextlib import ExitStack, closing

import pytest

from surro_service.settings import ServiceSettings
from surro_service.store.store import Store
from tests.needs import require
from tests.service import backends
from tests.service.databases import add_empty_database
from tests.service.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, with one API process, one worker and no key. Use names of your own on it, and leave
    no job running."""
    with Server(tmp_path_factory.mktemp("server")) as shared:
        yield shared


def _servers(tmp_path_factory):
    with ExitStack() as stack:

        def start(*, wait=True, **settings):
            own = Server(tmp_path_factory.mktemp("server"), **settings)
            if settings.keys().isdisjoint({"data_dir", "database_url"}):
                add_empty_database(own.data_dir)
            return stack.enter_context(own if wait else closing(own.launch()))

        yield start


@pytest.fixture
def new_server(tmp_path_factory):
    """`new_server(**settings)` starts a server that lasts for this test; see `Server`."""
    yield from _servers(tmp_path_factory)


@pytest.fixture(scope="module")
def module_server(tmp_path_factory):
    """As `new_server`, for a fixture that a file's tests share."""
    yield from _servers(tmp_path_factory)


@pytest.fixture(scope="session")
def postgresql():
    require(backends.POSTGRES, "needs PostgreSQL's initdb, on PATH or where Debian puts it")
    with backends.PostgreSQL() as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    require(backends.WEED, "needs SeaweedFS's weed on PATH")
    with backends.S3() as running:
        yield running


@pytest.fixture(scope="session")
def cluster_server(tmp_path_factory, postgresql, s3):
    with Server(tmp_path_factory.mktemp("cluster"), **backends.cluster(postgresql, s3)) as shared:
        yield shared


@pytest.fixture(params=["server", "cluster_server"])
def any_server(request):
    """Runs the test on SQLite and a folder, and again on PostgreSQL and S3."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["embedded", "cluster"])
def empty_settings(request, tmp_path, monkeypatch):
    """A new installation of each kind, for use in this process."""
    urls = {"database_url": None, "storage_url": None}
    if request.param == "cluster":
        urls = backends.cluster(request.getfixturevalue("postgresql"), request.getfixturevalue("s3"))
        for name, value in urls.pop("env").items():
            monkeypatch.setenv(name, value)
    return ServiceSettings(data_dir=tmp_path / "data", **urls)


@pytest.fixture
def store(empty_settings):
    with closing(Store(empty_settings)) as opened:
        yield opened
