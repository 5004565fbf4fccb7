"""A trained model: a function of the user's inputs that knows where it may be trusted."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from surro.arrays import Array, Indices, Mask
from surro.errors import InvalidInput, OutOfDomain
from surro.files import replacing
from surro.model import derivatives
from surro.model.card import Card, Validation
from surro.model.categories import numbers_are_indices
from surro.model.consistency import check_parts
from surro.model.domain import Domain, Reason, off_levels
from surro.model.intervals import Intervals
from surro.model.kernel.program import Program, machine_code
from surro.model.network import Network
from surro.model.prediction import Format, Policy, Prediction, format_named_by
from surro.model.rows import Indexed, as_rows, rows_of_call, shaped_like
from surro.model.samples import Samples
from surro.targets.rounding import snapped

_POLICIES = get_args(Policy)
_NO_ROWS = np.empty(0, np.int64)
_GAPS = {
    "far_from_data": "is within the ranges, but far from the data that the model was trained on",
    "failure_region": "lies where the function failed during training",
}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Call it with rows, `model([[20, 1.5], [30, 2]])`, or by name, `model(v=20, area=[1.5, 2])`."""

    card: Card
    network: Network
    domain: Domain
    samples: Samples
    intervals: Intervals | None = None
    _program: Program = field(init=False)
    _is_box: bool = field(init=False)
    _takes: Callable[[Any], bool] = field(init=False)  # whether an argument may go to the kernel unread

    def __post_init__(self) -> None:
        card, domain = self.card, self.domain
        check_parts(card, domain, self.samples, self.intervals)
        ranges = np.column_stack([domain.low, domain.high, [bool(column.categories) for column in card.inputs]])
        object.__setattr__(self, "_program", Program(self.network, ranges, len(card.columns), machine_code()))
        object.__setattr__(self, "_is_box", domain.is_box)
        plain = all(numbers_are_indices(column.categories) for column in card.inputs if column.categories)
        object.__setattr__(self, "_takes", self._program.takes if plain else lambda _: False)

    def __call__(self, /, *x: Any, out_of_domain: Policy = "reject", **named: Any) -> Any:
        """The outputs, or class probabilities: `(rows, columns)`. A lone row gives `(columns,)`, or a number."""
        ready = len(x) == 1 and not named and self._takes(x[0])
        rows = x[0] if ready else rows_of_call(x, named, self.card.inputs)
        return shaped_like(rows, self._evaluate(rows, out_of_domain)[1])

    def jacobian(self, /, *x: Any, out_of_domain: Policy = "reject", **named: Any) -> Any:
        """The network's first derivatives in the user's units: `[row][output][input]`, or one row's alone."""
        rows = rows_of_call(x, named, self.card.inputs)
        return shaped_like(rows, self._jacobian(self._evaluate(rows, out_of_domain)[0]))

    def hessian(self, /, *x: Any, out_of_domain: Policy = "reject", **named: Any) -> Any:
        """The network's second derivatives in the user's units: `[row][output][input][input]`, or one row's alone."""
        rows = rows_of_call(x, named, self.card.inputs)
        return shaped_like(rows, self._hessian(self._evaluate(rows, out_of_domain)[0]))

    def predict(
        self,
        x: Any,
        out_of_domain: Policy = "reject",
        *,
        jacobian: bool = False,
        hessian: bool = False,
        interval: float | None = None,
    ) -> Prediction:
        """The outputs with all that goes with them. A clipped row's extras are those of the point it is clipped to."""
        rows, y, outside = self._evaluate(x if self._takes(x) else as_rows(x, self.card.inputs), out_of_domain)
        prediction = Prediction(y, outside)
        if classes := self.card.classes:
            prediction.labels = [classes[index] for index in y.argmax(axis=1).tolist()]
        if jacobian:
            prediction.jacobian = self._jacobian(rows)
        if hessian:
            prediction.hessian = self._hessian(rows)
        if interval is not None:
            prediction.lower, prediction.upper = self._bounds(rows, y, interval)
        return prediction

    def accepts(self, x: Array) -> Mask:
        """For each of (rows, inputs), whether it is inside the domain."""
        beyond = self._beyond(snapped(x, self.domain.low, self.domain.high))
        return ~np.asarray(np.any([beyond.any(axis=1), *self.domain.gaps(x).values()], axis=0))

    def has_interval(self, x: Array) -> Mask:
        """For each of (rows, inputs), whether anything is known of the error there."""
        if self.intervals is None or self.intervals.levels is None:
            return np.full(len(x), self.intervals is not None)
        return ~np.asarray(off_levels(x, self.intervals.levels).any(axis=1))

    def validate(
        self,
        truth: Any,
        *,
        points: int | None = None,
        seed: int = 0,
        vectorized: bool = False,
        reading: Mapping[str, Any] | None = None,
    ) -> Validation:
        """The errors, the intervals' coverage and the share outside the domain, on new data. Nothing is changed.

        `truth` is a table (a file, with `reading` for its options; a data frame; or a pair `(x, y)`), a formula or
        `{output: formula}`, or a Python function, which may be `vectorized`. The last two are tried at `points` random
        points: by default 20,000, or as many from 100 up as ten seconds of calls give.
        """
        from surro.model.validation import validate  # reading tables and calling functions take long to import

        return validate(self, truth, points, seed, vectorized, reading)

    def export(self, format: Format, version: int | None = None, name: str | None = None) -> bytes:
        """The model as a file for another runtime. `name` and `version` label the ONNX graph and the C function."""
        if format == "torchscript":
            from surro.export.torchscript import to_torchscript

            return to_torchscript(self)
        if format == "onnx":
            from surro.export.onnx import to_onnx

            return to_onnx(self, name or self.card.target.name, version)
        if format == "c":
            from surro.export.c import to_c

            return to_c(self, name or self.card.target.name, version).encode()
        raise InvalidInput(f"unknown format {format!r}; choose from {', '.join(get_args(Format))}")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the format that the suffix names, `.onnx` or `.c`, or else the TorchScript that `surro.load` reads.

        A reader sees the old file or the new, never a part.
        """
        with replacing(path) as file:
            file.write(self.export(format_named_by(path) or "torchscript"))

    def __repr__(self) -> str:
        card, metrics = self.card, self.card.metrics
        inputs = [
            f"{column.name} in " + (f"{len(c)} categories" if (c := column.categories) else f"[{low:g}, {high:g}]")
            for column, low, high in zip(card.inputs, self.domain.low, self.domain.high, strict=True)
        ]
        facts = [f"{self.network.weights:,} weights"]
        facts += [f"NRMSE {metrics.nrmse:.2g}"] if metrics.nrmse is not None else []
        facts += [f"accuracy {metrics.accuracy:.4g}"] if metrics.accuracy is not None else []
        facts += ["goal missed"] if card.tolerance_met is False else []
        return f"<Model {card.target.name}: {_some(inputs)} -> {_some(card.target.output_names)}; {', '.join(facts)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.card, self.network, self.domain, self.samples, self.intervals)

    def _evaluate(self, x: Array, policy: Policy) -> tuple[Array, Array, Indices]:
        """The rows as they were evaluated, their outputs, and the numbers of those that are out of the domain."""
        if policy not in _POLICIES:
            raise InvalidInput(f"out_of_domain must be 'reject', 'allow' or 'clip', not {policy!r}")
        y, clean = self._program.run(x)
        if clean and self._is_box:
            return x, y, _NO_ROWS
        x = self._flat(x)
        reasons: dict[Reason, Mask] = {}
        if not clean:
            as_rows(Indexed(x), self.card.inputs)  # names a value that is not finite, or no category
            given, x = x, snapped(x, self.domain.low, self.domain.high)
            reasons["range"] = np.asarray(self._beyond(x).any(axis=1))
            if policy == "clip":
                x = x.clip(self.domain.low, self.domain.high)
            if (x != given).any():
                y, clean = self._program.run(x)
        outside = self._judge(x, reasons | self.domain.gaps(x), policy)
        return x, y if clean else self._finite(y, "output"), outside

    def _flat(self, x: Array) -> Array:
        return x.reshape(-1, len(self.card.inputs))

    def _beyond(self, x: Array) -> Mask:
        return (x < self.domain.low) | (x > self.domain.high)

    def _judge(self, x: Array, reasons: dict[Reason, Mask], policy: Policy) -> Indices:
        """The rows that are out of the domain. Raises for the first one that the policy refuses."""
        found = {reason: rows for reason, rows in reasons.items() if np.count_nonzero(rows)}
        refused = [reason for reason in found if policy == "reject" or (policy == "clip" and reason != "range")]
        if refused:
            first = min(refused, key=lambda reason: found[reason].argmax())
            raise self._refusal(x, int(found[first].argmax()), first)
        return np.flatnonzero(np.any([*found.values()], axis=0)) if found else _NO_ROWS

    def _refusal(self, x: Array, row: int, reason: Reason) -> OutOfDomain:
        if reason != "range":
            cause = self._between_levels(x[row].clip(self.domain.low, self.domain.high), self.domain.levels)
            message = f"row {row} {cause or _GAPS[reason]}. Set out_of_domain to 'allow' to answer anyway."
            return OutOfDomain(message, row=row, reason=reason)
        i = int(self._beyond(x[row]).argmax())
        name, low, high = self.card.inputs[i].name, float(self.domain.low[i]), float(self.domain.high[i])
        message = (
            f"row {row}: input {name!r} is {x[row, i]}, outside the model's range [{low}, {high}]. "
            "Set out_of_domain to 'clip' or 'allow' to answer anyway."
        )
        return OutOfDomain(message, row=row, reason=reason, input=name, low=low, high=high)

    def _between_levels(self, row: Array, levels: Array | None) -> str | None:
        if levels is None or not (off := off_levels(row, levels)).any():
            return None
        i = int(off.argmax())
        known = " and ".join(map(str, np.unique(levels[:, i])))
        return (
            f"has {self.card.inputs[i].name!r} at {row[i]}, but the table has only {known}, and shows nothing of "
            "other values"
        )

    def _jacobian(self, x: Array) -> Array:
        return self._finite(derivatives.jacobian(self.network, self._flat(x)), "Jacobian")

    def _hessian(self, x: Array) -> Array:
        return self._finite(derivatives.hessian(self.network, self._flat(x)), "Hessian")

    def _bounds(self, x: Array, y: Array, level: float) -> tuple[Array, Array]:
        if not 0 < level < 1:
            raise InvalidInput(f"interval must be a level between 0 and 1, such as 0.95, not {level!r}")
        if self.intervals is None:
            why = "a classifier gives probabilities instead" if self.card.classes else "too few points support any"
            raise InvalidInput(f"this model has no intervals: {why}")
        if self.intervals.levels is not None and not (known := self.has_interval(self._flat(x))).all():
            row = int(known.argmin())
            cause = self._between_levels(self._flat(x)[row], self.intervals.levels)
            raise InvalidInput(f"row {row} has no interval: it {cause}", row=row)
        with np.errstate(all="ignore"):
            lower, upper = self.intervals.bounds(self._flat(x), y, level)
        return self._finite(lower, "lower bound"), self._finite(upper, "upper bound")

    def _finite(self, values: Array, what: str) -> Array:
        if (finite := np.isfinite(values)).all():
            return values
        row, column, *_ = map(int, np.unravel_index(finite.argmin(), finite.shape))
        name = self.card.columns[column]
        message = f"row {row}: the model's {what} for {name!r} is not finite; the row is too far from its training data"
        raise InvalidInput(message, row=row, output=name)


def _some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f", … ({len(names)} in all)" if len(names) > most else "")
