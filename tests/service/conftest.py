from contextlib import ExitStack

import pytest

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
