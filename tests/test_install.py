"""Surro installed as users install it, outside the checkout: it serves, trains, predicts and shows the dashboard."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from tests.needs import ROOT, require
from tests.service.servers import until

pytestmark = pytest.mark.slow

ENV = {name: value for name, value in os.environ.items() if not name.startswith(("SURRO_", "PYTHON", "GIT_"))}
PIP = ["-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, cwd, **env):
    result = subprocess.run(command, cwd=cwd, env=ENV | env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what git ignores is missing, as it is from a clone."""
    require(shutil.which("git"), "needs git")
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder / ".git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", "init", cwd=folder)
    run(*git, "--work-tree", ROOT, "add", "--all", cwd=ROOT)
    run(*git, "-c", "commit.gpgsign=false", "commit", "--no-verify", "--message", "Test", cwd=folder)
    run(*git, "restore", ".", cwd=folder)
    return folder


def new_environment(folder):
    """Its Python. It borrows this environment's packages, but a folder named in a .pth file has its own .pth files
    ignored, and so the editable install of the checkout stays out."""
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", vars={"base": str(folder)})
    Path(packages, "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin" / "python"


def install(source, folder):
    """The Python of a new environment that has it."""
    python = new_environment(folder)
    run(python, *PIP, "install", *OFFLINE, "--ignore-installed", source, cwd=folder)
    return python


@pytest.fixture(scope="module")
def python(repository, tmp_path_factory):
    """With the wheel installed."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, *PIP, "wheel", *OFFLINE, repository, cwd=folder)
    return install(next(folder.glob("surro-*.whl")), folder / "environment")


def test_an_install_from_git_has_the_files_of_the_wheel(python, repository, tmp_path):
    def files(python):
        [packages] = python.parent.parent.glob("lib/*/site-packages")
        paths = [
            *packages.glob("surro*/entry_points.txt"),
            *packages.glob("surro/**/*"),
            *packages.glob("surro_service/**/*"),
        ]
        return {
            path.relative_to(packages): path.read_bytes() for path in paths if path.is_file() and path.suffix != ".pyc"
        }

    assert files(install(f"git+{repository.as_uri()}", tmp_path)) == files(python) != {}


def test_an_installed_copy_works(python, tmp_path):
    homes = run(python, "-c", "import surro, surro_service as s; print(surro.__file__, s.__file__)", cwd=tmp_path)
    assert all(Path(home).is_relative_to(python.parent.parent) for home in homes.split())

    surro, log = python.with_name("surro"), tmp_path / "log"
    serve = [surro, "serve", "--port", "0", "--data-dir", "data", "--api-processes", "1", "--workers", "1"]
    with log.open("w") as file, subprocess.Popen(serve, cwd=tmp_path, env=ENV, stdout=file, stderr=file) as server:
        try:
            until(lambda: "A worker is ready" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            url = re.search(r"Serving on (\S+)", log.read_text())[1]
            run(surro, "train", "sine_ratio", cwd=tmp_path, SURRO_URL=url)
            answer = run(surro, "predict", "sine_ratio", "x1=0", "x2=0", "--json", cwd=tmp_path, SURRO_URL=url)
            assert json.loads(answer)["rows"][0]["y"] == pytest.approx(2 / 7, abs=1e-4)
            check_dashboard(url)
        finally:
            server.terminate()


def check_dashboard(url):
    """The page, and every file that it, its styles and its scripts refer to."""
    reference = re.compile(
        r"""(?:<(?:script|link|img)\b[^>]*\b(?:src|href)=|\bfrom\s*|\bimport\s*)["']([./\w-]+\.\w+)["']"""
    )
    with httpx.Client(trust_env=False, timeout=60) as http:
        assert http.get(url).raise_for_status().headers["content-type"].startswith("text/html")
        waiting, seen = [httpx.URL(url + "/")], set()
        while waiting:
            if (address := waiting.pop()) not in seen and address.netloc == httpx.URL(url).netloc:
                seen.add(address)
                waiting += map(address.join, reference.findall(http.get(address).raise_for_status().text))
    assert any(address.path.endswith(".js") for address in seen)
