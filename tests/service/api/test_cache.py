"""Two API processes agree on which version answers, and count together, whatever happens to the store."""

import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.library.model.examples import example
from tests.service.publishing import publish
from tests.service.servers import TIMEOUT_SECONDS, until
from tests.service.wire import problem

MODELS = [example(seed=seed) for seed in range(3)]
ROWS = [[0.5, 1.0]]


@pytest.fixture(scope="module")
def pair(module_server):
    return module_server(workers=0, api_processes=2, model_cache_mib=1)


@pytest.fixture
def clients(pair):
    """One with a connection to each API process."""
    with ExitStack() as stack:
        found = {}

        def connect():
            client = httpx.Client(
                base_url=pair.url, timeout=TIMEOUT_SECONDS, limits=httpx.Limits(keepalive_expiry=None)
            )
            address = (
                stack.enter_context(client).get("/health").extensions["network_stream"].get_extra_info("client_addr")
            )
            [owner] = [p.pid for p in pair.children("api") if any(c.raddr == address for c in p.net_connections())]
            found[owner] = client
            return len(found) == 2

        until(connect, pause=0.01)
        yield list(found.values())


def ask(client, name, **fields):
    return client.post("/predict", json={"model": name, "inputs": ROWS, **fields})


def version_of(answer):
    """The version that an answer claims, which must be the one that gave its numbers."""
    assert answer.status_code == 200, answer.text
    version = answer.json()["version"]
    assert answer.json()["outputs"] == MODELS[(version - 1) % 3](ROWS).tolist()
    return version


def test_once_revealed_a_version_is_given_by_every_process(pair, clients):
    for version in range(1, 13):
        publish(pair.data_dir, MODELS[(version - 1) % 3], "revealed")
        clients.reverse()
        assert clients[0].get("/models/revealed").json()["current_version"] == version
        assert [version_of(ask(client, "revealed")) for client in clients[::-1]] == [version] * 2
    clients[0].put("/models/revealed/current", json={"version": 2})
    assert [version_of(ask(client, "revealed")) for client in clients] == [2, 2]
    assert version_of(ask(clients[1], "revealed", version=3)) == 3
    clients[0].delete("/models/revealed/versions/3")
    problem(ask(clients[1], "revealed", version=3), 404)
    clients[0].delete("/models/revealed")
    problem(ask(clients[1], "revealed"), 404)


def test_a_version_published_elsewhere_is_followed(pair, clients):
    for version in (1, 2):
        publish(pair.data_dir, MODELS[version - 1], "followed")
        until(lambda: version_of(ask(clients[0], "followed")) == version)  # noqa: B023
        assert version_of(ask(clients[1], "followed")) == version


def test_changes_under_load_fail_no_request_and_mislabel_no_answer(pair, clients):
    publish(pair.data_dir, MODELS[0], "steady", "changing")
    done = threading.Event()

    def keep_asking(client):
        seen = set()
        while not done.is_set():
            assert version_of(ask(client, "steady")) == 1
            seen.add(version_of(ask(client, "changing")))
        return seen

    with ThreadPoolExecutor() as threads:
        askers = [threads.submit(keep_asking, client) for client in clients]
        try:
            for version in range(2, 25):
                publish(pair.data_dir, MODELS[(version - 1) % 3], "changing")
                for current in (version - 1, version):
                    pair.ask("PUT", "/models/changing/current", json={"version": current})
                pair.ask("DELETE", f"/models/changing/versions/{version - 1}")
        finally:
            done.set()
        assert all(len(asker.result()) > 1 for asker in askers)


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(file.read_bytes()[:500]), lambda file: file.unlink()])
def test_a_damaged_file_fails_that_model_alone(pair, damage):
    publish(pair.data_dir, MODELS[0], "sound")
    damage(publish(pair.data_dir, MODELS[0], "broken"))
    pair.ask("GET", "/models")
    detail = problem(ask(pair.http, "broken"), 500)["detail"]
    assert "'broken' is damaged" in detail
    assert str(pair.data_dir) not in detail
    assert pair.http.get("/v2/models/broken/ready").status_code == 400
    assert ask(pair.http, "sound").status_code == 200


