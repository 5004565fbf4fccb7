"""A target that wraps an external program, which reads one file and writes another.

surro serve --targets examples/fin.py
surro train fin --max-evaluations 60
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import surro

SOLVER = [sys.executable, str(Path(__file__).with_name("fin_solver.py"))]  # your executable goes here


@surro.target(
    inputs={"length": (0.01, 0.1), "thickness": (0.001, 0.005), "convection": (5, 200, "log")},
    outputs=["heat"],
    workers=2,  # safe, since each call has a folder of its own
    timeout=30,
    version=1,  # raise it when the solver changes
)
def fin(length: float, thickness: float, convection: float) -> float:
    """The heat that a cooling fin sheds, in watts for each metre of its width."""
    with TemporaryDirectory() as folder:
        Path(folder, "fin.in").write_text(f"{length!r} {thickness!r} {convection!r}\n")
        subprocess.run(SOLVER, cwd=folder, check=True, capture_output=True)
        return float(Path(folder, "fin.out").read_text())
