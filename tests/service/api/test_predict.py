import io
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from surro.errors import InvalidInput
from surro_service.client import Client
from surro_service.prediction import MAX_BYTES, MAX_ROWS, NPY, PredictAnswer
from tests.library.model.examples import COLOURS, example, geared, points
from tests.service.publishing import publish
from tests.service.wire import npy, post_npy, problem, raw_connection

PLAIN = example(signs=[0, 1], names=["a", 'b "[m/s]},{'])
MODELS = {
    "p-plain": PLAIN,
    "p-gear": geared(),
    "p-colon": example(names=["t:s", "b"]),
    "p-one": example(["linear"]),
    "p-colour": example(["linear", "category"], signs=[0, 0, 0], softmax=True),
    "p-missed": replace(PLAIN, card=PLAIN.card.model_copy(update={"tolerance_met": False})),
    "p-steep": example(members=[[]], signs=[1]),
    "p-wide": example(["linear"] * 300),
}
NAMES = PLAIN.card.target.input_names
MANY = 30_000  # rows enough to be read in chunks


@pytest.fixture(scope="module", autouse=True)
def _published(server):
    for name, model in MODELS.items():
        publish(server.data_dir, model, name)


def post(server, body):
    return server.http.post("/predict", content=body if isinstance(body, bytes) else json.dumps(body))


def named(x):
    return [dict(zip(NAMES[::-1], row[::-1], strict=True)) for row in x.tolist()]


@pytest.mark.parametrize("rows", [0, 1, 37, MANY])
def test_rows_in_order_and_by_name_get_the_models_own_numbers(server, rows):
    x = points(PLAIN, rows)
    expected = PLAIN(x).tolist()
    assert server.predict("p-plain", x.tolist()) == {"model": "p-plain", "version": 1, "outputs": expected}
    assert server.predict("p-plain", named(x))["outputs"] == [{"y0": y0, "y1": y1} for y0, y1 in expected]


def test_a_model_of_one_input_takes_names_and_integers(server):
    [[expected]] = MODELS["p-one"]([[2.0]])
    assert server.predict("p-one", [{"x0": 2}])["outputs"] == [{"y0": expected}]
    assert server.predict("p-one", [[2]], version=1)["outputs"] == [[expected]]


@pytest.mark.parametrize("layout", [{"indent": 1}, {"separators": (",", ":")}, {"sort_keys": True}])
def test_a_large_body_may_be_laid_out_in_any_way(server, layout):
    x = points(PLAIN, MANY)
    x[-2] = 9
    body = json.dumps({"model": "p-plain", "inputs": x.tolist(), "out_of_domain": "allow"}, **layout)
    answer = post(server, body.encode()).json()
    assert answer["outputs"] == PLAIN(x, out_of_domain="allow").tolist()
    assert answer["out_of_domain_rows"] == [MANY - 2]


def test_a_classifier_takes_a_category_as_text_and_gives_labels(server):
    expected = MODELS["p-colour"]([[0.5, 2], [1, 0]])
    answer = server.predict("p-colour", [[0.5, COLOURS[2]], [1, COLOURS[0]]])
    assert answer["outputs"] == expected.tolist()
    assert answer["labels"] == [f"y{index}" for index in expected.argmax(axis=1)]
    assert list(server.predict("p-colour", [{"x1": "red", "x0": 1}])["outputs"][0]) == ["y0", "y1", "y2"]
    assert server.predict("p-colour", [[0.5, " BLUE"], [1, "Red"]]) == answer
    for stranger in (1, "mauve"):
        assert "'green'" in problem(post(server, {"model": "p-colour", "inputs": [[0, stranger]]}))["detail"]


def test_a_binary_body_and_the_protocols_keep_indices_where_categories_look_like_them(server):
    expected = MODELS["p-gear"](gear="2", v=0.5)
    assert server.predict("p-gear", [["2", 0.5]])["outputs"] == [[expected]]
    answer = server.http.post("/predict?model=p-gear", content=npy(np.array([[1, 0.5]])), headers={"content-type": NPY})
    assert np.load(io.BytesIO(answer.content)) == expected
    assert server.ask("POST", "/umbridge/Evaluate", json={"name": "p-gear", "input": [[1, 0.5]]})["output"] == [
        [expected]
    ]
    with Client(server.url) as client:
        assert client.model("p-gear")("2", 0.5) == expected
        with pytest.raises(InvalidInput, match="may be the category"):
            client.predict("p-gear", [[1, 0.5]])


