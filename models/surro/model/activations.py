"""Every activation, defined once.

Each is written over a namespace `xp` with NumPy's names, so that NumPy, torch, the compiled kernel and the exporters
all run the same definition. A value may use arithmetic and `tanh`, `sin`, `exp`, `sqrt`, `abs`; derivatives may also
use `cos` and `sign`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

DECAY_FLOOR = 1e-4  # keeps `decay` smooth at 0


@dataclass(frozen=True)
class Activation:
    value: Callable[[Any, Any], Any]  # (xp, z) -> a
    slope: Callable[[Any, Any, Any], Any]  # (xp, z, a) -> da/dz
    curvature: Callable[[Any, Any, Any, Any], Any]  # (xp, z, a, da/dz) -> d²a/dz²
    onnx: str | None = None  # the operator that computes it in float64, where there is one


def _rectifier(leak: float, onnx: str | None = None) -> Activation:
    mean, half = (1 + leak) / 2, (1 - leak) / 2
    return Activation(
        lambda xp, z: mean * z + half * xp.abs(z),
        lambda xp, z, a: mean + half * xp.sign(z),
        lambda xp, z, a, s: 0 * z,
        onnx,
    )


def _algebraic_slope(xp: Any, z: Any, a: Any) -> Any:
    q = 1 + z * z
    return 1 / (q * xp.sqrt(q))


def _root(xp: Any, z: Any) -> Any:
    return xp.sqrt(xp.abs(z) + DECAY_FLOOR)


ACTIVATIONS = {
    "identity": Activation(lambda xp, z: z, lambda xp, z, a: 0 * z + 1, lambda xp, z, a, s: 0 * z),
    "tanh": Activation(lambda xp, z: xp.tanh(z), lambda xp, z, a: 1 - a * a, lambda xp, z, a, s: -2 * a * s, "Tanh"),
    "sigmoid": Activation(
        lambda xp, z: 0.5 + 0.5 * xp.tanh(0.5 * z),
        lambda xp, z, a: a * (1 - a),
        lambda xp, z, a, s: s * (1 - 2 * a),
        "Sigmoid",
    ),
    "relu": _rectifier(0, "Relu"),
    "leaky_relu": _rectifier(0.01),
    "sin": Activation(lambda xp, z: xp.sin(z), lambda xp, z, a: xp.cos(z), lambda xp, z, a, s: -a, "Sin"),
    # Two squares make an exact product.
    "square": Activation(lambda xp, z: z * z, lambda xp, z, a: 2 * z, lambda xp, z, a, s: 0 * z + 2),
    # Of a squared distance, it is a radial basis function.
    "decay": Activation(
        lambda xp, z: xp.exp(-_root(xp, z)),
        lambda xp, z, a: -a * xp.sign(z) / (2 * _root(xp, z)),
        lambda xp, z, a, s: a * (1 + 1 / _root(xp, z)) / (4 * (xp.abs(z) + DECAY_FLOOR)),
    ),
    # Shaped like tanh, and several times cheaper to evaluate.
    "algebraic": Activation(
        lambda xp, z: z / xp.sqrt(1 + z * z), _algebraic_slope, lambda xp, z, a, s: -3 * z * s / (1 + z * z)
    ),
}
