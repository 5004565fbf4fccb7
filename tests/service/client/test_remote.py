from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from surro import InvalidInput, OutOfDomain
from surro_service.client import remote

CALLS = {
    "values": ((1, 2), {}),
    "one row": (([1, 2],), {}),
    "rows": (([[1, 2], [0, 0]],), {}),
    "no rows": ((np.empty((0, 2)),), {}),
    "integers in Fortran order": ((np.asfortranarray([[1, 2], [0, 1]]),), {}),
    "keywords": ((), {"b": 2, "a": 1}),
    "a grid": ((), {"a": np.linspace(0, 1, 3)[:, None], "b": np.linspace(0, 1, 4)}),
    "named rows": (([{"b": 2, "a": 1}],), {}),
    "pandas": ((pd.DataFrame({"b": [2, 0], "a": [1, 0]}),), {}),
    "polars": ((pl.DataFrame({"b": [2, 0], "a": [1, 0]}),), {}),
    "clipped": ((9, 9), {"out_of_domain": "clip"}),
}


@pytest.fixture(scope="module")
def local(bowl):
    return bowl.local()


@pytest.mark.parametrize("method", ["__call__", "jacobian", "hessian"])
@pytest.mark.parametrize("call", CALLS)
def test_remote_and_local_agree(bowl, local, method, call):
    far, near = (getattr(f, method)(*CALLS[call][0], **CALLS[call][1]) for f in (bowl, local))
    assert type(far) is type(near)
    np.testing.assert_allclose(far, near, rtol=1e-9, atol=1e-9, strict=True)


def test_it_is_the_function_that_was_trained(bowl, local):
    assert bowl(a=2, b=0.5) == pytest.approx(4, abs=1e-2)
    assert bowl.jacobian(2, 0.5) == pytest.approx([2, 4], abs=5e-2)
    assert bowl.card.metrics == local.card.metrics
    assert repr(bowl) == "<RemoteModel bowl version 1: a, b -> z>"


@pytest.mark.parametrize("row", [[9, 0], [0, float("nan")], [0], [True, 0], ["1", 0], {"a": 0, "c": 0}])
def test_remote_and_local_refuse_alike(bowl, local, row):
    errors = []
    for f in (bowl, local):
        with pytest.raises(InvalidInput) as error:
            f([[0, 0], row])
        errors.append((error.type, str(error.value), error.value.facts | {"status": 422}))
    assert errors[0] == errors[1]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(-2.5, 3.5), max_size=12), st.integers(1, 5))
def test_batches_cannot_be_told_from_the_whole(bowl, local, values, size):
    x = np.column_stack([values, np.zeros(len(values))])
    near = local.predict(x, "allow", jacobian=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(remote, "BATCH_ROWS", size)
        far = bowl.predict(x, "allow", jacobian=True)
        if len(near.out_of_domain_rows):
            with pytest.raises(OutOfDomain, match=f"^row {near.out_of_domain_rows[0]}:") as error:
                bowl(x)
            assert error.value.facts["row"] == near.out_of_domain_rows[0]
    assert far.out_of_domain_rows.tolist() == near.out_of_domain_rows.tolist()
    np.testing.assert_allclose(far.outputs, near.outputs, rtol=1e-9, strict=True)
    np.testing.assert_allclose(far.jacobian, near.jacobian, atol=1e-9, strict=True)


def test_more_rows_than_one_request_may_hold(bowl, local):
    x = np.random.default_rng(0).uniform(-2, 2, (1_000_001, 2))
    np.testing.assert_allclose(bowl(x)[::1000], local(x[::1000]), rtol=1e-9)


@pytest.mark.parametrize("method", ["L-BFGS-B", "SLSQP", "trust-constr"])
def test_scipy_minimises_it(bowl, method):
    hessian = bowl.hessian if method == "trust-constr" else None
    found = minimize(bowl, [2, 1], jac=bowl.jacobian, hess=hessian, bounds=[(-2, 3), (-2, 2)], method=method)
    assert found.x == pytest.approx([1, -0.5], abs=2e-2)


def test_intervals(bowl, local):
    far, near = (f.predict([[1, 1]], interval=0.9) for f in (bowl, local))
    assert far.lower < far.outputs < far.upper
    np.testing.assert_allclose([far.lower, far.upper], [near.lower, near.upper], rtol=1e-9)


def test_a_classifier_of_a_table_with_categories(client):
    x = np.random.default_rng(0).random(120)
    metal = np.array(["tin", "zinc"] * 60)
    table = {"x": x, "metal": metal, "grade": np.where((x > 0.5) == (metal == "tin"), "good", "bad")}
    f = client.model(client.train(client.upload("grades", table, "grade"), time_limit=5, check=False, tolerance=0.2))
    assert f.columns == ["bad", "good"]
    assert f.predict({"x": [0.9, 0.9], "metal": ["tin", "zinc"]}).labels == ["good", "bad"]


def test_threads_share_a_function(bowl, local):
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(bowl, np.linspace(0, 1, 40), np.zeros(40)))
    assert values == pytest.approx(local(np.linspace(0, 1, 40), 0).ravel(), rel=1e-9)
