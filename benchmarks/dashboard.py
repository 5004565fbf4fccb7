"""How long each view of the dashboard takes to draw, with 1,000 models, 10,000 jobs and a history of 100,000 steps."""

import statistics
import uuid
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import surro
from surro_service.settings import ServiceSettings
from surro_service.store import schema
from surro_service.store.store import Store
from tests.service.browsers import chromium
from tests.service.publishing import publish
from tests.service.servers import Server

MODELS, JOBS, STEPS = 1000, 10_000, 100_000
REPEATS = 3

# A view is drawn at the first frame after one in which nothing was marked as busy. Charts draw as they are attached.
WATCH = """
window.drawn = (since) => new Promise((resolve) => {
    const look = () => document.querySelector("main h1") && !document.querySelector("[aria-busy=true]")
        ? requestAnimationFrame(() => resolve(performance.now() - since))
        : requestAnimationFrame(look);
    look();
});
window.first = drawn(0);
"""
FOLLOW = """async (place) => {
    const since = performance.now();
    await new Promise((resolve) => { addEventListener("hashchange", resolve); location.hash = place; });
    return drawn(since);
}"""


def populate(data_dir: Path) -> str:
    """Returns the id of the job with the long history."""
    model = surro.fit("control_law")
    publish(data_dir, model, *(f"model_{number}" for number in range(MODELS - 1)))
    publish(data_dir, surro.fit("circle"), "circle")
    result = {
        "version": 1,
        "promoted": True,
        **model.card.model_dump(mode="json", include={"metrics", "tolerance_met"}),
    }
    common = {"target": "control_law", "request": {"target": "control_law"}, "result": result, "status": "succeeded"}
    common |= {
        "queue": "train",
        "attempts": 1,
        "crashes": 0,
        "progress": 1,
        "evaluations": 0,
        "created_at": schema.now(),
    }
    jobs = [{"id": uuid.uuid4().hex, "number": n, "model": f"model_{n % (MODELS - 1)}", **common} for n in range(JOBS)]
    job = jobs[-1]["id"]
    losses = np.geomspace(1, 1e-10, STEPS) * np.random.default_rng(0).lognormal(size=STEPS)
    history = [
        {"job": job, "step": step, "seconds": step / 100, "train_loss": loss, "validation_loss": 2 * loss}
        for step, loss in enumerate(losses.tolist())
    ]
    settings = ServiceSettings(data_dir=data_dir, database_url=None, storage_url=None)
    with closing(Store(settings)) as store, store.database.exclusive() as connection:
        connection.execute(schema.jobs.insert(), jobs)
        connection.execute(schema.history.insert(), history)
    return job


def measure(browser, url: str, place: str) -> tuple[float, float]:
    """Milliseconds to open a view with an empty cache, and to come back to it from another."""
    with closing(browser.new_context(viewport={"width": 1280, "height": 800})) as context:
        page = context.new_page()
        page.add_init_script(WATCH)
        page.goto(f"{url}/#/{place}")
        opened = page.evaluate("first")
        page.evaluate(FOLLOW, "/train?target=circle")
        followed = page.evaluate(FOLLOW, f"/{place}")
        assert page.get_by_role("alert").all_inner_texts() == []
        return opened, followed


def main() -> None:
    with TemporaryDirectory() as folder, closing(Server(Path(folder), workers=0)) as server:
        job = populate(server.data_dir)
        server.start()
        views = {
            "train": "train",
            "models": "models",
            "jobs": "jobs",
            "targets": "targets",
            "job": f"jobs/{job}",
            "model: overview": "models/model_0",
            "classifier: overview": "models/circle",
            **{f"model: {tab}": f"models/model_0?tab={tab}" for tab in ("use", "versions", "details")},
        }
        print("| view | empty cache, median | slowest | from another view, median |\n|---|--:|--:|--:|")
        with chromium() as browser:
            for name, place in views.items():
                opened, followed = zip(*(measure(browser, server.url, place) for _ in range(REPEATS)), strict=True)
                figures = statistics.median(opened), max(opened), statistics.median(followed)
                print(f"| {name} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
