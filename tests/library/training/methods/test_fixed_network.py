import numpy as np
import pytest

from surro.errors import InvalidInput, TrainingFailed
from surro.model.activations import ACTIVATIONS
from surro.targets.builtin import builtins
from surro.training.progress import Checkpoint, Watcher
from tests.library.training.fitting import fit, watcher
from tests.library.training.tabular import table

pytestmark = pytest.mark.slow

GRID = {"method": "grid", "points": 1024}
FEW = {"points": 400}
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (400, 2))
PLANE = table(X, 3 * X[:, 0] - X[:, 1] + 5)


def traced(source, resume=None, **settings):
    """The model and its history."""
    history = []
    model = fit(source, watcher=watcher(history.append, resume=resume), **settings)
    return model, [point for point in history if point.train_loss is not None]


def test_the_grid_exercise_takes_under_100_steps():
    model, history = traced("sine_ratio", sampling=GRID, optimizer={"max_steps": 100})
    assert model.card.metrics.nrmse**2 < 1e-6
    assert len(history) <= 100


def test_noise_and_outliers_are_seen_through():
    card = fit("sine_ratio", sampling=GRID | {"noise": 0.1, "outliers": 0.02}, time_limit=15).card
    assert card.metrics.rmse < 0.02
    assert card.metrics.train_mse > 0.1**2 / 4


def test_huber_ignores_outliers():
    errors = {
        loss: fit(
            "reciprocal_sum", sampling=FEW | {"outliers": 0.05}, optimizer={"loss": loss, "max_steps": 60}
        ).card.metrics.nrmse
        for loss in ("mse", "huber")
    }
    assert errors["huber"] < errors["mse"] / 3


def test_random_map_is_memorised_and_nothing_generalises():
    rows = builtins()["random_map"]
    model, _ = traced(rows, network={"hidden": [100]}, sampling={"validation_fraction": 0})
    assert model.card.architecture.weights == 101_110
    assert np.square(model(rows.x) - rows.y).mean() <= model.card.metrics.train_mse < 1e-6
    assert model.card.metrics.method == "cross_validation"
    assert model.card.metrics.nrmse > 0.95


@pytest.mark.parametrize("name", ["lm", "lbfgs", "adam", "sgd", "adagrad", "rmsprop"])
def test_every_optimiser_learns_and_stops_at_max_steps(name):
    steps = 20 if name == "lm" else 200
    model, history = traced("reciprocal_sum", tolerance=0, sampling=FEW, optimizer={"name": name, "max_steps": steps})
    assert model.card.metrics.nrmse < 0.1
    assert (model.card.stop_reason, model.card.used["optimizer"]["name"]) == ("max_steps", name)
    assert [point.step for point in history] == list(range(1, steps + 1))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation(activation):
    network = {"hidden": [10], "activation": activation}
    card = fit("reciprocal_sum", network=network, sampling=FEW, optimizer={"max_steps": 40}).card
    assert card.architecture.members[0].model_dump() == {"hidden": [10], "activations": [activation]}
    assert 0.1 < card.metrics.nrmse < 0.2 if activation == "identity" else card.metrics.nrmse < 0.1


def test_a_network_with_more_weights_than_a_system_can_hold_still_trains_by_second_order():
    card = fit("reciprocal_sum", network={"hidden": [70, 70]}, tolerance=1e-4).card
    assert (card.used["optimizer"]["name"], card.tolerance_met) == ("lm", True)


@pytest.mark.parametrize("scaling", ["auto", "minmax", "standard", "none"])
def test_scalings_obey_declared_logarithms_and_categories(scaling):
    kind, size = np.arange(400) % 3, 10 ** (2 * X[:, 0])
    rows = table(
        np.column_stack([kind, size]), -np.array([1, 7, 2])[kind] * size**1.5,
        categories={0: 3}, scales={"x1": "log", "y0": "log"},
    )  # fmt: skip
    model, _ = traced(rows, network={"hidden": [], "scaling": scaling})
    assert model.card.metrics.max_rel_error < 1e-8
    feature, z = model.network.encoder(rows.x)[:, -1], model.network.decoder.inverse(rows.y)[:, 0]
    if scaling == "none":
        np.testing.assert_allclose([feature, z], np.log([size, -rows.y[:, 0]]))
    elif scaling == "minmax":
        assert [feature.min(), feature.max(), z.min(), z.max()] == pytest.approx([-1, 1, -1, 1], abs=0.1)
    elif scaling == "standard":
        assert [feature.mean(), feature.std(), z.mean(), z.std()] == pytest.approx([0, 1, 0, 1], abs=0.1)


