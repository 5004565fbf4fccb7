"""Loaded by schemathesis. It keeps each request short, and keeps what later requests need in order to get far."""

import os

import requests
import schemathesis

KEPT = "sine_ratio"
files_sent = set()


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.query and _is_long(case.query.get("wait")):
        case.query["wait"] = 0.01
    path = case.path_parameters or {}
    if case.operation.method.upper() == "DELETE" and path.get("name") == KEPT:
        path["name"] = "spare"
    if str(path.get("id")).endswith(("0", "a")):  # no generator would hit on a real id
        path["id"] = os.environ["FINISHED_JOB"]
    if isinstance(case.body, dict) and "file" in case.body:
        # The same file, which is no table, comes with each change of the other fields. Those are checked before the
        # file is, and an empty file is refused without the start of a reader.
        sent = case.path, repr(getattr(case.body["file"], "data", case.body["file"])), repr(case.body.get("encoding"))
        if sent in files_sent:
            case.body = case.body | {"file": b""}
        files_sent.add(sent)


@schemathesis.hook
def after_call(context, case, response):
    if case.path == "/train" and response.status_code == 202:
        requests.post(f"{case.operation.base_url.rstrip('/')}/jobs/{response.json()['id']}/cancel", timeout=60)


def _is_long(wait):
    try:
        return 0.01 < float(wait[-1] if isinstance(wait, list) else wait) <= 3600
    except (TypeError, ValueError, IndexError, OverflowError):
        return False
