"""Fits on the processor's clock, so that a busy machine cannot change what a time limit allows."""

import time

import numpy as np

from surro.model.metrics import nrmse
from surro.model.settings import Settings
from surro.targets.source import Function, Table
from surro.training import fit as training
from surro.training.budget import Budget, Run
from surro.training.data.space import Space
from surro.training.progress import Watcher


def watcher(on_progress=None, on_checkpoint=None, resume=None):
    return Watcher(on_progress, on_checkpoint, resume, time.process_time)


def fit(what, *arguments, **settings):
    settings.setdefault("watcher", watcher())
    if isinstance(what, Table | Function):
        return training.train(
            what, Settings(**{k: v for k, v in settings.items() if k != "watcher"}), settings["watcher"]
        )
    return training.fit(what, *arguments, **settings)


def budget(**settings):
    return Budget.of(Run(Settings(**settings), watcher()))


def uniform(target, count, seed=1):
    return Space.of(target).uniform(count, np.random.default_rng(seed))


def true_nrmse(model, evaluate=None, points=20_000):
    """Of each output, against the model's own formulas unless another function is given."""
    x = uniform(model.card.target, points)
    y = (evaluate or Function.of_formulas(model.card.target).evaluate)(x)
    return nrmse(y.reshape(points, -1), model(x, out_of_domain="allow"))
