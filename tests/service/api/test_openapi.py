"""The OpenAPI document against a real server. `FUZZ_EXAMPLES` and `FUZZ_SEED` make a longer or another run."""

import os
import subprocess
import sys
from pathlib import Path

from tests.service.servers import TIMEOUT_SECONDS

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def body_examples(document, operation):
    if "requestBody" not in operation:
        return [None]
    content = operation["requestBody"]["content"].get("application/json")
    if content is None:  # a file, which a page cannot fill in
        return []
    named = document["components"]["schemas"].get(content["schema"].get("$ref", "").rpartition("/")[2], {})
    examples = [example["value"] for example in content.get("examples", {}).values()]
    examples = examples or content["schema"].get("examples") or named.get("examples")
    assert examples, f"{operation['operationId']} has no example"
    return examples


def test_every_example_works(new_server):
    server = new_server()
    job = server.train("sine_ratio")
    document = server.ask("GET", "/openapi.json")
    calls = [(method, path, item[method]) for path, item in document["paths"].items() for method in item]
    calls.sort(key=lambda call: -len(call[1]) if call[0] == "delete" else -1000)  # deletions last, innermost first
    refused = {}
    for method, path, operation in calls:
        values = {"id": job["id"], "name": "sine_ratio", "version": 1}
        for parameter in operation.get("parameters", ()):
            if examples := parameter["schema"].get("examples"):
                values[parameter["name"]] = examples[0]
        for body in body_examples(document, operation):
            answer = server.http.request(method, path.format(**values), json=body)
            if not answer.is_success:
                refused[method, path] = answer.status_code
            elif path == "/train":
                assert server.finished(answer.json())["status"] == "succeeded"
                server.ask("PUT", "/models/sine_ratio/current", json={"version": 1})
    # The job has ended, and the version is the current one.
    assert refused == {
        ("post", "/jobs/{id}/cancel"): 409,
        ("delete", "/models/{name}/versions/{version}"): 409,
        ("delete", "/targets/{name}/evaluations"): 404,
    }


def test_generated_requests_get_documented_answers(new_server, tmp_path):
    server = new_server()
    job = server.train("sine_ratio", tolerance=1e-2)
    options = {
        "--checks": ",".join(CHECKS),
        "--phases": "examples,coverage,fuzzing",
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "15"),
        "--seed": os.environ.get("FUZZ_SEED", "0"),
        "--generation-database": "none",
        "--request-timeout": str(TIMEOUT_SECONDS),
        "--suppress-health-check": "all",
        "--warnings": "off",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--no-shrink"]
    env = os.environ | {
        "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing_hooks.py")),
        "FINISHED_JOB": job["id"],
        "no_proxy": "127.0.0.1",
    }
    run = subprocess.run([*command, *map("=".join, options.items())], cwd=tmp_path, env=env, capture_output=True)
    print(run.stdout.decode(), run.stderr.decode())
    assert run.returncode == 0
    ours = [event for event in server.events() if event["logger"].startswith("surro")]
    assert [event for event in ours if event["level"] == "error"] == []
