import asyncio
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import surro
from surro_service.client import (
    AsyncClient,
    Client,
    Conflict,
    JobFailed,
    NotFound,
    StillRunning,
    ToleranceMissed,
    ToleranceWarning,
    asynchronous,
)
from tests.service.client.relay import relay
from tests.service.servers import KINKED


def test_importing_loads_neither_torch_nor_the_server():
    code = "import sys, surro_service.client; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    heavy = {"torch", "scipy", "polars", "fastapi", "starlette", "uvicorn", "sqlalchemy", "dbos", "llvmlite"}
    assert "httpx" in loaded
    assert not loaded & {*heavy, "surro_service.api", "surro_service.jobs", "surro_service.store"}


def test_both_clients_do_the_same_things():
    names = {name for name in vars(AsyncClient) if not name.startswith("_")}
    assert names == {name for name in vars(Client) if not name.startswith("_")}
    for name in names:
        both = [inspect.signature(getattr(kind, name)).parameters for kind in (Client, AsyncClient)]
        assert both[0] == both[1]


def test_the_asynchronous_client(server):
    async def journey():
        async with AsyncClient(server.url, timeout=180) as client:
            await client.register("line", "2*x + 1", {"x": (0, 1)})
            f = await client.model(await client.train("line", tolerance=1e-4))
            values = await asyncio.gather(*(f(x) for x in (0, 0.5, 1)))
            return values, await f.jacobian(x=0.5), (await f.local())(0.5)

    values, slope, local = asyncio.run(journey())
    assert values == pytest.approx([1, 2, 3], abs=1e-2)
    assert slope == pytest.approx([2], abs=1e-2)
    assert local == pytest.approx(values[1], rel=1e-12)


def test_the_plain_client_works_inside_an_event_loop_as_in_a_notebook(bowl):
    async def cell():
        return bowl(1, -0.5)

    assert asyncio.run(cell()) == pytest.approx(1, abs=1e-2)


def test_a_target_is_replaced_only_when_asked(client):
    first = client.register("changing", "x", {"x": (1, 2, "log")})
    assert client.register(first) == client.target("changing") == first
    with pytest.raises(Conflict, match="different target"):
        client.register("changing", "2*x", {"x": (1, 2)})
    assert client.register("changing", "2*x", {"x": (1, 2)}, replace=True).outputs[0].formula == "2*x"
    client.delete_target("changing")
    assert "changing" not in [target.name for target in client.targets()]


def test_errors_carry_the_servers_message(client, bowl):
    with pytest.raises(NotFound, match="Did you mean 'bowl'") as error:
        client.model("bowll")
    assert error.value.facts["status"] == 404
    with pytest.raises(surro.InvalidInput, match="tolerence"):
        client.train("bowl", tolerence=1e-3)
    with pytest.raises(surro.InvalidInput, match="tolerance"):
        client.train("bowl", tolerance=float("nan"))


def test_a_failed_job_raises(client):
    client.register("no-value", "log(x)", {"x": (-1, 1)})
    with pytest.raises(JobFailed, match="finite") as error:
        client.train("no-value")
    assert pickle.loads(pickle.dumps(error.value)).job.status == "failed"
    assert client.wait(error.value.job.id, check=False).status == "failed"


def test_a_missed_tolerance_is_never_passed_off(client, tmp_path):
    client.register(KINKED)
    with pytest.raises(ToleranceMissed, match="short version 1 missed its goal") as error:
        client.train("kinked", model="short", tolerance=1e-12, time_limit=0.3)
    assert error.value.job.tolerance_met is False
    with pytest.warns(ToleranceWarning, match="missed its goal") as caught:
        assert "goal missed" in repr(client.model("short"))
    assert caught[0].filename == __file__
    with pytest.warns(ToleranceWarning):
        assert client.predict("short", [0, 0, 0, 0]).tolerance_met is False
    with pytest.warns(ToleranceWarning):
        client.download("short", tmp_path / "short.pt")


