"""The dashboard as people use it, in Chromium, against a real server."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

import surro
from tests.needs import ROOT, require
from tests.service import browsers
from tests.service.publishing import publish, unproven
from tests.service.servers import KINKED, TIMEOUT_SECONDS

KEY = "a-long-key-for-the-dashboard"
MARKUP = "<img src=x onerror=alert(1)>"
QUOTES = 'it\'s "$(exit 1)" `x` \\n'


class Visitor:
    """One tab. `faults` has its uncaught errors, breaches of its content policy, and requests that it must not make."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        page.on("request", self._inspect)

    def _inspect(self, request):
        if not request.url.removeprefix("blob:").startswith(self.url) or KEY in request.url:
            self.faults.append(request.url)

    def open(self, place=""):
        self.page.goto(f"{self.url}/#/{place}")

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).last.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def type(self, values):
        for label, text in values.items():
            self.field(label).fill(str(text))

    def sees(self, *texts, within="main"):
        for text in texts:
            expect(self.page.locator(within)).to_contain_text(text)

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def chart(self, label):
        """What Chart.js has drawn: `{label: points}` and the kind of the vertical scale."""
        return self.page.get_by_role("img", name=label).evaluate("""canvas => {
            const { data, scales } = Chart.getChart(canvas);
            return [Object.fromEntries(data.datasets.map(each => [each.label, each.data])), scales.y.type];
        }""")

    def drop(self, name, text):
        expect(self.field("Tolerance")).to_be_visible()
        make = "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d; }"
        self.page.dispatch_event("main", "drop", {"dataTransfer": self.page.evaluate_handle(make, [name, text])})

    def download(self, title, folder):
        with self.page.expect_download() as began:
            self.press(f"Download {title}")
        began.value.save_as(path := folder / began.value.suggested_filename)
        return path


@pytest.fixture(scope="module")
def browser():
    require(browsers.CHROMIUM, "needs chromium on PATH")
    expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
    with browsers.chromium() as running:
        yield running


@pytest.fixture(scope="module")
def keyed(module_server):
    """Every journey is made with a key, since that is the harder case."""
    return module_server(api_key=KEY)


@pytest.fixture
def visit(browser):
    context, visitors = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def begin(server):
        visitors.append(Visitor(context.new_page(), server.url))
        return visitors[-1]

    yield begin
    context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []


@pytest.fixture
def user(visit, keyed):
    visitor = visit(keyed)
    visitor.open()
    visitor.field("API key").fill(KEY)
    visitor.page.keyboard.press("Enter")
    visitor.sees("Train a model")
    return visitor


def csv(header, rows):
    quoted = ['"' + name.replace('"', '""') + '"' for name in header]
    return "\n".join(",".join(map(str, row)) for row in [quoted, *rows])


def test_from_a_formula_to_a_download(user, keyed, tmp_path):
    user.type({"Formula": "force = 0.6 * area * v^2 + 1e-3*pi"})
    expect(user.page.locator(".range code")).to_have_text(["area", "v"])
    user.type({"area from": 0.5, "area to": 3, "v to": 50, "Tolerance": "1e-4"})
    user.press("Train")
    user.sees("Version 1 met its goal: NRMSE ≤ 1e-4", "force is typically off by")
    curves, scale = user.chart("Loss curves")
    assert scale == "logarithmic"
    assert {point["y"] for point in curves["Tolerance 1e-4"]} == {1e-4}

    user.press("Open the model", "link")
    expect(user.page.get_by_role("img", name="Surface of force")).to_be_visible()
    expect(user.page.get_by_role("img", name="Error map")).to_be_visible()
    drawn = user.chart("Real against predicted")[0][""]
    samples = keyed.ask("GET", "/models/force/versions/1/samples")
    assert [[point["x"]] for point in drawn] == samples["actual"]
    expect(user.page.locator(".bars dt")).to_have_text(["v", "area"])

    user.press("Curve")
    user.page.get_by_role("slider", name="v").press("End")
    user.settle()
    curves = user.chart("Curve of force")[0]
    assert curves["True"][-1] == {"x": 3, "y": pytest.approx(4500 + 1e-3 * np.pi)}
    assert curves["Model"][-1]["y"] == keyed.predict("force", [[3, 50]])["outputs"][0][0]

    form = user.page.get_by_role("region", name="Try a point")
    form.get_by_label("area").fill("1.5")
    form.get_by_label("v", exact=True).fill("20")
    expect(form.locator("b")).to_have_text(re.compile(r"^3(59|60)\b"))
    form.get_by_label("v", exact=True).fill("51")
    user.sees("The model refuses this point", "v must be from 0 to 50")
    user.press("Answer anyway")
    user.sees("Outside the domain")

    user.press("Use", "link")
    file = user.download("TorchScript", tmp_path)
    assert file.name == "force-v1.pt"
    assert surro.load(file)(area=1.5, v=20) == pytest.approx(360, rel=0.01)
    user.press("Details", "link")
    user.sees("NRMSE of derivatives", "0.5 to 3", "Networks")