@pytest.mark.parametrize(
    "body",
    [
        b'{"model": "p-plain", "model": "p-one", "inputs": [[0]]}',
        b'{"model": "p-one", "inputs": [[0]], "inputs": [[1]]}',
        b'{"model": "p-one", "inputs": [], "version": null, "version" : 1}',
        b'{"model": "p-one", "inputs": [{"x0": 0, "\\u00780": 1}]}',
        b'{"model": "p-colon", "inputs": [{"t:s": 0, "b": 1, "b": 2}]}',
        b'{"model": "p-one", "inputs": [{"x0": 0, "x0": 1}' + b', {"x0": 0.5}' * MANY + b"]}",
    ],
    ids=lambda body: body[:60].decode(),
)
def test_a_key_that_is_given_twice_is_refused(server, body):
    assert "duplicate field" in problem(post(server, body))["detail"]


def test_a_colon_in_a_name_is_no_duplicate(server):
    assert len(server.predict("p-colon", [{"t:s": 0, "b": 1}] * MANY)["outputs"]) == MANY


def test_a_value_that_passes_a_bound_by_rounding_is_on_it(server):
    assert server.predict("p-one", [[np.nextafter(3, 4)]]) == server.predict("p-one", [[3]])


def test_out_of_domain_rows_are_refused_allowed_or_clipped(server):
    rows = [[3, -2], [0, 3.5]]
    refusal = problem(post(server, {"model": "p-plain", "inputs": rows}))
    assert [refusal[key] for key in ("row", "reason", "input", "low", "high")] == [1, "range", NAMES[1], -2, 3]
    allowed, clipped = (server.predict("p-plain", rows, out_of_domain=policy) for policy in ("allow", "clip"))
    assert allowed["out_of_domain_rows"] == clipped["out_of_domain_rows"] == [1]
    np.testing.assert_allclose(allowed["outputs"], PLAIN.network(np.array(rows, float)), rtol=1e-12)
    assert clipped["outputs"] == PLAIN([[3, -2], [0, 3]]).tolist()


def test_an_output_that_is_not_finite_is_an_error(server):
    body = {"model": "p-steep", "inputs": [[1e9, 0], [-1e9, 0]], "out_of_domain": "allow"}
    assert "not finite" in problem(post(server, body))["detail"]


def test_a_missed_goal_is_in_every_answer(server):
    assert server.predict("p-missed", [[0, 0]])["tolerance_met"] is False
    assert post_npy(server, npy([[0, 0]]), model="p-missed").headers["surro-tolerance-met"] == "false"


@pytest.mark.parametrize(("name", "rows"), [("p-plain", 3), ("p-plain", 3000), ("p-wide", 2)])
def test_derivatives_are_the_models(server, name, rows):
    model, x = MODELS[name], points(MODELS[name], rows)
    answer = PredictAnswer(**server.predict(name, x.tolist(), jacobian=True, hessian=True))
    np.testing.assert_allclose(answer.jacobian, model.jacobian(x), atol=1e-13)
    np.testing.assert_allclose(answer.hessian, model.hessian(x), atol=1e-13)


def test_scipy_finds_a_minimum_through_the_service(server):
    server.register("p-bowl", "cosh(x - 0.3) + (z + 0.4)^2", x=(-1, 1), z=(-1, 1))
    server.train("p-bowl")

    def value_and_gradient(x):
        answer = server.predict("p-bowl", [x.tolist()], jacobian=True)
        return answer["outputs"][0][0], answer["jacobian"][0][0]

    found = optimize.minimize(value_and_gradient, [-0.9, 0.9], jac=True, bounds=[(-1, 1)] * 2)
    np.testing.assert_allclose(found.x, [0.3, -0.4], atol=1e-3)


