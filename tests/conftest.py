"""Which tests are slow, and how pytest-xdist shares the tests between its workers."""

import compileall
import os

import pytest

from tests.needs import ROOT

# A test that uses one of these, directly or through another fixture, starts a server, a browser or a compiler.
SLOW_FIXTURES = {"server", "any_server", "new_server", "module_server", "browser", "gcc"}
CLUSTER_FIXTURES = {"postgresql", "s3"}
CLUSTER_PARAMETERS = {"any_server": "cluster_server", "empty_settings": "cluster"}


def pytest_sessionstart(session):
    """Shortens the start of each of the hundreds of processes that tests run."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin when NumPy is imported
    if not hasattr(session.config, "workerinput"):
        for folder in ("models", "service"):  # under PYTHONDONTWRITEBYTECODE, each would compile these again
            compileall.compile_dir(ROOT / folder, quiet=2)


@pytest.hookimpl(tryfirst=True)  # before `-m` and xdist read the marks
def pytest_collection_modifyitems(items):
    """One worker runs a whole file, so its fixtures are made once; and one runs all that need PostgreSQL or S3."""
    for item in items:
        clustered = needs_cluster(item)
        if clustered or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("cluster" if clustered else item.path.stem))


def needs_cluster(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    by_parameter = any(parameters.get(name) == value for name, value in CLUSTER_PARAMETERS.items())
    return by_parameter or not CLUSTER_FIXTURES.isdisjoint(item.fixturenames)