def test_faults_in_a_formula_and_its_ranges_are_pointed_at(user):
    user.type({"Formula": "a = x^2\nb = exp(-x / tau) + * e"})
    expect(user.page.locator("mark")).to_have_text("*")
    expect(user.page.locator(".range code")).to_have_text(["x", "tau"])
    user.page.get_by_label("e is the constant").uncheck()
    expect(user.page.locator(".range code")).to_have_text(["x", "tau", "e"])
    user.press("Train")
    expect(user.field("Formula")).to_be_focused()
    assert user.field("Formula").evaluate("editor => editor.selectionStart") == 28

    user.type({"Formula": "undefined_here = log(x)", "x from": "-1,5"})
    assert user.field("x from").evaluate("input => input.validationMessage").startswith("Write a number")
    user.type({"x from": 2})
    user.press("Train")
    user.sees("must be less than high")
    user.type({"x from": -1})
    user.press("Train")
    user.sees("Training failed")
    user.press("Edit the formula", "link")
    expect(user.field("Formula")).to_have_value("undefined_here = log(x)")
    expect(user.field("x from")).to_have_value("-1")


def test_a_job_is_followed_live_and_cancelled(user, keyed):
    job = keyed.long_job(tolerance=1e-9)
    user.open(f"jobs/{job['id']}")
    user.sees("Running")
    last = user.chart("Loss curves")[0]["Training"][-1]["x"]
    while user.chart("Loss curves")[0]["Training"][-1]["x"] == last:
        user.page.wait_for_timeout(100)
    user.press("Cancel job")
    user.sees("The job was cancelled")
    assert keyed.job(job)["status"] == "cancelled"
    user.press("Jobs", "link")
    user.field("Status").select_option("cancelled")
    expect(user.page.locator("tbody tr")).to_have_text([re.compile("kinked.*Cancelled")])


def test_a_missed_goal_shows_everywhere(user, keyed):
    keyed.ask("POST", "/targets", json=KINKED)
    user.open("train?target=kinked&model=missed")
    user.page.get_by_text("More settings").click()
    user.type({"Hidden": "3, 2", "Max steps": 5})
    user.field("Activation").select_option("tanh")
    user.press("Train")
    user.sees("missed its goal: NRMSE ≤ 1e-5", "The steps ran out")
    assert keyed.ask("GET", "/models/missed/versions/1")["architecture"]["members"][0]["hidden"] == [3, 2]
    for section in ("Jobs", "Models"):
        user.press(section, "link")
        expect(user.page.locator("tbody tr", has_text="missed").first).to_contain_text("Goal missed")


def test_a_goal_that_is_missed_by_the_upper_bound_alone_is_explained(user, keyed):
    publish(keyed.data_dir, unproven(), "unproven")
    user.open("models/unproven")
    user.sees("missed its goal", "0.8% of its spread, and with 95% confidence at most 1.3%")
    user.sees("0.008, is within the tolerance. But the goal goes by the upper bound, 0.013")
    user.sees("in whole groups, by x0", "covers under 1% of the domain")
    form = user.page.get_by_role("region", name="Try a point")
    expect(form.locator("dd").first).to_have_text(re.compile(r"\dno interval"))


def test_a_version_is_validated_on_a_new_table(user, keyed):
    keyed.register("checked", "a * b", a=(0, 1), b=(1, 2))
    keyed.train("checked", tolerance=1e-3)
    user.open("models/checked")
    user.press("Validate", "link")
    rows = [[a, 1.5, 1.5 * a + 0.25] for a in (0.2, 0.4, 0.6, 3)]
    for header, texts in [("abz", ["there is no column 'y'"]), ("aby", ["off by 0.25", "domain25%", "intervals0%"])]:
        file = {"name": f"{header}.csv", "mimeType": "text/csv", "buffer": csv(header, rows).encode()}
        user.page.locator("input[type=file]").set_input_files(file)
        user.sees(*texts)