def test_a_log_output_must_keep_its_sign():
    with pytest.raises(InvalidInput, match="'y0' reaches or crosses zero"):
        traced(table(X, X[:, 0], scales={"y0": "log"}), network={"hidden": []})


def test_rate_decay_and_l2_are_the_textbook_formulas():
    """Three further steps of full-batch descent on a linear model can be done by hand."""
    recipe = {
        "network": {"hidden": [], "scaling": "none"},
        "sampling": {"validation_fraction": 0, "test_fraction": 0},
    }
    options = {"name": "sgd", "learning_rate": 0.1, "decay": 0.5, "l2": 0.01}
    before, after = (traced(PLANE, **recipe, optimizer=options | {"max_steps": n})[0].network for n in (2, 5))
    (layer,), inputs = before.members[0], np.column_stack([X, np.ones(400)])
    w = np.append(layer.weight, layer.bias)
    for step in range(2, 5):
        w -= 0.1 / (1 + 0.5 * step) * (2 * inputs.T @ (inputs @ w - PLANE.y[:, 0]) / 400 + 0.02 * w)
    np.testing.assert_allclose(after(X)[:, 0], inputs @ w)


def test_patience_stops_it_and_the_best_validation_weights_are_kept():
    recipe = {"network": {"hidden": [30]}, "sampling": {"points": 60, "noise": 0.05}}
    model, history = traced("reciprocal_sum", **recipe, optimizer={"patience": 7, "l2": 0})
    best = min(history, key=lambda point: point.validation_loss)
    assert (model.card.stop_reason, history[-1].step) == ("stalled", best.step + 7)
    at_best, _ = traced("reciprocal_sum", **recipe, optimizer={"max_steps": best.step, "l2": 0})
    np.testing.assert_array_equal(model.network(X + 3), at_best.network(X + 3))


def test_search_and_restarts_report_their_trials():
    network = {"search": {"trials": 3, "width": [2, 30], "depth": [1, 2]}, "max_weights": 150}
    model, history = traced("sine_ratio", network=network, sampling=FEW, optimizer={"restarts": 1, "max_steps": 5})
    trials = model.card.trials
    assert len({trial.validation_loss for trial in trials}) == len(trials) == 6
    assert [trial for trial in trials if trial.chosen] == [min(trials, key=lambda trial: trial.validation_loss)]
    assert model.card.architecture.members[0].hidden == next(trial.hidden for trial in trials if trial.chosen)
    assert model.card.architecture.weights <= 150
    assert len(history) == 30


def test_divergence_from_the_start_fails_and_says_why():
    with pytest.raises(TrainingFailed, match=r"diverged.*learning_rate"):
        fit("quadratic_offset", network={"scaling": "none"}, optimizer={"name": "sgd", "learning_rate": 10})


def test_a_late_divergence_keeps_the_sound_weights():
    """Just past the limit of stability, the loss falls along other directions before one blows up."""
    rows = table(X * [1, 3], X[:, 0] * 1e3)
    rate = 1.1 / np.square(rows.x[:, 1]).mean()
    card = traced(rows, network={"hidden": [], "scaling": "none"}, optimizer={"name": "sgd", "learning_rate": rate})[
        0
    ].card
    assert (card.stop_reason, card.metrics.nrmse < 0.9) == ("diverged", True)
    assert "diverged" in card.warnings[0]


def test_a_rate_of_surros_choosing_backs_off_from_divergence():
    card = traced(
        table(X * 30, X[:, 0]), network={"hidden": [], "scaling": "none"}, optimizer={"name": "sgd"}, tolerance=0.01
    )[0].card
    assert card.tolerance_met


@pytest.mark.parametrize(("points", "method"), [(None, "fresh"), (200, "fresh"), (300, "holdout")])
def test_max_evaluations_is_a_hard_cap(points, method):
    card = fit("sine_ratio", max_evaluations=300, sampling={"points": points}, optimizer={"max_steps": 3}).card
    assert (card.evaluations <= 300, card.metrics.method) == (True, method)


