import pytest

from surro_service.client import Client


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("SURRO_URL", raising=False)
    monkeypatch.delenv("SURRO_API_KEY", raising=False)


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, "", timeout=180) as shared:
        yield shared


@pytest.fixture(scope="session")
def bowl(client):
    """A model of two inputs whose least value, 1, is at (1, -0.5)."""
    client.register("bowl", {"z": "(a - 1)^2 + 2*(b + 0.5)^2 + 1"}, {"a": (-2, 3), "b": (-2, 2)})
    client.train("bowl", tolerance=1e-5)
    return client.model("bowl")
