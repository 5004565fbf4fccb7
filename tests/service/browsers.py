"""A real Chromium, for tests and benchmarks."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        arguments = [*OFFLINE, "--disable-gpu", "--no-first-run"]
        with closing(playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)) as browser:
            yield browser
