"""Runs the manual's examples: a page's Python and shell blocks, in order, in an empty folder, against a real server.

A comment on the line before a block changes what becomes of it:

    <!-- not run -->        it is left out
    <!-- fails -->          a shell block that must fail
    <!-- file: NAME -->     it is saved under that name before the server starts

A line `surro serve [--targets FILE]...` is not run itself, but gives the page's server those targets. A page
that calls no server is given none, and one that does not train through it is given no worker.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.service.databases import add_empty_database
from tests.service.servers import Server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?: *<!-- (?P<mark>not run|fails|file:) *(?P<name>[^\n]*?) *-->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
SERVE = re.compile(r"^surro serve((?: +--targets +\S+)*) *&? *(?:#.*)?$", re.MULTILINE)
ADDRESS = re.compile(r"(?:localhost|127\.0\.0\.1):8000")
CALLS_SERVER = re.compile(rf"{ADDRESS.pattern}|Client\(|\bsurro +[a-z]")
TRAINS = re.compile(r"\b(train|submit)\b")
SHELL = 'set -euo pipefail; curl() { command curl --fail-with-body "$@"; }\n'


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    mark: str | None
    name: str | None


def blocks_of(page: str) -> list[Block]:
    """Those that are run or saved."""
    blocks = []
    for found in BLOCK.finditer(page):
        language, text = found["language"], re.sub(rf"(?m)^{found['indent']}", "", found["text"])
        if language == "console":
            text = "".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*\n)", text))
        language = "sh" if language in ("console", "bash", "shell") else language
        if found["mark"] == "file:" or (found["mark"] != "not run" and language in ("python", "sh")):
            line = page.count("\n", 0, found.start("text"))
            blocks.append(Block(line, language, text, found["mark"], found["name"]))
    return blocks


def statement(block: Block, page: Path, address: str) -> str:
    """Python that runs the block. All of a page's statements make one script, so its Python blocks share names."""
    text = ADDRESS.sub(address, block.text)
    if block.language == "python":
        source = "\n" * block.line + text  # so that a traceback gives the page's own lines
        return f"exec(compile({source!r}, {str(page)!r}, 'exec'))"
    text = SERVE.sub("", text)
    assert not re.search(r"surro (serve|worker)|make run", text), f"{page}:{block.line} would start its own server"
    code = f"__import__('subprocess').run({['bash', '-c', SHELL + text]!r}).returncode"
    return f"assert bool({code}) == {block.mark == 'fails'}, 'the shell block at {page.name}:{block.line}'"


def run_page(page: Path, folder: Path) -> subprocess.CompletedProcess:
    blocks, work = blocks_of(page.read_text(encoding="utf-8")), folder / "work"
    shutil.copytree(ROOT / "examples", work / "examples") if (ROOT / "examples").is_dir() else work.mkdir()
    for block in blocks:
        if block.mark == "file:":
            (work / block.name).write_text(block.text, encoding="utf-8")
    steps = [block for block in blocks if block.mark != "file:"]
    options = [shlex.split(found) for step in steps if step.language == "sh" for found in SERVE.findall(step.text)]
    targets = dict.fromkeys(work / file for words in options for file in words[1::2])
    code = "\n".join(step.text for step in steps)
    with closing(Server(folder / "server", targets=list(targets), workers=int(bool(TRAINS.search(code))))) as server:
        if CALLS_SERVER.search(code):
            add_empty_database(server.data_dir)
            server.start()
        address = f"127.0.0.1:{server.settings['port']}"
        (folder / "page.py").write_text("\n".join(statement(step, page, address) for step in steps), encoding="utf-8")
        env = {name: value for name, value in os.environ.items() if not name.startswith("SURRO_")} | {
            "SURRO_URL": f"http://{address}",
            "SURRO_DATA_DIR": str(server.data_dir),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(work), *filter(None, [os.environ.get("PYTHONPATH")])]),
            "no_proxy": "127.0.0.1",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        command = [sys.executable, "-u", "-W", "error", folder / "page.py"]
        return subprocess.run(command, cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=pytest.mark.xdist_group(page.name))  # pages share no fixture
        for page in PAGES
        if blocks_of(page.read_text(encoding="utf-8"))
    ],
)
def test_examples_run(page, tmp_path):
    result = run_page(page, tmp_path)
    print(result.stdout)
    assert result.returncode == 0, result.stderr


def test_a_wrong_example_is_caught(tmp_path):
    lines = [
        *["<!-- not run -->", "```sh", "exit 1", "```"],
        *["<!-- file: data.txt -->", "```text", "saved", "```"],
        *["```python", "word = open('data.txt')", "```"],
        *["```console", "$ curl -s localhost:8000/health", "not a command", "```"],
        *["<!-- fails -->", "```sh", "false", "```"],
        *["```python", "assert word.read() == 'saved\\n'", "word.close()", "```"],
        *["```sh", "curl -s localhost:8000/models/absent | cat", "```"],
    ]
    (page := tmp_path / "page.md").write_text("\n".join(lines))
    result = run_page(page, tmp_path)
    assert result.stderr.endswith(f"the shell block at page.md:{len(lines) - 2}\n")
