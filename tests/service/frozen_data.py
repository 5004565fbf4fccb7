"""Makes the data folder that every later release must open. Run it for a new format only, under a new name:

python -m tests.service.frozen_data tests/service/data/NAME.zip
"""

import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path

from surro_service.settings import ServiceSettings
from surro_service.store.copying import backup
from tests.service.servers import Server

TABLE = "size,colour,price\n" + "".join(
    f"{size},{colour},{size * rate}\n" for size in range(1, 21) for colour, rate in (("red", 2), ("blue", 3))
)
RUNS = "R,on,t,V\n" + "".join(
    f"{R},{on},{t},{on + t / (R + t)}\n" for R, on, t in itertools.product((1, 3, 5, 10), (0, 1), range(10))
)
SIMULATOR = """import surro


@surro.target(inputs={"a": (0, 1)})
def cube(a):
    return a**3
"""
CALLS = [
    {"model": "runs", "inputs": [[2, 1, 4.5]], "interval": 0.9},
    {"model": "steps", "inputs": [[3], [2.999999]]},
    {"model": "cube", "inputs": [[0.5]]},
    {"model": "drag", "inputs": [[20, 1.5]]},
    {"model": "drag", "version": 2, "inputs": [[30, 2]], "jacobian": True},
    {"model": "prices", "inputs": [[7.5, "blue"]], "interval": 0.8},
    {"model": "circle", "inputs": [[0.1, 0.2]]},
]


def main(archive):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sim.py").write_text(SIMULATOR)
        with Server(folder, targets=[folder / "sim.py"]) as server:
            server.register("steps", "floor(x)", x=(0, 5))
            runs = {"name": "runs", "outputs": "V", "groups": "R", "bounds": "t=0:12"}
            server.ask("POST", "/targets/upload", data=runs, files={"file": RUNS})
            for target in ("steps", "runs", "cube"):
                server.train(target, time_limit=2, **({"max_evaluations": 30} if target == "cube" else {}))
            server.register("drag", "0.6 * area * v^2", v=(0, 50), area=(0.5, 3))
            server.ask("POST", "/targets/upload", data={"name": "prices", "outputs": "price"}, files={"file": TABLE})
            server.train("drag", tolerance=1e-4)
            server.train("drag", tolerance=1e-2, promote="never")
            server.train("prices", time_limit=2)
            server.train("circle", tolerance=0.05, time_limit=2)
            answers = [(call, server.ask("POST", "/predict", json=call)) for call in CALLS]
            server.long_job(time_limit=4)
            server.submit("prices", time_limit=1)
        backup(ServiceSettings(data_dir=server.data_dir), folder / "kept")
        shutil.rmtree(folder / "kept" / "scratch")
        (folder / "kept" / "answers.json").write_text(json.dumps(answers))
        shutil.copy(folder / "sim.py", folder / "kept")
        shutil.make_archive(archive.removesuffix(".zip"), "zip", folder / "kept")


if __name__ == "__main__":
    main(sys.argv[1])