def test_versions_are_replaced_compared_and_rolled_back(user, keyed):
    keyed.register("slope", "2 * x", x=(0, 1))
    keyed.train("slope")
    user.type({"Formula": "3 * x", "Model name": "slope"})
    user.press("Train")
    user.press("Replace")
    user.press("Open the model", "link")
    user.press("Versions", "link")
    expect(user.page.get_by_role("row", name="Function")).to_have_text("Functiony = 2 * xy = 3 * x")
    user.press("Roll back")
    user.page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    user.sees("Make current")
    assert keyed.predict("slope", [[1]])["version"] == 1
    user.press("Delete the model")
    user.page.get_by_role("dialog").get_by_role("button", name="Delete the model").click()
    expect(user.page).to_have_title("Models · Surro")
    assert keyed.http.get("/models/slope").status_code == 404


def test_a_dropped_table_with_awkward_names(user, keyed, tmp_path):
    rng = np.random.default_rng(0)
    a = rng.random(120).round(4)
    b = (a + 0.05 * rng.random(120)).round(4)  # the rows lie along a diagonal, so most of the plane is refused
    rows = [[i + 1, a[i], b[i], ["<b>x", "y'"][i % 2], round(a[i] + b[i] + i % 2, 4)] for i in range(120)]
    rows[4][1] = ""
    user.drop("my <table>.csv", csv(["id", MARKUP, QUOTES, "__proto__", "<i>out</i>"], rows))
    user.sees("Which column should the model predict?")
    expect(user.field("Use of id")).to_have_value("ignore")
    user.field("Use of <i>out</i>").select_option("output")
    user.sees("Predicts <i>out</i> from", "119 of 120 rows")
    user.type({"Time limit in seconds": 1})
    user.press("Train")
    user.press("Open the model", "link")
    user.sees("a linear fit gets", "1 row: the value of", "The column id", MARKUP, QUOTES)
    user.field("First input").select_option(label=MARKUP)
    user.field("Second input").select_option(label=QUOTES)
    user.press("Curve")
    user.sees("The model refuses")
    user.settle()
    curve = user.chart("Curve of <i>out</i>")[0]["Model"]
    assert 0 < sum(point["y"] is None for point in curve) < len(curve)
    expect(user.page.locator("main img")).to_have_count(0)
    assert "has no formula" in keyed.http.post("/models/my_table_/versions/1/truth", json={"inputs": [[0]]}).text

    user.press("Use", "link")
    user.download("TorchScript", tmp_path)
    printed = {}
    for title in ("curl", "Python", "In process"):
        user.press(title)
        user.press("Copy")
        user.sees("Copied")
        code = user.page.evaluate("navigator.clipboard.readText()")
        assert KEY not in code
        command = ["bash" if title == "curl" else sys.executable, "-c", code]
        env = os.environ | {"SURRO_API_KEY": KEY, "NO_PROXY": "*"}
        printed[title] = json.loads(
            subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True).stdout
        )
    assert printed["curl"]["outputs"] == [{"<i>out</i>": pytest.approx(printed["Python"])}]
    assert printed["In process"] == pytest.approx(printed["Python"])


def test_the_reader_asks_for_the_decimal_mark(user):
    text = "x\ty\n" + "".join(f"{1 + 7 * i % 11},{100 + 7 * i}\t{i * i % 17}\n" for i in range(1, 30))
    user.press("File")
    user.page.locator("[type=file]").set_input_files({"name": "m.csv", "mimeType": "text/csv", "buffer": text.encode()})
    expect(user.field("Decimal mark")).to_have_class("wanted")
    user.field("Use of y").select_option("output")
    user.sees("Set decimal", within="[role=alert]")
    user.field("Decimal mark").select_option(",")
    user.sees("8.107", "Predicts y from x")
    expect(user.field("Use of x")).to_have_value("input")


