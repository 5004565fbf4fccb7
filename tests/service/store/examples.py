"""What a worker would do to a store, without any training."""

from surro.targets.definition import Input, Output, Target
from surro_service.documents import TrainRequest
from surro_service.store.attempts import Report
from tests.library.model.examples import example


def table(name="table", fingerprint="1"):
    inputs = [Input(name="x", low=0, high=1)]
    return Target(name=name, kind="table", inputs=inputs, outputs=[Output(name="y")], fingerprint=fingerprint, rows=9)


def submit(store, target="sine_ratio", key=None, **fields):
    return store.jobs.submit(TrainRequest(target=target, **fields), key, check=lambda _: None)


def begin(store, target="sine_ratio", worker="worker", **fields):
    return store.attempts.begin(submit(store, target, **fields).id, worker)


def publish(store, attempt, content=b"model", why_not_promote=None):
    store.attempts.publish(attempt, example().card, content, lambda _: why_not_promote)
    return store.jobs.get(attempt.job)


def report(store, attempt, steps=(), checkpoint=None, progress=0.5):
    points = [
        {"step": step, "seconds": step / 10, "train_loss": 1 / (step + 1), "validation_loss": None} for step in steps
    ]
    return store.attempts.report(attempt, Report(progress, 7, points, checkpoint))


def exists(store, key):
    try:
        store.files.read(key)
    except FileNotFoundError:
        return False
    return True
