"""What a model must achieve to count as good enough. Neither torch nor SciPy here."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.errors import InvalidInput, suggestion
from surro.model.moments import one_sign
from surro.model.settings import Settings
from surro.targets.definition import Target
from surro.training import options

DEFAULT_NRMSE = 1e-5
DEFAULT_ERROR_RATE = 0.002


@dataclass(frozen=True)
class Goal:
    """Bounds, each (outputs,). A bound is infinite where nothing is asked, and 0 for "as low as the time allows"."""

    tolerance: Array
    max_abs_error: Array
    max_rel_error: Array
    unstated: bool = False  # whether a function's user named no goal and no network, and so expects every digit right

    @classmethod
    def of(cls, target: Target, settings: Settings) -> Self:
        def each(field: str, default: float) -> Array:
            given = getattr(settings, field)
            if not isinstance(given, dict):
                return np.full(len(target.outputs), default if given is None else given)
            for name in given.keys() - set(target.output_names):
                raise InvalidInput(f"{field}: there is no output {name!r}.{suggestion(name, target.output_names)}")
            return np.array([given.get(name, default) for name in target.output_names])

        absolute, relative = each("max_abs_error", math.inf), each("max_rel_error", math.inf)
        usual = math.inf if target.kind == "table" else DEFAULT_ERROR_RATE if target.classes else DEFAULT_NRMSE
        tolerance = each("tolerance", math.nan)
        unbounded = np.isinf(absolute) & np.isinf(relative)
        stated = (settings.tolerance, settings.max_abs_error, settings.max_rel_error) != (None,) * 3
        unstated = usual == DEFAULT_NRMSE and not stated and not options.fixing_points(settings)
        tolerance = np.where(np.isnan(tolerance), np.where(unbounded, usual, math.inf), tolerance)
        return cls(tolerance, absolute, relative, unstated)

    @property
    def bounds(self) -> Array:
        """(3, outputs)."""
        return np.array([self.tolerance, self.max_abs_error, self.max_rel_error])

    @property
    def bounds_largest(self) -> bool:
        """Whether any output's largest error is bounded."""
        return bool(np.isfinite(self.bounds[1:]).any())

    def of_outputs(self, outputs: Indices) -> Self:
        return type(self)(
            self.tolerance[outputs], self.max_abs_error[outputs], self.max_rel_error[outputs], self.unstated
        )

    def halved(self) -> Self:
        return type(self)(self.tolerance / 2, self.max_abs_error / 2, self.max_rel_error / 2, self.unstated)

    def working(self, target: Target) -> Self:
        """What training aims for. With nothing asked of an output, that is a formula's usual tolerance."""
        usual = 0.0 if target.classes else DEFAULT_NRMSE
        return replace(self, tolerance=np.where(np.isinf(self.bounds).all(axis=0), usual, self.tolerance))

    def check(self, target: Target, y: Array) -> None:
        """Refuse what these values show to have no meaning."""
        by_ratio = np.isfinite(self.max_rel_error) | [output.scale == "log" for output in target.outputs]
        for j in np.flatnonzero(by_ratio & (one_sign(y) == 0)).tolist() if len(y) else ():
            raise InvalidInput(
                f"output {target.output_names[j]!r} reaches or crosses zero, so it can have neither a log scale "
                "nor a max_rel_error; bound it with max_abs_error"
            )