def test_a_table_is_given_its_groups_and_bounds(user, keyed):
    rows = [[i // 10, 1 + i // 10 * 0.5, i % 10, (i // 10 + i % 10) / 7] for i in range(60)]
    rows[3][3] = rows[17][3] = -999
    user.drop("curves.csv", csv(["batch", "R", "t", "y"], rows))
    user.field("Use of y").select_option("output")
    user.sees("Predicts y from batch, R, t", "2 rows: the value of 'y' is -999")
    user.page.get_by_text("How the rows were sampled").click()
    user.field("Group by batch").check()
    user.sees("Predicts y from R, t")
    user.type({"t sampled to": 5})
    user.field("t sampled to").press("Enter")
    user.sees("outside [0.0, 5.0]")
    user.type({"t sampled to": 12, "Time limit in seconds": 1})
    user.press("Train")
    user.press("Open the model", "link")
    target = keyed.ask("GET", "/targets/curves")
    assert (target["groups"], target["bounded"]) == (["batch"], ["t"])
    assert [(each["low"], each["high"]) for each in target["inputs"]] == [(1, 3.5), (0, 12)]


def test_typeset_mathematics_names_no_input_unless_it_was_declared(user, keyed):
    for formula, inputs in {
        "½·m·v²": ["m", "v"],
        "π*r^2 + π_1": ["r", "π_1"],
        "e⁻ˣ * √y + πz²": ["x", "y", "z"],
    }.items():
        user.type({"Formula": formula})
        expect(user.page.locator(".range code")).to_have_text(inputs)
    keyed.register("declared", "v² * π", **{"v²": (0, 1), "π": (0, 1)})
    user.open("train?edit=declared")
    expect(user.page.locator(".range code")).to_have_text(["v²", "π"])


def test_an_example_classifier_shows_its_regions(user):
    for name in user.page.locator(".chip").all_inner_texts():
        user.open()
        user.press(name, "link")
        expect(user.field("Target")).to_have_value(name)
    user.open("train?target=circle&tolerance=0.02")
    user.press("Train")
    user.press("Open the model", "link")
    user.sees("error rate ≤ 2%", "gets the right class", "True ↓")
    regions = user.page.get_by_role("img", name="Decision regions")
    regions.hover()
    user.sees(re.compile(r"x2 = [-\d.]+: 1 \("))
    user.press("Curve")
    user.settle()
    assert user.chart("Curve of y")[0]["1"][120] == {"x": 0, "y": pytest.approx(1, abs=0.1)}


def test_a_wrong_key_is_asked_for_again_and_a_right_one_can_be_forgotten(visit, keyed):
    user = visit(keyed)
    user.open("targets")
    user.field("API key").fill("wröng")
    user.press("Continue")
    user.sees("That key is wrong", within="dialog")
    user.field("API key").fill(KEY)
    user.press("Continue")
    user.sees("sine_ratio")
    user.press("Forget key")
    user.sees("needs a key", within="dialog")


def test_a_narrow_dark_screen_and_the_keyboard_alone(user):
    page = user.page
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    user.field("Formula").focus()
    page.keyboard.type("keys = sin(a) + b")
    page.keyboard.press("Control+Enter")
    user.sees("met its goal")
    expect(page.get_by_role("link", name="Open the model")).to_be_focused()
    job = page.url.partition("#/")[2]
    page.keyboard.press("Enter")
    surface = page.get_by_role("img", name="Surface of keys")
    before = surface.screenshot()
    surface.press("ArrowLeft")
    surface.blur()
    assert surface.screenshot() != before

    tabs = [f"models/keys?tab={tab}" for tab in ("validate", "use", "versions", "details", "overview")]
    for place in ["train", job, "jobs", "targets", "models", *tabs]:
        user.open(place)
        user.settle()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, place
    user.press("Light")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_empty_and_error_states_with_no_key(visit, new_server):
    server = new_server(workers=0)
    user = visit(server)
    for place, text in [
        ("models", "No models yet"),
        ("jobs", "No jobs yet"),
        ("models/x", "no model named"),
        ("x", "no such page"),
    ]:
        user.open(place)
        user.sees(text)
    user.open(f"jobs/{server.submit('circle')['id']}")
    user.sees("Waiting for a free worker")
    user.page.context.set_offline(True)
    user.sees("The server does not answer")
    user.press("Targets", "link")
    user.sees("Try again")
    user.page.context.set_offline(False)
    user.press("Try again")
    user.sees("sine_ratio")


def test_stored_evaluations_are_deleted_only_after_a_question(visit, new_server, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "service" / "data" / "0.1.0-python-targets.zip", tmp_path)
    server = new_server(data_dir=tmp_path, workers=0)
    user = visit(server)
    user.open("targets")
    for answer, left in (("Cancel", ["root", "wave"]), ("Delete", ["root"])):
        user.press("Delete all: evaluations of wave")
        user.sees("Delete 40 evaluations of wave?", within="dialog")
        user.press(answer)
        expect(user.page.get_by_role("button", name="Delete all")).to_have_count(len(left))
        assert [each["target"] for each in server.listed("/evaluations")] == left
