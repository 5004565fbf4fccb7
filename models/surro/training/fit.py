"""From a target to a model: read the arguments, open the data, run the loop, and write the card."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from threadpoolctl import ThreadpoolController

from surro.errors import InvalidInput, suggestion
from surro.model.model import Model
from surro.model.settings import Settings
from surro.schema import explain
from surro.targets import tables
from surro.targets.builtin import builtins
from surro.targets.definition import Target
from surro.targets.equations import formula_target
from surro.targets.python import Bounds
from surro.targets.simulator import Simulator
from surro.targets.source import Function, Table
from surro.training.assessment.domain import table_domain
from surro.training.budget import Run
from surro.training.card import write_up
from surro.training.data.data import Data
from surro.training.data.groups import find_groupings
from surro.training.data.observations import Observations
from surro.training.data.oracles import FormulaOracle
from surro.training.data.simulator import HOPELESS_CALLS, SimulatorOracle
from surro.training.data.space import Space
from surro.training.feasibility import check
from surro.training.goal import Goal
from surro.training.loop import learn
from surro.training.progress import Watcher
from surro.training.sampling.designs import design, first_design
from surro.training.sampling.probes import refuse_singular_points

Columns = Sequence[str | int] | str | int
Source = Function | Table | Simulator


def fit(
    what: Any,
    bounds: Bounds | None = None,
    *,
    inputs: Columns | None = None,
    outputs: Columns | None = None,
    groups: Any = None,
    name: str | None = None,
    vectorized: bool = False,
    reading: Mapping[str, Any] | None = None,
    watcher: Watcher | None = None,
    **settings: Any,
) -> Model:
    """Train a model.

    `what` is one of:

    - a formula, or `{output: formula}`, with `bounds` as `{input: (low, high)}`;
    - a Python function with `bounds`, which may be `vectorized`, or one decorated with `surro.target`;
    - a table's path, a data frame or a pair of arrays `(x, y)`, with `outputs` and perhaps `inputs`; `reading` holds
      options for a file, such as `{"decimal": ","}`. `groups` are columns whose rows are held out together, and
      `bounds` the ranges that were sampled;
    - the name of a built-in target, or a `Target` of formulas.

    `settings` are the fields of `Settings`, such as `tolerance` and `time_limit`. A model that missed its goal is
    returned all the same, with `model.card.tolerance_met` false.
    """
    try:
        source = _as_source(what, bounds, inputs, outputs, groups, name, vectorized, reading or {})
        return train(source, Settings(**settings), watcher or Watcher())
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None


def train(source: Source, settings: Settings, watcher: Watcher) -> Model:
    """What `fit` does once its arguments are read."""
    with limited_threads(settings.threads):
        run = Run(settings, watcher)
        source = _with_outputs(source, run) if isinstance(source, Simulator) and not source.outputs_known else source
        check(source.target, settings)
        goal = Goal.of(source.target, settings)
        with _opened(source, run) as data:
            # A table's domain comes first, so that training knows what time is left.
            domain = table_domain(source, data.groupings, run.rng) if isinstance(source, Table) else None
            return write_up(data, learn(data, goal, run), goal, run, domain)


def _with_outputs(simulator: Simulator, run: Run) -> Simulator:
    """The first result names the outputs. It is one that training would have asked for."""
    space = Space.of(simulator.target)
    x = np.vstack([first_design(space, run.settings), design(space, "uniform", HOPELESS_CALLS, run.settings.seed + 1)])
    with SimulatorOracle.open(simulator, run) as oracle:
        return oracle.with_outputs(x)


@contextmanager
def _opened(source: Source, run: Run) -> Iterator[Data]:
    if isinstance(source, Table):
        space, rows = Space.of(source.target, source.x), Observations.of(source.x, source.y)
        yield Data(source.target, space, rows, lines=source.lines, groupings=find_groupings(source))
    elif isinstance(source, Function):
        formula, space = FormulaOracle(source, run), Space.of(source.target)
        if not run.settings.max_evaluations:
            refuse_singular_points(formula, space, np.random.default_rng(run.settings.seed))
        yield Data.of_oracle(formula, space)
    else:
        with SimulatorOracle.open(source, run) as simulator:
            yield Data.of_oracle(simulator, Space.of(source.target))


_libraries = cache(ThreadpoolController)


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with _libraries().limit(limits=count, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


def _as_source(
    what: Any,
    bounds: Bounds | None,
    inputs: Columns | None,
    outputs: Any,
    groups: Any,
    name: str | None,
    vectorized: bool,
    reading: Mapping[str, Any],
) -> Source:
    is_file = isinstance(what, os.PathLike) or (
        isinstance(what, str) and outputs is not None and (bounds is None or _names_a_file(what))
    )
    if reading and not is_file:
        raise InvalidInput("reading is only for a table's file, given with its outputs")
    if callable(what):
        _refuse("a function", inputs=inputs, groups=groups)
        return Simulator.of(what, bounds, outputs, name, vectorized)
    if isinstance(what, Target):
        _refuse("a Target", bounds=bounds, inputs=inputs, outputs=outputs, groups=groups, name=name)
        return Function.of_formulas(what)
    formulas = what.values() if isinstance(what, Mapping) else [what]
    if bounds is not None and not is_file and all(isinstance(formula, str) for formula in formulas):
        _refuse("a formula; name outputs as {output: formula}", inputs=inputs, outputs=outputs)
        _refuse("a formula", groups=groups)
        return Function.of_formulas(formula_target(name or "formula", what, bounds))
    if isinstance(what, str) and not is_file:
        if what not in builtins():
            raise InvalidInput(
                f"{what!r} is no built-in target.{suggestion(what, builtins())} "
                "A formula needs bounds, and a table's file needs outputs."
            )
        _refuse("a built-in target", inputs=inputs, groups=groups, name=name)
        return builtins()[what]
    options = {"outputs": outputs, "inputs": inputs, "groups": groups, "bounds": bounds, "name": name}
    _refuse("the same in reading", **{option: options.get(option) for option in reading})
    return tables.read_table(what, **options | dict(reading)) if is_file else tables.as_table(what, **options)


def _names_a_file(text: str) -> bool:
    """Whether it is a file, or a mistyped name of one, and so no formula."""
    return bool(re.search(r"\.[A-Za-z]{3,7}$", text)) or os.access(text, os.F_OK)


def _refuse(kind: str, **arguments: object) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise InvalidInput(f"{' and '.join(given)} cannot be given with {kind}")
