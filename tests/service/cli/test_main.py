import json
import os
import pty

import pytest
from typer.main import get_command

from surro_service.cli import app
from tests.service.client.relay import relay
from tests.service.publishing import unproven
from tests.service.servers import reserved_port


def test_every_command_shows_examples():
    for name, command in get_command(app).commands.items():
        assert "Example" in command.help, name
        assert f"surro {name}" in command.help


@pytest.mark.parametrize("arguments", [[], ["train", "--help"], ["jobs", "-h"]])
def test_help_loads_nothing_heavy(surro, arguments):
    result = surro(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Examples:" in result.stdout
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "httpx", "fastapi", "sqlalchemy", "polars", "surro_service.jobs"}


def test_no_server(surro):
    with reserved_port() as port:
        assert "surro serve" in surro.refused("models", "--url", f"http://127.0.0.1:{port}", code=4)


def test_a_wrong_key(surro, server):
    with relay(server.url, (401, {})) as locked:
        line = surro.refused("jobs", code=4, env={"SURRO_URL": locked.url, "SURRO_API_KEY": "hunter2"})
    assert locked.seen[0].headers["authorization"] == "Bearer hunter2"
    assert "SURRO_API_KEY" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["trian"], "Did you mean 'train'?"),
        (["train"], "See `surro train --help`."),
        (["jobs", "show", "absent"], "absent"),
        (["serve", "--port", "99999"], "port"),
    ],
)
def test_a_mistake_gets_one_line(surro, arguments, advice):
    assert advice in surro.refused(*arguments)


def test_names_cannot_drive_the_terminal(surro, server):
    name = "[red]\x1b]0;title\x07"
    body = {"inputs": [{"name": name, "low": 0, "high": 1}], "outputs": [{"name": "y\x1b[2J", "formula": "1"}]}
    server.ask("PUT", "/targets/escapes", json=body)
    screen, terminal = pty.openpty()
    with surro.start("targets", "show", "escapes", stdout=terminal, env={"COLUMNS": "100"}) as process:
        process.communicate()
    shown = os.read(screen, 10_000).decode()
    os.close(screen), os.close(terminal)
    assert r"[red]\x1b]0;title\x07" in shown
    assert r"y\x1b[2J" in shown
    assert json.loads(surro("targets", "show", "escapes", "--json").stdout)["inputs"][0]["name"] == name


def test_targets_are_added_listed_and_deleted(surro):
    surro("targets", "add", "a = x + k; b = x * k", "-i", "x=-1:1", "-i", "k=1e-3:1:log", "--name", "pair")
    [pair] = [target for target in json.loads(surro("targets", "--json").stdout) if target["name"] == "pair"]
    assert [output["formula"] for output in pair["outputs"]] == ["x + k", "x * k"]
    assert pair["inputs"][1] == {"name": "k", "low": 1e-3, "high": 1, "scale": "log", "categories": None}
    assert "Nothing was changed" in surro("targets", "delete", "pair", stdin="n\n", code=1).stderr
    surro("targets", "delete", "pair", "--yes")
    assert "pair" not in surro("targets").stdout.split()


def test_models_are_shown_rolled_back_and_deleted(surro, server, drag):
    for _ in range(2):
        job = server.train(drag, model="twice", tolerance=1e-2, promote="always")
    assert job["id"] in surro("jobs", "--model", "twice", "--limit", "1").stdout
    assert "twice version 2 met its goal" in surro("jobs", "show", job["id"]).stdout
    surro("models", "promote", "twice", "1")
    assert "1 (current)" in surro("models", "show", "twice").stdout
    surro("models", "delete", "twice", "--version", "2", "--yes")
    assert [version["version"] for version in server.ask("GET", "/models/twice")["versions"]] == [1]
    assert "twice" in surro("models").stdout.split()
    surro("models", "delete", "twice", stdin="y\n")
    assert server.http.get("/models/twice").status_code == 404


def test_a_goal_that_is_missed_by_the_upper_bound_alone_is_explained(surro):
    unproven().save(surro.folder / "unproven.pt")
    shown = surro("models", "show", "unproven.pt").stdout
    assert "0.008, is within the tolerance of 0.01. But the goal goes by the upper bound, 0.013" in shown
    for words in ("the NRMSE is at most 0.013", "in whole groups, by x0", "covers under 1% of the domain"):
        assert words in shown


def test_a_model_is_validated_on_the_server_or_in_its_file(surro, drag):
    rows = "speed;area;y\n10;1,5;91\n20;1;241\n30;1;541\n60;1;2160\n5;1;\n"
    columns = "-i", "speed", "-i", "area"
    shown = surro("models", "validate", drag, "-", *columns, stdin=rows).stdout
    for words in ("on 3 new rows", "typically off by 1,", "hold 0.0% of", "25% of the rows", "Incomplete rows: 1."):
        assert words in shown
    surro("export", drag, "drag.pt")
    assert surro("models", "validate", "drag.pt", "-", *columns, stdin=rows).stdout == shown
    assert "no column 'v'" in surro.refused("models", "validate", drag, "-", stdin=rows)


def test_export(surro, drag):
    surro("export", drag)
    assert "exists" in surro.refused("export", drag)
    surro("export", f"{drag}.pt", "drag.c")
    assert "#include <math.h>" in (surro.folder / "drag.c").read_text()
    assert 'Model "cli-drag", version 1' in surro("export", drag, "-", "--format", "c").stdout
    assert "no/drag.pt" in surro.refused("export", drag, "no/drag.pt")


def test_backup_and_restore(surro, server, drag):
    saved = json.loads(surro("backup", "saved", "--data-dir", server.data_dir, "--json").stdout)
    assert saved["models"] == len(server.ask("GET", "/models?limit=1000")["items"])
    assert "empty" in surro.refused("copy", server.data_dir, "--data-dir", "saved")
    next((surro.folder / "saved" / "models" / drag).iterdir()).unlink()
    result = surro("restore", "saved", "--data-dir", "restored", code=1)
    assert f"models: {saved['models']}" in result.stdout
    assert f"lost these files: models/{drag}/" in result.stderr