def test_an_interval_is_shaped_like_the_outputs(server):
    x = np.random.default_rng(0).uniform(size=(200, 2))
    x[:, 1] = 2 * x[:, 0] + 0.1 * x[:, 1]
    table = "u,w\n" + "\n".join(f"{u},{w}" for u, w in x)
    server.ask("POST", "/targets/upload", data={"name": "p-noisy", "outputs": "w"}, files={"file": table.encode()})
    server.train("p-noisy", time_limit=2)
    answer = server.predict("p-noisy", [{"u": 0.5}], interval=0.9)
    assert answer["lower"][0]["w"] < answer["outputs"][0]["w"] < answer["upper"][0]["w"]
    problem(post(server, {"model": "p-noisy", "inputs": [[0.5]], "interval": 0.999999}))


BAD_ROWS = [
    ("[0]", "takes 2"),
    ("[0, 0, 0]", "takes 2"),
    ("[NaN, 0]", "nan"),
    ("[-Infinity, 0]", "-inf"),
    ("[1e999, 0]", "inf"),
    (f"[1{'0' * 400}, 0]", "too large"),
    ('["1", 0]', "'1'"),
    ("[true, 0]", "True"),
    ("[null, 0]", "None"),
    ("[[0], 0]", "[0]"),
    ("7", "expected a list"),
    ('{"a": 0}', "expected a list"),
]


@pytest.mark.parametrize("before", [1, 2 * MANY])
@pytest.mark.parametrize(("row", "cause"), BAD_ROWS, ids=range(len(BAD_ROWS)))
def test_a_bad_row_is_named(server, before, row, cause):
    rows = ", ".join(["[0, 1]"] * before + [row] + ["[0, 1]"] * before)
    refusal = problem(post(server, f'{{"model": "p-plain", "inputs": [{rows}]}}'.encode()))
    assert refusal["row"] == before
    assert f"row {before}" in refusal["detail"]
    assert cause in refusal["detail"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"inputs": [{"a": 0}]}, "missing input"),
        ({"inputs": [{"a": 0, NAMES[1]: 0, "c": 0}]}, "unknown input 'c'"),
        ({"inputs": [{"a": 0, "aa": 0}]}, "unknown input 'aa'"),
        ({"inputs": [{"a": True, NAMES[1]: 0}]}, "True"),
        ({"inputs": [{"a": 0, NAMES[1]: 0}, [0, 0]]}, "row 1: expected an object"),
        ({"inputs": [0, 0]}, "row 0: expected a list"),
        ({"inputs": {"a": 0}}, "a list of rows"),
        ({"jacobain": True}, "Did you mean 'jacobian'"),
        ({"jacobian": 1}, "jacobian"),
        ({"version": True}, "version"),
        ({"version": "1"}, "version"),
        ({"version": 10**30}, "version"),
        ({"out_of_domain": "wrap"}, "'clip'"),
        ({"interval": 95}, "interval"),
        ({"interval": float("nan")}, "interval"),
        ({"model": "../x"}, "model"),
        ({"model": ["p-plain"]}, "model"),
    ],
)
def test_a_bad_field_is_named(server, fields, cause):
    server.predict("p-plain", [[0, 0]], version=1, jacobian=True)  # 1 == True, which a cache must not confuse
    assert cause in problem(post(server, {"model": "p-plain", "inputs": [[0, 0]], **fields}))["detail"]