def test_failed_calls_are_passed_over():
    def holed(a, b):
        return np.where(a > 3.5, np.nan, 1 / a + 1 / b)

    options = {"tolerance": 1e-3, "sampling": FEW | {"test_fraction": 0.25}, "network": {"hidden": [8]}}
    samples = fit(holed, {"a": (2, 4), "b": (2, 4)}, vectorized=True, **options).samples
    assert len(samples.x) == pytest.approx(75, abs=2)
    np.testing.assert_allclose(samples.predicted, samples.y, atol=1e-3)


def test_a_bound_on_the_relative_error_is_met():
    card = fit("exp(6*x)", {"x": (0, 1)}, max_rel_error=1e-4, network={"hidden": [4]}).card
    assert (card.tolerance_met, card.architecture.outputs) == (True, {"output": "log"})


def test_a_table_of_labels_is_classified_and_keeps_its_domain():
    labels = np.digitize(X[:, 0], [-0.3, 0.4])
    model, _ = traced(table(X[:, [0, 0]], labels, classes=["a", "b", "c"]), network={"hidden": []})
    assert model.card.metrics.accuracy > 0.95
    with pytest.raises(InvalidInput, match="far"):
        model([[0.9, -0.9]])


def test_one_hidden_layer_draws_a_convex_region_and_a_perceptron_cannot():
    accuracy = [fit("triangle", network={"hidden": hidden}).card.metrics.accuracy for hidden in ([], [3])]
    assert accuracy[0] < 0.9 < 0.995 < accuracy[1]


def test_the_same_request_gives_the_same_model():
    def answers(seed):
        options = {"name": "adam", "batch_size": 16, "max_steps": 30}
        return fit("sine_ratio", seed=seed, sampling=FEW | {"noise": 0.1}, optimizer=options)(X)

    assert (answers(0) == answers(0)).all()
    assert (answers(0) != answers(1)).all()


def test_a_resumed_run_carries_on_with_the_same_test_rows():
    recipe = {"network": {"hidden": [4]}, "tolerance": 0}
    first, before = traced(PLANE, **recipe, optimizer={"max_steps": 10})
    model, after = traced(PLANE, Checkpoint(first.network, 10, 1.0, 0), **recipe, optimizer={"max_steps": 15})
    assert [point.step for point in after] == [11, 12, 13, 14, 15]
    assert after[0].train_loss < before[-1].train_loss
    assert sorted(model.samples.x[:, 0]) == sorted(first.samples.x[:, 0])


def test_the_time_limit_cuts_a_long_step_short():
    """Each reading of this clock takes 10 ms, and one full-batch step reads it hundreds of times."""
    ticks, history = iter(np.arange(0, 1e4, 0.01)), []
    options = {"name": "sgd", "learning_rate": 0.01, "batch_size": 100_000}
    clocked = Watcher(history.append, clock=lambda: next(ticks))
    card = fit("sine_ratio", time_limit=2, network={"hidden": [1000]}, optimizer=options, watcher=clocked).card
    assert (card.stop_reason, history[-1].step) == ("time_limit", 0)
    assert "no step" in card.warnings[0]


def test_a_search_keeps_its_checkpoint_when_no_time_is_left():
    options = {"network": {"search": 4}, "optimizer": {"max_steps": 10}, "sampling": FEW}
    last = traced("sine_ratio", **options)[0].card.trials[-1].hidden
    first, _ = traced("sine_ratio", **options | {"network": {"hidden": last}})
    again, _ = traced("sine_ratio", Checkpoint(first.network, step=40, seconds=61, evaluations=0), **options)
    np.testing.assert_array_equal(*(model.network.members[0][0].weight for model in (again, first)))


@pytest.mark.parametrize("test_fraction", [0, 0.4])
def test_a_replicate_does_not_give_a_test_row_away(test_fraction):
    rng = np.random.default_rng(0)
    patternless = table(np.repeat(rng.random((20, 3)), 10, axis=0), np.repeat(rng.standard_normal(20), 10))
    sampling = {"test_fraction": test_fraction, "validation_fraction": 0}
    model, _ = traced(patternless, network={"hidden": [12]}, optimizer={"max_steps": 40}, sampling=sampling)
    assert model.card.metrics.train_mse < 0.01
    assert model.card.metrics.nrmse > 0.5
