from contextlib import ExitStack, closing

import pytest

from surro_service.settings import ServiceSettings
from surro_service.store.store import Store
from tests.needs import require
from tests.service import backends
from tests.service.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, with one API process, one worker and no key. Use names of your own on it, and leave
    no job running."""
    shared = Server(tmp_path_factory.mktemp("server"))
    try:
        yield shared.start()
    finally:
        shared.close()


@pytest.fixture
def new_server(tmp_path_factory):
    """`new_server(**settings)` starts a server that lasts for this test; see `Server`."""
    with ExitStack() as stack:

        def start(*, wait=True, **settings):
            own = Server(tmp_path_factory.mktemp("server"), **settings)
            stack.callback(own.close)
            return own.start() if wait else own.launch()

        yield start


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
    shared = Server(tmp_path_factory.mktemp("cluster"), **backends.cluster(postgresql, s3))
    try:
        yield shared.start()
    finally:
        shared.close()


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
