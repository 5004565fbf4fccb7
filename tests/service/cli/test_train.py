import json
import os
import pty
import signal

import pytest

from surro import InvalidInput, load
from surro_service.cli.sources import Source
from surro_service.cli.train import Training
from tests.service.servers import KINKED, until

HARD = [KINKED["outputs"][0]["formula"], *(f"--input={name}=-1:1" for name in "abcd"), "--tolerance", "1e-12"]
TABLE = (
    "id;x;Cost (EUR)\n" + "".join(f"{i};{i / 4};{2 * i + 0.5}\n".replace(".", ",") for i in range(1, 41)) + "41;3;\n"
)


def test_a_formula_becomes_a_model_in_one_command(surro):
    command = ["train", "power = volts^2 / ohms", "-i", "volts=1:5", "-i", "ohms=10:20"]
    summary = surro(*command).stdout
    assert summary.startswith("power version 1 met its goal")
    assert "power is typically off by" in summary
    answer = surro(*summary.splitlines()[-1].removeprefix("Try: surro").split()).stdout
    assert float(answer.removeprefix("power = ")) == pytest.approx(0.6, abs=1e-3)
    assert "--replace" in surro.refused(*command[:-1], "ohms=10:30")
    assert "surro models promote power 2" in surro("train", "power", "--promote", "never").stdout


def test_a_table_from_a_pipe_says_what_was_left_out(surro):
    result = surro("train", "-", "-o", "cost", "--name", "costs", "--time-limit", "1", "--json", stdin=TABLE)
    assert json.loads(result.stdout)["metrics"]["nrmse"] < 0.1
    for fact in ("Read 40 rows", "column 'id'", "line 42"):
        assert fact in result.stderr


def test_a_table_takes_groups_and_bounds(surro):
    text = "batch,x,y\n" + "".join(f"{n // 3},{n},{n * n}\n" for n in range(12))
    options = ["-o", "y", "--name", "cli-batches", "--groups", "batch", "--bounds", "x=-1:20", "--json"]
    target = json.loads(surro("targets", "add", "-", *options, stdin=text).stdout)
    assert (target["groups"], [(each["low"], each["high"]) for each in target["inputs"]]) == (["batch"], [(-1, 20)])
    assert "go with a table" in surro.refused("train", "sine_ratio", "--groups", "x")


def test_a_missed_goal_is_not_exit_code_0(surro):
    result = surro("train", *HARD, "--name", "fell-short", "--time-limit", "0.3", code=3)
    assert "missed its goal" in result.stdout
    answer = surro("predict", "fell-short", "a=0", "b=0", "c=0", "d=0", "--json")
    assert json.loads(answer.stdout)["tolerance_met"] is False
    assert answer.stderr.startswith("warning: fell-short version 1 missed its goal")


def test_a_failed_job_is_exit_code_1(surro):
    job = surro("train", "log(x)", "-i", "x=-1:1", "--name", "no-log", "--detach").stdout.strip()
    result = surro("jobs", "wait", job, "--json", code=1)
    assert json.loads(result.stdout)["status"] == "failed"
    assert "finite" in result.stderr.splitlines()[-1]


def watch_then_interrupt(surro, *arguments):
    """What a terminal shows after Ctrl-C, which is pressed once the current error has been drawn."""
    screen, terminal = pty.openpty()
    with surro.start(*arguments, stderr=terminal) as process, open(screen, "rb", buffering=0) as output:  # noqa: PTH123
        shown = bytearray()
        until(lambda: shown.extend(output.read(4096)) or b" error " in shown)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        os.write(terminal, b"\0")
        until(lambda: shown.extend(output.read(4096)) or shown.endswith(b"\0"))
    os.close(terminal)
    assert b"Traceback" not in shown
    return shown.decode()


def test_ctrl_c_cancels_the_job_that_train_began(surro, server):
    shown = watch_then_interrupt(surro, "train", *HARD, "--name", "stopped", "--time-limit", "600")
    [job] = server.ask("GET", "/jobs?model=stopped")["items"]
    assert job["status"] == "cancelled"
    assert f"Job {job['id']} was cancelled" in shown


