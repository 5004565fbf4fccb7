"""Surro turns a function into a small, very accurate neural network.

>>> model = surro.fit("sin(x) * y", {"x": (0, 3), "y": (1, 2)}, tolerance=1e-6)
>>> model([[1.0, 1.5]])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surro.errors import DamagedModel, InvalidInput, OutOfDomain, SurroError, TooLarge, TrainingFailed

if TYPE_CHECKING:
    from surro.model.file import load
    from surro.model.model import Model
    from surro.model.rows import Indexed
    from surro.targets.python import target
    from surro.training.fit import fit

__version__ = "0.1.0"
__all__ = [
    "DamagedModel",
    "Indexed",
    "InvalidInput",
    "Model",
    "OutOfDomain",
    "SurroError",
    "TooLarge",
    "TrainingFailed",
    "fit",
    "load",
    "target",
]

# Loaded on first use, so that `import surro` costs neither torch nor NumPy.
_HOMES = {
    "Indexed": "model.rows",
    "Model": "model.model",
    "fit": "training.fit",
    "load": "model.file",
    "target": "targets.python",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'surro' has no attribute {name!r}")
    return getattr(import_module(f"surro.{_HOMES[name]}"), name)
