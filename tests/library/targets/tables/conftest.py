import pytest

from surro.targets.tables import read_table


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file whose name tells nothing of its format."""

    def save(content):
        path = tmp_path / "table [1]"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, outputs="y", **options: read_table(saved(content), outputs=outputs, **options)
