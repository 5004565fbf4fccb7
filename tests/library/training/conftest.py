import pytest

from surro.training.fit import limited_threads


@pytest.fixture(autouse=True)
def one_thread():
    """As `train` does, for the tests that call its parts: idle threads spin, and use up a processor's clock."""
    with limited_threads(1):
        yield
