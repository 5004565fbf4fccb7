"""The targets that every installation has."""

import math
from functools import cache

import numpy as np

from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function, Table


def _formula(
    name: str, description: str, formula: str, classes: list[str] | None = None, **ranges: tuple[float, float]
) -> Function:
    inputs = [Input(name=column, low=low, high=high) for column, (low, high) in ranges.items()]
    output = Output(name="y", formula=formula, classes=classes)
    return Function.of_formulas(Target(name=name, description=description, inputs=inputs, outputs=[output]))


def _region(name: str, shape: str, inside: str) -> Function:
    return _formula(name, f"Class 1 inside {shape}, class 0 outside.", inside, ["0", "1"], x1=(-1, 1), x2=(-1, 1))


def _inside_polygon(sides: int, radius: float, centre: float = 0) -> str:
    """A regular polygon with a corner at the top, centred on the x1 axis."""
    normals = [math.pi / 2 + math.pi * (2 * side + 1) / sides for side in range(sides)]
    x1 = f"(x1 {-centre:+})" if centre else "x1"
    distances = ", ".join(f"{round(math.cos(a), 15)}*{x1} {round(math.sin(a), 15):+}*x2" for a in normals)
    return f"max({distances}) <= {radius}*cos(pi/{sides})"


def _random_map() -> Table:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((100, 1000)), rng.standard_normal((100, 10))
    target = Target(
        name="random_map",
        kind="table",
        description="100 rows of pure noise: a network can memorise them, but nothing generalises.",
        inputs=[Input(name=f"x{i}", low=column.min(), high=column.max()) for i, column in enumerate(x.T, 1)],
        outputs=[Output(name=f"y{i + 1}") for i in range(y.shape[1])],
        rows=len(x),
    )
    return Table(target, x, y)


@cache
def builtins() -> dict[str, Function | Table]:
    wide, angle = (-10, 10), (-0.785, 0.785)
    sources: list[Function | Table] = [
        _formula("reciprocal_sum", "A gentle surface.", "1/x1 + 1/x2", x1=(2, 4), x2=(2, 4)),
        _formula("quadratic_offset", "Inputs far from zero.", "x1^2 + x2 + 100", x1=(10, 20), x2=(100, 400)),
        _formula(
            "sine_ratio", "A wavy surface.", "(1 + sin(2*x1 + 3*x2)) / (3.5 + sin(x1 - x2))", x1=(-2, 2), x2=(-2, 2)
        ),
        _formula(
            "control_law",
            "A controller with eight inputs, two of which have no effect.",
            "(cos(x7) * (0.8*x1 + 1.2*x2 - 2*x8) + 2*x8*x10*sin(x9) - 10*sin(x7)) / cos(x9)",
            None,
            **dict.fromkeys(["x1", "x2", "x3", "x4"], wide),
            **dict.fromkeys(["x7", "x8", "x9", "x10"], angle),
        ),
        _random_map(),
        _region("triangle", "a triangle", _inside_polygon(3, 0.6)),
        _region("polygon", "a pentagon", _inside_polygon(5, 0.6)),
        _region("circle", "a circle", "hypot(x1, x2) <= 0.6"),
        _region("two_regions", "two triangles", f"{_inside_polygon(3, 0.45, -0.5)} or {_inside_polygon(3, 0.45, 0.5)}"),
    ]
    return {source.target.name: source for source in sources}