LARGE = b'{"model": "p-plain", "inputs": [' + b"[0, 1], " * 2 * MANY


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "not valid JSON"),
        (b'{"model": "p-plain", "inputs": [[0, 0]', 422, "line 1, column 39"),
        (b'{"model": "\xff", "inputs": []}', 422, "UTF-8"),
        (b'{"model": "p-plain", "inputs": [{"\\ud800": 0}]}', 422, "surrogate"),
        (b"[]", 422, "JSON object"),
        (b'{"model": "p-plain"}', 422, "inputs"),
        (b'{"inputs": []}', 422, "model"),
        (b"[" * 100_000, 422, "nested"),
        (b'{"model": "p-plain", "inputs": ' + b"[" * 5_000_000, 422, "nested"),
        (LARGE + b"]}", 422, "not valid JSON"),
        (LARGE + b"[0, 1]", 422, "not valid JSON"),
        (LARGE + b'[0, 1]], "inputs": [[1, 1]]}', 422, "duplicate"),
        (LARGE + b"[" + b"0," * 2_000_000 + b"0]]}", 413, "one row"),
        (LARGE + b"[0,1]," * MAX_ROWS + b"[0,1]]}", 413, "1,000,000 rows"),
        (json.dumps({"model": "p-wide", "inputs": [[0] * 300] * 200, "hessian": True}).encode(), 413, "fewer rows"),
        (b'{"model": "p-plian", "inputs": []}', 404, "p-plain"),
        (b'{"model": "p-plain", "version": 9, "inputs": []}', 404, "version 9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_explained(server, body, status, cause):
    assert cause in problem(post(server, body), status)["detail"]


def test_a_body_past_the_limit_is_refused_unread(server):
    with raw_connection(server) as (connection, read):
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (MAX_BYTES + 1))
        assert read()[0] == 413


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*NAMES, "c"]), inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.lists(st.floats(-2, 3) | JSON, min_size=2, max_size=2) | JSON, max_size=2))
def test_any_rows_get_the_right_answer_or_a_problem(server, rows):
    answer = post(server, {"model": "p-plain", "inputs": rows})
    if answer.is_success:
        outputs = [list(row.values()) if isinstance(row, dict) else row for row in answer.json()["outputs"]]
        assert outputs == PLAIN.predict(rows).outputs.tolist()
    else:
        assert 0 <= problem(answer)["row"] < len(rows)


@pytest.mark.parametrize("rows", [0, 1, MANY])
@pytest.mark.parametrize(("dtype", "order"), [("<f8", "C"), (">f8", "F"), ("<f4", "C"), ("<i2", "C")])
def test_npy_in_gives_npy_out(server, rows, dtype, order):
    x = points(PLAIN, rows).astype(dtype, order)
    answer = post_npy(server, npy(x), model="p-plain")
    np.testing.assert_array_equal(np.load(io.BytesIO(answer.content)), PLAIN(x.astype(float)), strict=True)
    assert [answer.headers[f"surro-{name}"] for name in ("model", "version", "arrays")] == ["p-plain", "1", "outputs"]


def test_npy_extras_follow_the_outputs(server):
    x = np.array([[0, 0], [7, 0.5]])
    answer = post_npy(server, npy(x), model="p-plain", version=1, out_of_domain="clip", jacobian=True)
    file = io.BytesIO(answer.content)
    arrays = {name: np.load(file) for name in answer.headers["surro-arrays"].split(",")}
    assert list(arrays) == ["outputs", "out_of_domain_rows", "jacobian"]
    assert arrays["out_of_domain_rows"].tolist() == [1]
    np.testing.assert_allclose(arrays["jacobian"], PLAIN.jacobian(x, out_of_domain="clip"))


GOOD = npy(np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("body", "query", "status", "cause"),
    [
        (pickle.dumps(np.zeros((2, 2))), {}, 422, "not a .npy"),
        (b"", {}, 422, "not a .npy"),
        (npy(np.zeros((2, 2), object)), {}, 422, "object"),
        (npy(np.zeros((2, 2), bool)), {}, 422, "bool"),
        (npy(np.zeros((2, 2), complex)), {}, 422, "complex"),
        (npy(np.zeros(2)), {}, 422, "2-D"),
        (npy(np.zeros((2, 3))), {}, 422, "takes 2"),
        (npy([[0, 0], [0, np.nan]]), {}, 422, "row 1"),
        (GOOD[:-1], {}, 422, "32 bytes"),
        (GOOD + b"x", {}, 422, "32 bytes"),
        (GOOD.replace(b"(2, 2), }" + b" " * 9, b"(9999999999, 2), }"), {}, 413, "rows"),
        (GOOD, {"verison": 1}, 422, "'version'"),
        (GOOD, {"version": "x"}, 422, "version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npy_is_explained(server, body, query, status, cause):
    assert cause in problem(post_npy(server, body, model="p-plain", **query), status)["detail"]


def test_options_go_in_the_query_only_with_npy(server):
    assert "model=NAME" in problem(post_npy(server, GOOD))["detail"]
    body = {"model": "p-plain", "inputs": [[0, 0]]}
    assert "query" in problem(server.http.post("/predict?version=2", json=body))["detail"]
