"""What a model must achieve to count as good enough."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from surro.arrays import Array, Indices
from surro.errors import InvalidInput, suggestion
from surro.model.card import Errors, Metrics
from surro.model.settings import Settings
from surro.targets.definition import Target

DEFAULT_NRMSE = 1e-5
DEFAULT_ERROR_RATE = 0.002


@dataclass(frozen=True)
class Goal:
    """Bounds, each (outputs,). A bound is infinite where nothing is asked, and 0 for "as low as the time allows"."""

    tolerance: Array
    max_abs_error: Array
    max_rel_error: Array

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
        return cls(np.where(np.isnan(tolerance), np.where(unbounded, usual, math.inf), tolerance), absolute, relative)

    def of_outputs(self, outputs: Indices) -> Self:
        return type(self)(*(bound[outputs] for bound in (self.tolerance, self.max_abs_error, self.max_rel_error)))

    def met(self, metrics: Metrics) -> bool | None:
        """None when there is no goal to meet. An error that could not be measured meets no bound."""
        bounds = np.column_stack([self.tolerance, self.max_abs_error, self.max_rel_error])
        errors = np.array([_measured(output) for output in metrics.outputs.values()], dtype=np.float64)
        asked = (bounds > 0) & np.isfinite(bounds)
        return bool((errors[asked] <= bounds[asked]).all()) if asked.any() else None


def _measured(errors: Errors) -> list[float | None]:
    typical = errors.nrmse if errors.accuracy is None else 1 - errors.accuracy
    return [typical, errors.max_abs_error, errors.max_rel_error]
