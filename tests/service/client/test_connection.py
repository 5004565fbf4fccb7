import time

import pytest

from surro import InvalidInput
from surro_service.client import Client, ServerError, Unauthorized, Unreachable
from tests.library.model.examples import example
from tests.service.client.relay import LOSE_ANSWER, STAY_SILENT, relay
from tests.service.publishing import publish
from tests.service.servers import reserved_port


def test_no_server_says_what_to_do():
    with reserved_port() as port, Client(url := f"http://127.0.0.1:{port}", retries=1) as client:  # noqa: SIM117
        with pytest.raises(Unreachable, match="surro serve") as e:
            client.models()
    assert url in str(e.value)


def test_a_lost_answer_to_train_makes_one_job(server, client, bowl):
    with relay(server.url, LOSE_ANSWER, (503, {})) as network, Client(network.url) as far:
        job = far.train("bowl", model="retried", tolerance=0.1)
    assert [each.id for each in client.jobs(model="retried")] == [job.id]
    assert len({request.headers["idempotency-key"] for request in network.seen[:3]}) == 1


def test_an_upload_is_sent_again_whole(server, tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(30)))
    with relay(server.url, (502, {})) as network, Client(network.url) as far:
        assert far.upload("sent-twice", path, "y").rows == 30


@pytest.mark.parametrize("fault", [LOSE_ANSWER, (503, {})])
def test_a_delete_is_never_sent_twice(server, fault):
    with relay(server.url, fault) as network, Client(network.url) as far, pytest.raises(Unreachable):
        far.delete_model("absent")
    assert len(network.seen) == 1


def test_retry_after_is_obeyed(server):
    with relay(server.url, (429, {"Retry-After": "1"})) as network, Client(network.url) as far:
        started = time.monotonic()
        assert far.target("sine_ratio").name == "sine_ratio"
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize(("faults", "sent"), [([(429, {"Retry-After": "9999"})], 1), ([(429, {})] * 9, 3)])
def test_retries_are_bounded(server, faults, sent):
    with relay(server.url, *faults) as network, Client(network.url, retries=2) as far, pytest.raises(ServerError) as e:
        far.models()
    assert (len(network.seen), e.value.facts["status"]) == (sent, 429)


def test_a_silent_server_times_out(server):
    with relay(server.url, STAY_SILENT) as network, Client(network.url, timeout=0.2) as far:  # noqa: SIM117
        with pytest.raises(Unreachable, match=r"no answer in 0\.2 s"):
            far.models()


def test_waiting_outlasts_an_outage(server, client, bowl):
    job = client.submit("bowl", model="patient", tolerance=0.1)
    with relay(server.url, (503, {}), LOSE_ANSWER) as network, Client(network.url, retries=0) as far:
        assert far.wait(job).status == "succeeded"


def test_another_service_is_not_taken_for_surro(server):
    with relay(server.url, (200, {})) as network, Client(network.url) as far:  # noqa: SIM117
        with pytest.raises(ServerError, match="did not answer as a Surro server"):
            far.models()


def test_neither_a_redirect_nor_a_proxy_gets_local_traffic(server, monkeypatch):
    with relay(server.url) as other, relay(server.url, None, (307, {"Location": other.url})) as network:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("no_proxy", "")
        with Client(network.url, "secret") as far:
            far.models()
            with pytest.raises(ServerError, match="HTTP 307"):
                far.models()
    assert other.seen == []


def test_the_environments_key_goes_only_to_the_environments_server(server, monkeypatch):
    with relay(server.url) as usual, relay(server.url) as other:
        monkeypatch.setenv("SURRO_URL", usual.url)
        monkeypatch.setenv("SURRO_API_KEY", "secret")
        for url in (None, usual.url + "/", other.url):
            with Client(url) as client:
                client.models()
    assert [request.headers["authorization"] for request in usual.seen + other.seen] == ["Bearer secret"] * 2 + [None]


@pytest.mark.parametrize("url", ["nowhere", "ftp://a.invalid", "http://me:secret@a.invalid", "http://a.invalid:99999"])
def test_a_bad_url_is_refused_unseen(url):
    with pytest.raises(InvalidInput, match="must look like") as error:
        Client(url)
    assert "secret" not in str(error.value)


def test_a_key_that_cannot_be_sent_is_not_shown(server):
    with pytest.raises(InvalidInput) as error:
        Client(server.url, "secret\nword")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("name", ["bowl/versions/1", "../targets/bowl", "..", "", "bowl?x"])
def test_a_name_cannot_address_something_else(client, name):
    with pytest.raises(InvalidInput, match="is not a name"):
        client.delete_model(name)


def test_keys(new_server):
    locked = new_server(workers=0, api_key="the-whole-key-0123456789", predict_key="the-predict-key-0123456789")
    publish(locked.data_dir, model := example(), "m")
    for key, fault in ((None, "needs an API key"), ("wrong", "refused the API key")):
        with Client(locked.url, key) as client, pytest.raises(Unauthorized, match=fault):
            client.models()
    with Client(locked.url, "the-predict-key-0123456789") as client:
        assert client.model("m")(2, 1) == model(2, 1)
        with pytest.raises(Unauthorized, match="may only predict"):
            client.train("reciprocal_sum")
