"""Mixed, seeded work for a running service, with a record of all that it acknowledged."""

import random
from collections import Counter
from contextlib import suppress
from itertools import count
from threading import Event, Thread

import httpx

import surro

KINKED_FORMULA = "abs(sin(3*a*b + 2*b)) / 100"


class Refused(Exception):
    """503: the service may say that while its store is out."""


class Traffic:
    """Each action runs on a thread of its own, with a random pause of about `pauses[action]` seconds."""

    def __init__(self, url, seed, pauses):
        self.targets = {}  # name: definition
        self.jobs = {}  # id: the offset of its formula, or None for a table
        self.published = {}  # a job's id: (model, version)
        self.counts = Counter()
        self.surprises = []
        self._http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        self._unfinished = set()
        self._numbers = count()
        self._stop = Event()
        self._threads = [
            Thread(target=self._repeat, args=(action, pause, random.Random(f"{seed} {action}")))
            for action, pause in pauses.items()
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._http.close()

    def _repeat(self, action, pause, rng):
        while not self._stop.wait(pause * rng.uniform(0.2, 1.8)):
            try:
                getattr(self, action)(rng)
                self.counts[action] += 1
            except (httpx.TransportError, Refused):
                self.counts["interrupted"] += 1
            except Exception as error:
                self.surprises.append(f"{action}: {error!r}")

    def _ask(self, method, path, **options):
        answer = self._http.request(method, path, **options)
        if answer.status_code == 503:
            raise Refused
        assert answer.is_success, (method, path, answer.status_code, answer.text)
        return answer

    def formula(self, rng):
        """Every fourth runs for some seconds, so that faults find it with a checkpoint."""
        offset, slow = next(self._numbers), rng.random() < 0.25
        formula = f"{offset} + a*b + {KINKED_FORMULA if slow else 0}"
        body = {
            "name": f"formula{offset}",
            "inputs": [{"name": name, "low": 0, "high": 1} for name in "ab"],
            "outputs": [{"name": "y", "formula": formula}],
        }
        self.targets[body["name"]] = self._ask("POST", "/targets", json=body).json()
        self._train(body["name"], offset, rng, **({"tolerance": 0, "time_limit": 3} if slow else {"tolerance": 1e-3}))

    def upload(self, rng):
        rows = [(rng.random(), rng.random()) for _ in range(80)]
        text = "a,b,y\n" + "".join(f"{a},{b},{a * b}\n" for a, b in rows)
        form = {"name": f"table{next(self._numbers)}", "outputs": "y"}
        self.targets[form["name"]] = self._ask("POST", "/targets/upload", data=form, files={"file": text}).json()
        self._train(form["name"], None, rng, time_limit=0.5)

    def _train(self, target, offset, rng, **fields):
        """Into one of a few models, so that versions are allotted side by side. The backlog is kept short."""
        if len(self._unfinished) < 4:
            body = {"target": target, "model": f"model{rng.randrange(5)}", "promote": "always", **fields}
            id = self._ask("POST", "/train", json=body).json()["id"]
            self.jobs[id] = offset
            self._unfinished.add(id)

    def poll(self, rng):
        for id in list(self._unfinished):
            job = self._ask("GET", f"/jobs/{id}").json()
            if job["status"] == "succeeded":
                self.published[id] = job["model"], job["version"]
            if job["status"] not in ("queued", "running"):
                self._unfinished.remove(id)

    def _some_version(self, rng):
        id = rng.choice(list(self.published))
        return id, *self.published[id]

    def predict(self, rng):
        """The answer shows which target its version was trained on."""
        with suppress(IndexError):
            id, model, version = self._some_version(rng)
            body = {"model": model, "version": version, "out_of_domain": "allow"}
            answer = self._ask("POST", "/predict", json={**body, "inputs": [[0.5, 0.5]] * rng.choice([1, 1, 1, 100])})
            assert abs(answer.json()["outputs"][0][0] - (self.jobs[id] or 0) - 0.25) < 0.4, (body, answer.text)

    def browse(self, rng):
        for path in ("/targets", "/jobs", "/models", "/metrics"):
            self._ask("GET", path)
        with suppress(IndexError):
            id, model, version = self._some_version(rng)
            self._ask("GET", f"/jobs/{id}/events")
            self._ask("GET", f"/models/{model}/versions/{version}/samples")
            surro.load(self._ask("GET", f"/models/{model}/versions/{version}/file").content)

    def export(self, rng):
        with suppress(IndexError):
            _, model, version = self._some_version(rng)
            self._ask("GET", f"/models/{model}/versions/{version}/file", params={"format": rng.choice(["onnx", "c"])})

    def cancel(self, rng):
        id = self._ask("POST", "/train", json={"target": "circle", "model": "cancelled", "tolerance": 0}).json()["id"]
        self._stop.wait(0.5)
        assert self._http.post(f"/jobs/{id}/cancel").status_code in (200, 409)