def test_ctrl_c_leaves_a_job_that_is_only_watched(surro, server):
    job = server.long_job(model="only-watched")
    assert "goes on" in watch_then_interrupt(surro, "jobs", "wait", job["id"])
    assert server.job(job)["status"] == "running"
    surro("jobs", "cancel", job["id"])
    assert server.job(job)["status"] == "cancelled"


def test_ctrl_c_in_fit_leaves_no_file(surro):
    assert "No model file was written" in watch_then_interrupt(surro, "fit", *HARD, "--time-limit", "600")
    assert not list(surro.folder.iterdir())


def test_fit_needs_no_server(surro):
    (surro.folder / "my costs.csv").write_text(TABLE)
    offline = {"SURRO_URL": "none"}
    card = json.loads(surro("fit", "my costs.csv", "-o", "3", "--time-limit", "1", "--json", env=offline).stdout)
    assert load(surro.folder / card["file"])(x=5) == pytest.approx(40.5, abs=1)
    answer = surro("predict", "my_costs.pt", "x=5", env=offline).stdout
    assert float(answer.removeprefix("Cost (EUR) = ")) == pytest.approx(40.5, abs=1)
    assert "my_costs.pt exists" in surro.refused("fit", "my costs.csv", "-o", "3")
    assert "overwrite the table" in surro.refused("fit", "my costs.csv", "-o", "3", "--save", "./my costs.csv")


def test_fit_keeps_a_model_that_missed_its_goal_and_says_so(surro):
    surro("fit", *HARD, "--time-limit", "0.3", "--save", "rough.pt", code=3)
    assert "missed its goal" in surro("predict", "rough.pt", "a=0", "b=0", "c=0", "d=0").stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["train", "absent.csv", "-o", "y"], "absent.csv: No such file"),
        (["train", "t.csv"], "-o COLUMN. The columns are 'id', 'x', 'Cost (EUR)'"),
        (["train", "t.csv", "-o", "price"], "no column 'price'"),
        (["train", "sine_ration"], "Did you mean 'sine_ratio'?"),
        (["fit", "sine_ration"], "Did you mean 'sine_ratio'?"),
        (["fit", "sine_ratio", "--save", "no/such.pt"], "cannot write"),
    ],
)
def test_a_mistake_gets_one_line(surro, arguments, advice):
    (surro.folder / "t.csv").write_text(TABLE)
    assert advice in surro.refused(*arguments)


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("x >= 1", {"output": "x >= 1"}),
        ("where(x == 1, 2, 3)", {"output": "where(x == 1, 2, 3)"}),
        ("y = x <= 1; z=x != 2;", {"y": "x <= 1", "z": "x != 2"}),
    ],
)
def test_a_comparison_is_not_an_equation(text, outputs):
    assert {output.name: output.formula for output in Source(text, ["x=0:2"]).formulas().outputs} == outputs


@pytest.mark.parametrize(
    ("text", "inputs", "advice"),
    [
        ("sin(x)", None, "-i x=0:1"),
        ("x", ["x=0..1"], "NAME=LOW:HIGH"),
        ("x", ["x=0:pi"], "two numbers"),
        ("x", ["x=0:1", "x=1:2"], "twice"),
        ("y = x; 2*x", ["x=0:1"], "name each one's output"),
    ],
)
def test_a_faulty_formula_is_explained(text, inputs, advice):
    with pytest.raises(InvalidInput, match=advice):
        Source(text, inputs).formulas()


def test_any_setting_can_be_set():
    others = ["optimizer.name=adam", "network.search.width=[2, 4]", 'max_abs_error={"y": 1}']
    settings = Training(seed=3, others=others).settings()
    assert (settings.seed, settings.optimizer.name, settings.network.search.width) == (3, "adam", (2, 4))
    assert settings.max_abs_error == {"y": 1}
    for wrong in ("seed=4", "seed.x=1", "netwrk.hidden=[1]", "threads"):
        with pytest.raises(InvalidInput, match="--set"):
            Training(seed=3, others=[wrong]).settings()
