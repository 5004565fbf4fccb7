"""How long a large table takes to upload, and what memory that costs, beside other readers of the same file.

python -m benchmarks.uploads [--rows 1000000] [FORM]...
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil

from tests.service.servers import Server

COLUMNS = 20
SHORT = {"float_precision": 6}
FORMS = {  # how polars writes each, and how pandas is told to read it
    "csv": ({}, {}),
    "short": (SHORT, {}),
    "quoted": (SHORT | {"quote_style": "always"}, {}),
    "spaces": (SHORT | {"separator": " "}, {"sep": " "}),
    "german": (SHORT | {"separator": ";", "decimal_comma": True}, {"sep": ";", "decimal": ","}),
    "parquet": None,
}


def upload(server: Server, path: Path) -> tuple[dict, float, float, float]:
    """The target, the seconds taken, and in MiB the API process's growth and the reader's peak."""
    [api] = server.children("api")
    before = api_peak = api.memory_info().rss
    reader_peak = 0
    with path.open("rb") as file, ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        fields = {"name": path.name, "outputs": str(COLUMNS)}
        answer = pool.submit(server.ask, "POST", "/targets/upload", data=fields, files={"file": file})
        while not answer.done():
            time.sleep(0.05)
            api_peak = max(api_peak, api.memory_info().rss)
            with suppress(psutil.NoSuchProcess):
                reader_peak = max([reader_peak, *(child.memory_info().rss for child in api.children())])
        return answer.result(), time.perf_counter() - start, (api_peak - before) / 2**20, reader_peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=list(FORMS), metavar="FORM", help=", ".join(FORMS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(arguments.rows, COLUMNS)))
    print("| form | file, MiB | upload, s | pandas reading alone, s | API growth, MiB | reader's peak, MiB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), workers=0) as server:
        for form in arguments.forms:
            path, peer = Path(folder) / form, "–"
            if options := FORMS[form]:
                frame.write_csv(path, **options[0])
                start = time.perf_counter()
                pd.read_csv(path, **options[1])
                peer = f"{time.perf_counter() - start:.1f}"
            else:
                frame.write_parquet(path)
            target, seconds, growth, peak = upload(server, path)
            assert target["rows"] == arguments.rows
            size = path.stat().st_size / 2**20
            print(f"| {form} | {size:.0f} | {seconds:.1f} | {peer} | {growth:.0f} | {peak:.0f} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