def test_more_models_than_the_cache_holds_all_answer_in_bounded_memory(pair, clients):
    large = example(members=[[(300, "tanh"), (300, "tanh")]])  # 0.7 MiB
    publish(pair.data_dir, large, *(names := [f"large{number}" for number in range(80)]))
    before = sum(process.memory_info().rss for process in pair.children("api"))
    for name in [*names, names[0]]:
        assert ask(clients[0], name).json()["outputs"] == large(ROWS).tolist()
    assert sum(process.memory_info().rss for process in pair.children("api")) - before < 40 << 20


def test_loaded_models_answer_while_the_database_is_down(pair, clients):
    publish(pair.data_dir, MODELS[0], "loaded", "unloaded")
    assert version_of(ask(clients[0], "loaded")) == 1
    publish(pair.data_dir, MODELS[0], "other")  # so that what is loaded is due to be looked up again
    pair.ask("GET", "/models")
    with closing(sqlite3.connect(pair.data_dir / "surro.db")) as database:
        tables = "counters", "models", "workers"
        database.executescript("".join(f"ALTER TABLE {name} RENAME TO away_{name};" for name in tables))
        try:
            assert [version_of(ask(client, "loaded")) for client in clients] == [1, 1]
            for answer in ask(clients[0], "unloaded"), pair.http.get("/models"), pair.http.get("/ready"):
                assert "database" in problem(answer, 503)["detail"]
            assert pair.http.get("/health").status_code == 200
            assert {event.get("path") for event in pair.events() if event.get("status") == 503} == {
                "/predict",
                "/models",
            }
            assert counts(pair)["surro_database_up", ()] == 0
        finally:
            database.executescript("".join(f"ALTER TABLE away_{name} RENAME TO {name};" for name in tables))
    publish(pair.data_dir, MODELS[1], "loaded")
    pair.ask("GET", "/models")
    assert [version_of(ask(client, "loaded")) for client in clients] == [2, 2]


def counts(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {(s.name, tuple(s.labels[k] for k in sorted(s.labels))): s.value for f in families for s in f.samples}


def test_metrics_are_summed_over_processes_and_outlive_them(pair, clients):
    publish(pair.data_dir, MODELS[0], "counted")
    before = counts(pair)
    for client in clients:
        for _ in range(5):
            ask(client, "counted", inputs=[[0, 0], [9, 0], [0, 9]], out_of_domain="allow")
        ask(client, "counted", inputs=[[9, 0]])
        client.post("/umbridge/Evaluate", json={"name": "counted", "input": ROWS})
    job = pair.submit("sine_ratio")
    victim = pair.children("api")[0]
    victim.kill()
    psutil.wait_procs([victim], TIMEOUT_SECONDS)
    pair.http.close()
    pair.http = httpx.Client(base_url=pair.url, timeout=TIMEOUT_SECONDS)
    gained = {key: value - before.get(key, 0) for key, value in counts(pair).items()}
    pair.ask("POST", f"/jobs/{job['id']}/cancel")
    assert gained["surro_requests_total", ("POST", "/predict", "200")] == 10
    assert gained["surro_requests_total", ("POST", "/predict", "422")] == 2
    assert gained["surro_requests_total", ("POST", "/umbridge/Evaluate", "200")] == 2
    assert gained["surro_request_duration_seconds_count", ("/predict",)] == 12
    assert gained["surro_request_duration_seconds_bucket", ("+Inf", "/predict")] == 12
    assert gained["surro_predicted_rows_total", ("counted",)] == 32
    assert gained["surro_out_of_domain_rows_total", ("counted",)] == 22
    assert (gained["surro_queue_depth", ()], before["surro_workers", ()]) == (1, 0)


def test_connections_that_open_together_are_shared_between_the_processes(pair, clients):
    address = ("127.0.0.1", pair.settings["port"])
    with ExitStack() as stack:
        own = {stack.enter_context(socket.create_connection(address)).getsockname() for _ in range(200)}

        def shares():
            counts = [sum(c.raddr in own for c in process.net_connections()) for process in pair.children("api")]
            return sum(counts) == len(own) and counts

        assert min(until(shares)) >= len(own) / 5