def test_waiting_and_cancelling(server, client, capsys):
    job = server.long_job(model="endless")["id"]
    with pytest.raises(StillRunning, match="still running"):
        client.wait(job, timeout=0.05)
    assert client.history(job)
    assert client.cancel(job).status == "cancelled"
    with pytest.raises(JobFailed, match="was cancelled"):
        client.wait(job)
    with pytest.raises(Conflict):
        client.cancel(job)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_a_bar_with_the_current_error(server, client, capsys, monkeypatch):
    job = server.long_job(model="watched")["id"]
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    with pytest.raises(StillRunning):
        client.wait(job, timeout=0)
    client.cancel(job)
    drawn = capsys.readouterr().out.split("\r")
    assert drawn[1].startswith("watched ─")
    assert " error " in drawn[1]
    assert not "".join(drawn[-2:]).strip()


def test_lists_follow_pages(client, monkeypatch, bowl):
    whole = client.targets()
    monkeypatch.setattr(asynchronous, "PAGE_ITEMS", 2)
    assert client.targets() == whole
    assert len(client.jobs(limit=1)) == 1
    assert "bowl" in [model.name for model in client.models()]


def test_a_function_keeps_its_version_and_predict_follows_the_current_one(server, client):
    client.register("moving", "a + 10*b", {"a": (0, 1), "b": (0, 1)})
    client.train("moving", tolerance=1e-4)
    first, point = client.model("moving"), {"a": 1, "b": 0}
    with relay(server.url) as network, Client(network.url) as far:
        far.predict("moving", point)
        network.seen.clear()
        assert far.predict("moving", point).version == 1
        assert len(network.seen) == 1

        client.register("moving", "2*a + 10*b", {"b": (0, 1), "a": (0, 1)}, replace=True)  # the inputs change places
        client.train("moving", tolerance=1e-4, promote="always")
        answer = far.predict("moving", point)
    assert (answer.version, answer.outputs[0, 0]) == (2, pytest.approx(2, abs=0.05))
    assert (first(point), first.local()(point)) == pytest.approx((1, 1), abs=0.05)

    client.promote("moving", 1)
    client.delete_version("moving", 2)
    assert [each.version for each in client.describe("moving").versions] == [client.card("moving").version] == [1]
    client.delete_model("moving")
    with pytest.raises(NotFound):
        first(point)


def test_downloads(client, bowl, tmp_path):
    assert surro.load(client.download("bowl", tmp_path / "bowl.pt"))(1, 1) == pytest.approx(bowl(1, 1), rel=1e-12)
    assert "surro_bowl" in client.download("bowl", tmp_path / "bowl.c").read_text()
    with pytest.raises(surro.InvalidInput, match="give the format"):
        client.download("bowl", tmp_path / "bowl.bin")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, dict])
def test_a_frame_is_uploaded_as_the_library_reads_it(client, kind):
    from surro.targets.tables import as_table

    x = np.random.default_rng(0).random(40)
    frame = kind({"x": x, "metal": ["tin", "zinc"] * 20, "y": np.where(x < 0.1, np.nan, x / 3)})
    assert client.upload("frame", frame, "y", replace=True) == as_table(frame, name="frame", outputs="y").target


def test_a_files_options_and_positions_reach_the_server(client):
    text = b"2;1;y\n" + b"".join(b"%d,5;%d;%d\n" % (i, i * i, -999 if i == 3 else i) for i in range(20))
    options = {"missing": [-999], "decimal": ",", "header": True}
    assert [column.name for column in client.preview(text, **options).columns] == ["2", "1", "y"]
    target = client.upload("read-with-options", text, outputs=3, inputs=[1], **options)
    assert (target.input_names, target.rows) == (["2"], 19)


def test_a_table_takes_groups_and_bounds_and_a_files_outliers_have_their_lines(client):
    x = np.random.default_rng(0).random(120)
    y = np.sin(3 * x) + np.random.default_rng(1).normal(0, 0.01, 120) + 5 * (np.arange(120) == 50)
    x[:4] = -999
    frame = {"batch": np.arange(120) // 4, "x": x, "y": y}
    assert (client.preview(frame, "y").rows, client.preview(frame, "y", groups=[]).groups) == (120, [])
    text = "batch,x,y\n" + "".join(f"{a},{b},{c}\n" for a, b, c in zip(*frame.values(), strict=True))
    for title in ("", "The same rows, lower down\n"):
        target = client.upload("batches", (title + text).encode(), "y", groups=1, bounds={"x": (0, 1)}, replace=True)
    assert (target.rows, target.groups, [each.bounds for each in target.inputs]) == (116, ["batch"], [(0, 1)])
    client.train(target, time_limit=3)
    assert (46, 53) in [(outlier.row, outlier.line) for outlier in client.card("batches").outliers]
