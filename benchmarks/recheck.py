"""How often the re-check finds a change to part of the box, and how often it sets aside evaluations that still hold.

python -m benchmarks.recheck
"""

from collections.abc import Callable, Iterator

import numpy as np

from surro.arrays import Array
from surro.targets.definition import Input, Output, Target
from surro.targets.evaluations import Evaluations, Series, Stored
from surro.training.data.recheck import Recheck
from surro.training.data.reuse import choose_series
from surro.training.data.space import Space, on_faces, sobol, toward_edges

Function = Callable[[Array, np.random.Generator], Array]
TRIALS = 1000
STORES = {"60 calls of 10 s": (60, 10.0), "300 of 50 ms": (300, 0.05), "2,000 of 1 ms": (2000, 0.001)}


def smooth(x: Array, rng: np.random.Generator) -> Array:
    return np.asarray(np.exp(x.mean(axis=1, keepdims=True)))


def failing(function: Function, share: float = 0.2) -> Function:
    return lambda x, rng: np.where(rng.random((len(x), 1)) < share, np.nan, function(x, rng))


def noisy(x: Array, rng: np.random.Generator) -> Array:
    return smooth(x, rng) + 0.01 * rng.standard_normal((len(x), 1))


def unevenly_noisy(x: Array, rng: np.random.Generator) -> Array:
    return np.asarray(smooth(x, rng) + 1e-4 * 100 ** x[:, :1] * rng.standard_normal((len(x), 1)))


def changed(share: float, function: Function = smooth) -> Function:
    """Half as much again in a cube at the middle of the box, where stored points are fewest."""

    def new(x: Array, rng: np.random.Generator) -> Array:
        inside = (np.abs(x - 0.5) < share ** (1 / x.shape[1]) / 2).all(axis=1, keepdims=True)
        return np.asarray(function(x, rng) * (1 + 0.5 * inside))

    return new


CASES: dict[str, tuple[Function, Function]] = {
    "none, a fifth of the calls fail": (failing(smooth), failing(smooth)),
    "none, noisy": (noisy, noisy),
    "none, noisy, a fifth fail": (failing(noisy), failing(noisy)),
    "none, noise that varies 100-fold": (unevenly_noisy, unevenly_noisy),
    "60 % of the box": (smooth, changed(0.6)),
    "20 % of the box": (smooth, changed(0.2)),
    "5 % of the box": (smooth, changed(0.05)),
    "60 %, a fifth fail": (failing(smooth), failing(changed(0.6))),
    "60 %, noisy": (noisy, changed(0.6, noisy)),
    "5 %, noisy": (noisy, changed(0.05, noisy)),
}


def stored_points(count: int, inputs: int, rng: np.random.Generator) -> Array:
    """As training leaves them: half evenly spread, and the rest toward the faces or on them."""
    even, near, on = np.split(sobol(count, inputs, rng), [count // 2, 4 * count // 5])
    return np.unique(np.vstack([even, toward_edges(near), on_faces(on, rng)]), axis=0)


def trial(old: Function, new: Function, count: int, seconds: float, seed: int) -> tuple[bool, int]:
    """Whether the stored evaluations are given up, and the calls that this took. There are 2 to 5 inputs."""
    rng, inputs = np.random.default_rng(seed), 2 + seed % 4

    def evaluations(function: Function, x: Array) -> Evaluations:
        return Evaluations(x, function(x, rng), np.full(len(x), seconds), [""] * len(x))

    def afresh(x: Array) -> Iterator[Evaluations]:
        yield evaluations(new, x)

    columns = [Input(name=f"x{i}", low=0, high=1) for i in range(inputs)]
    space = Space.of(Target(name="f", kind="python", inputs=columns, outputs=[Output(name="y")]))
    stored = Stored([Series("old", evaluations(old, stored_points(count, inputs, rng)))], before="old")
    reuse = choose_series(stored, recheck := Recheck(space, afresh, np.inf, 1, rng), 1)
    return not reuse or reuse.changed, recheck.calls


def main() -> None:
    print("| change |", " | ".join(STORES), "|\n" + "|---" * (1 + len(STORES)) + "|")
    for name, (old, new) in CASES.items():
        trials = [[trial(old, new, *store, seed) for seed in range(TRIALS)] for store in STORES.values()]
        means = np.mean(trials, axis=1)
        print(f"| {name} |", " | ".join(f"{100 * rate:.1f} % ({calls:.0f})" for rate, calls in means), "|", flush=True)


if __name__ == "__main__":
    main()
