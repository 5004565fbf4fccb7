import subprocess
import sys

import pytest

from surro.errors import InvalidInput
from surro.model.settings import Settings
from surro.targets.builtin import builtins
from surro.targets.definition import Input, Output, Target
from surro.training.feasibility import check
from surro.training.options import fixing_points, training_options

TARGETS = {name: source.target for name, source in builtins().items()} | {
    "fifty": Target(
        name="fifty",
        inputs=[Input(name=f"x{i}", low=0, high=1) for i in range(50)],
        outputs=[Output(name="y", formula="x0")],
    )
}


@pytest.mark.parametrize(
    ("target", "settings", "reason"),
    [
        ("sine_ratio", {"network": {"hidden": [100_000, 100_000]}}, "10,000,500,001 weights.*memory"),
        ("sine_ratio", {"network": {"hidden": [900_000]}}, "900,000 units.*memory"),
        ("sine_ratio", {"network": {"search": {"width": [1, 10**6]}}}, "largest network of network.search.*memory"),
        ("sine_ratio", {"network": {"search": {"depth": [1, 10**9]}}}, "at most 64 hidden layers"),
        ("sine_ratio", {"network": {"hidden": [200, 200]}, "optimizer": {"name": "lm"}}, "step of lm has memory"),
        ("sine_ratio", {"optimizer": {"name": "lm", "batch_size": 3 * 10**6}}, "step of lm has memory"),
        ("sine_ratio", {"network": {"hidden": [2000, 2000]}, "optimizer": {"name": "lbfgs"}}, "lbfgs has memory"),
        ("sine_ratio", {"sampling": {"points": 10**9}}, "sampling.points.*memory"),
        ("fifty", {"sampling": {"method": "grid"}}, "smallest grid in 50 inputs.*memory"),
        ("sine_ratio", {"tolerance": {"z": 0.1}}, "no output 'z'"),
        ("sine_ratio", {"network": {"hidden": [8], "search": True}}, "give only one"),
        ("sine_ratio", {"network": {"hidden": [8], "max_weights": 32}}, "max_weights is 32.*33 weights"),
        ("sine_ratio", {"network": {"max_weights": 2}}, "a linear model has 3"),
        ("sine_ratio", {"network": {"search": {"width": [9, 4]}}}, "range from 9 to 4 is empty"),
        ("sine_ratio", {"optimizer": {"name": "adagrad", "momentum": 0.9}}, "momentum: adagrad has none"),
        ("sine_ratio", {"optimizer": {"name": "lm", "learning_rate": 0.1}}, "learning_rate: lm has none"),
        ("sine_ratio", {"optimizer": {"name": "lbfgs", "batch_size": 10}}, "batch_size: lbfgs has none"),
        ("sine_ratio", {"optimizer": {"loss": "cross_entropy"}}, "gives numbers"),
        ("circle", {"optimizer": {"loss": "huber"}}, "trained by cross_entropy"),
        ("circle", {"max_abs_error": 0.1}, "max_abs_error.*classes"),
        ("circle", {"sampling": {"noise": 0.1}}, "sampling.noise.*classes"),
        ("circle", {"max_evaluations": 1}, "2 points each"),
        ("sine_ratio", {"sampling": {"validation_fraction": 0.5, "test_fraction": 0.5}}, "leaves no training"),
        ("sine_ratio", {"sampling": {"points": 10, "test_fraction": 0.9}}, "1 of 10 points to train on"),
        ("sine_ratio", {"sampling": {"points": 500}, "max_evaluations": 100}, "max_evaluations is 100"),
        ("sine_ratio", {"sampling": {"points": 99, "test_fraction": 0}, "max_evaluations": 99}, "no fresh points"),
        ("sine_ratio", {"sampling": {"method": "grid", "points": 1000}}, r"961 \(31\^2\) or 1,024"),
        ("sine_ratio", {"optimizer": {"patience": 5}, "sampling": {"validation_fraction": 0}}, "patience"),
        ("random_map", {"sampling": {"method": "grid"}}, "has only its rows"),
        ("random_map", {"sampling": {"points": 101}}, "has 100 rows"),
    ],
)
def test_refuses_with_the_reason(target, settings, reason):
    with pytest.raises(InvalidInput, match=reason):
        check(TARGETS[target], Settings(**settings))


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("sine_ratio", {"network": {"hidden": [2000, 2000]}}),
        ("sine_ratio", {"network": {"hidden": [200, 200]}, "optimizer": {"name": "lm", "batch_size": 500}}),
        ("sine_ratio", {"network": {"hidden": [8], "max_weights": 33, "search": False}}),
        ("sine_ratio", {"optimizer": {"name": "sgd", "batch_size": 10_000}, "sampling": {"points": 10_000}}),
        ("control_law", {"sampling": {"method": "grid", "points": 3**8}}),
        ("random_map", {"network": {"hidden": [100]}, "optimizer": {"name": "lm"}}),
    ],
)
def test_accepts(target, settings):
    assert check(TARGETS[target], Settings(**settings)) is None


@pytest.mark.parametrize(
    ("settings", "training", "fixing"),
    [
        ({"threads": 2, "network": {"max_weights": 99, "scaling": "auto", "search": False}}, [], []),
        ({"sampling": {"method": "lhs"}}, [], []),
        ({"sampling": {"test_fraction": 0}}, [], ["sampling.test_fraction"]),
        ({"sampling": {"points": 50}}, [], ["sampling.points"]),
        ({"network": {"hidden": []}}, ["network.hidden"], ["network.hidden"]),
        ({"optimizer": {"l2": 0}}, ["optimizer.l2"], ["optimizer.l2"]),
        ({"sampling": {"validation_fraction": 0}}, ["sampling.validation_fraction"], ["sampling.validation_fraction"]),
    ],
)
def test_what_an_option_settles(settings, training, fixing):
    assert (training_options(Settings(**settings)), fixing_points(Settings(**settings))) == (training, fixing)


def test_needs_neither_torch_nor_scipy():
    code = "import sys, surro.training.feasibility; assert not {'torch', 'scipy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
