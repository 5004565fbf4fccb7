"""From a target to a model: choose the way of training, run it, and write up what came out."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from threadpoolctl import ThreadpoolController

from surro.errors import InvalidInput
from surro.model.model import Model
from surro.model.settings import Settings
from surro.schema import explain
from surro.targets.python import Bounds
from surro.targets.simulator import Simulator
from surro.targets.source import Function, Table
from surro.training import automatic, simulation
from surro.training.arguments import Columns, Source, as_source
from surro.training.examination import examine
from surro.training.feasibility import check
from surro.training.finiteness import checked, probe
from surro.training.goal import Goal
from surro.training.outcome import Outcome
from surro.training.progress import Watcher
from surro.training.recipe import manual
from surro.training.run import Run
from surro.training.scarce import strategy as scarce
from surro.training.tables import learning as tables
from surro.training.write_up import write_up


def fit(
    what: Any,
    bounds: Bounds | None = None,
    *,
    inputs: Columns | None = None,
    outputs: Columns | None = None,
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
      options for a file, such as `{"decimal": ","}`;
    - the name of a built-in target, or a `Target` of formulas.

    `settings` are the fields of `Settings`, such as `tolerance` and `time_limit`. A model that missed its goal is
    returned all the same, with `model.card.tolerance_met` false.
    """
    try:
        source = as_source(what, bounds, inputs, outputs, name, vectorized, reading or {})
        return train(source, Settings(**settings), watcher or Watcher())
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None


def train(source: Source, settings: Settings, watcher: Watcher) -> Model:
    """What `fit` does once its arguments are read."""
    started = time.process_time()
    with limited_threads(settings.threads):
        run = Run(settings, watcher)
        if isinstance(source, Simulator):
            source = simulation.with_outputs(source, run)
        check(source.target, settings)
        goal = Goal.of(source.target, settings)
        if isinstance(source, Function):
            source = checked(run.counted(source))
        return write_up(source, _learn(source, goal, run), goal, run, started)


def _learn(source: Source, goal: Goal, run: Run) -> Outcome:
    if isinstance(source, Simulator):
        return simulation.learn(source, goal, run)
    if isinstance(source, Function) and not run.settings.max_evaluations:
        probe(source, np.random.default_rng(run.settings.seed))
    if isinstance(source, Table):
        goal.check(source.target, source.y)
    if manual.applies(source.target, run.settings):
        return manual.learn(source, goal, run)
    if isinstance(source, Table):
        return tables.learn(source, goal, run)
    if run.settings.max_evaluations:
        return scarce.learn(source, goal, run)
    return examine(source, automatic.learn(source, goal, run), run)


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
