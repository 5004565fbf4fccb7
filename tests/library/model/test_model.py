import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from surro import DamagedModel, InvalidInput, OutOfDomain
from surro.model.domain import Balls, Domain, FailureRegion
from surro.model.intervals import Intervals
from surro.model.network import Decoder
from tests.library.model.examples import KINDS, assert_agrees, example, points


@pytest.fixture(scope="module")
def model():
    return example(signs=[0, 1], names=["x", "self"])  # both inputs lie in [-2, 3]


@pytest.fixture(scope="module")
def holed(model):
    """The function failed wherever x > 0.5."""
    encoder = replace(model.network.encoder, centre=np.zeros(2), scale=np.ones(2))
    failed, worked = (Balls(np.array([[x, 0.0]]), np.zeros(1)) for x in (1, 0))
    failures = FailureRegion(encoder, np.eye(2), failed, worked)
    return replace(model, domain=Domain(model.domain.low, model.domain.high, failures=failures))


def test_every_way_of_calling(model):
    x = np.array([[1.0, 2.0], [1.0, -1.0]])
    y = model.network(x)
    wide = np.repeat(x, 2, axis=1)
    unaligned = np.frombuffer(b"." + x.tobytes(), offset=1).reshape(2, 2)
    for rows in (x, x.astype(int), x.astype(">f8"), np.asfortranarray(x), wide[:, ::2], unaligned, x.tolist()):
        assert_agrees(model(rows), y)
    assert_agrees(model(1, [2, -1]), y)
    assert_agrees(model(self=[2, -1], x=1), y)
    for row in (model(x[0]), model([1, 2]), model(1, 2), model(x=1, self=2)):
        assert_agrees(row, y[0])
    assert model(*np.meshgrid([0, 1, 2], [0, 1, 2, 3])).shape == (4, 3, 2)
    assert model.jacobian(x=np.zeros((4, 3)), self=0).shape == (4, 3, 2, 2)
    with pytest.raises(InvalidInput, match="not both"):
        model(1, self=2)
    with pytest.raises(InvalidInput, match="has 3 value"):
        model(1, 2, 3)


def test_no_rows(model):
    prediction = model.predict(np.empty((0, 2)), jacobian=True, hessian=True)
    shapes = prediction.outputs.shape, prediction.jacobian.shape, prediction.hessian.shape
    assert shapes == ((0, 2), (0, 2, 2), (0, 2, 2, 2))


@pytest.mark.parametrize("method", ["BFGS", "trust-exact"])
def test_drops_into_scipy(method):
    f = example(members=[[(8, "sin")]])
    options = {"hess": lambda x: f.hessian(x, out_of_domain="allow")} if method == "trust-exact" else {}
    found = minimize(
        lambda x: f(x, out_of_domain="allow"),
        [0.0, 0.0],
        jac=lambda x: f.jacobian(x, out_of_domain="allow"),
        method=method,
        **options,
    )
    assert found.success
    assert found.fun < f(0, 0)


def test_reject_names_the_first_row_out_of_range(model):
    with pytest.raises(OutOfDomain, match=r"row 1: input 'self' is 3\.00001, outside") as caught:
        model([[-2, 3], [0, 3.00001], [9, 0]])
    assert caught.value.facts == {"row": 1, "reason": "range", "input": "self", "low": -2, "high": 3}


def test_allow_and_clip_list_the_rows_and_leave_the_input_alone(model):
    x = np.array([[0.0, 0], [4, 0], [0, 1], [0, -5]])
    x.flags.writeable = False
    for policy, at in (("allow", x), ("clip", x.clip(-2, 3))):
        prediction = model.predict(x, policy, jacobian=True)
        assert prediction.out_of_domain_rows.tolist() == [1, 3]
        assert_agrees(prediction.outputs, model.network(at))
        assert_agrees(prediction.jacobian, model.jacobian(at, out_of_domain="allow"))
    with pytest.raises(InvalidInput, match="must be 'reject', 'allow' or 'clip'"):
        model(0, 0, out_of_domain="ignore")


def test_only_allow_answers_in_a_gap(holed):
    x = [[0, 0], [-9, 0], [1, 0]]
    assert holed.predict(x, "allow").out_of_domain_rows.tolist() == [1, 2]
    assert holed.predict(x[:2], "clip").out_of_domain_rows.tolist() == [1]
    for rows, policy, facts in ((x, "clip", (2, "failure_region")), (x[::-1], "reject", (0, "failure_region"))):
        with pytest.raises(OutOfDomain) as caught:
            holed.predict(rows, policy)
        assert tuple(caught.value.facts.values()) == facts


@pytest.mark.parametrize("policy", ["reject", "allow", "clip"])
@pytest.mark.parametrize("row", [[np.nan, 0], [np.inf, 0], [0, 0.5], [0, 3]])
def test_no_policy_lets_a_bad_value_through(policy, row):
    with pytest.raises(InvalidInput, match="row 9, input") as caught:
        example(inputs=["dropped", "category"]).predict(np.array([[0.0, 0]] * 9 + [row]), policy)
    assert not isinstance(caught.value, OutOfDomain)


def test_an_output_that_is_not_finite_is_an_error():
    model = example(inputs=["linear"], members=[[]], signs=[0, 1])
    with pytest.raises(InvalidInput, match=r"row [12]: the model's output for 'y1' is not finite"):
        model([[0], [1e9], [-1e9]], out_of_domain="allow")


def test_a_classifier_gives_labels():
    model = example(**KINDS["classifier"])
    prediction = model.predict(points(model))
    np.testing.assert_allclose(prediction.outputs.sum(axis=1), 1)
    assert prediction.labels == [f"y{i}" for i in prediction.outputs.argmax(axis=1)]
    assert example().predict([0, 0]).labels is None


def test_intervals(model):
    with pytest.raises(InvalidInput, match="no intervals"):
        model.predict([0, 0], interval=0.9)
    unit = replace(model.network, members=(), decoder=Decoder(np.ones(2), np.ones(2), np.zeros(2)))
    bounded = replace(model, intervals=Intervals(unit, np.zeros(2, bool), np.array([99]), np.array([[0.5, 0.25]])))
    prediction = bounded.predict([0, 0], interval=0.9)
    np.testing.assert_allclose(prediction.upper - prediction.lower, [[1, 0.5]])
    with pytest.raises(InvalidInput, match="between 0 and 1"):
        bounded.predict([0, 0], interval=95)
    with pytest.raises(DamagedModel, match="a score for each rank"):
        replace(model, intervals=replace(bounded.intervals, scores=np.ones((1, 3))))


def test_repr_and_pickle(model):
    assert repr(model) == "<Model example: x in [-2, 3], self in [-2, 3] -> y0, y1; 42 weights, NRMSE 1.5e-06>"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(1, 2), model(1, 2))
