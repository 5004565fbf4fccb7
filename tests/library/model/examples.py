"""Models of every kind, with random weights."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from hypothesis import strategies as st

from surro.model.activations import ACTIVATIONS, Activation
from surro.model.card import Architecture, Card, Errors, Metrics
from surro.model.domain import Domain
from surro.model.model import Model
from surro.model.network import AFFINE, LOG, ONE_HOT, Decoder, Encoder, Layer, Network
from surro.model.samples import Samples
from surro.model.settings import Settings
from surro.targets.definition import Input, Output, Target
from surro.targets.source import box

COLOURS = ["red", "green", "blue"]
# For each kind of input: its definition, and its features' (kind, origin).
INPUTS = {
    "linear": ({"low": -2, "high": 3}, [(AFFINE, 0)]),
    "log": ({"low": 0.01, "high": 3}, [(LOG, 0)]),
    "both": ({"low": -3, "high": 1}, [(AFFINE, 0), (LOG, 1.5)]),
    "category": ({"categories": COLOURS}, [(ONE_HOT, 0), (ONE_HOT, 1), (ONE_HOT, 2)]),
    "dropped": ({"low": 0, "high": 1}, []),
}
# Uses everything that an activation may.
NOVEL = Activation(
    lambda xp, z: -0.1 * (1 - xp.exp(-(z**2)) / 3 + xp.sin(z) * xp.tanh(z) - 2 / xp.sqrt(1 + abs(z)) - xp.abs(z - 1)),
    slope=None,
    curvature=None,
)


def example(
    inputs: Sequence[str] = ("linear", "linear"),
    members: Sequence[Sequence[tuple[int, str]]] = ([(8, "tanh")],),
    signs: Sequence[int] = (0,),
    softmax: bool = False,
    seed: int = 0,
    names: Sequence[str] | None = None,
    density: float = 1,
) -> Model:
    """`members` lists each member's hidden layers; `signs` has one entry a column, as `Decoder.sign`."""
    rng, columns = np.random.default_rng(seed), len(signs)
    features = np.array([(i, *f) for i, kind in enumerate(inputs) for f in INPUTS[kind][1]], float).reshape(-1, 3)
    source, kind = features[:, :2].T.astype(np.int64)
    encoder = Encoder(source, kind, features[:, 2], rng.uniform(-1, 1, len(kind)), rng.uniform(0.2, 0.5, len(kind)))

    def member(hidden):
        layers, width = [], len(kind)
        for units, activation in [*hidden, (columns, "identity")]:
            weight = rng.normal(size=(width, units)).T / np.sqrt(max(width, 1))  # not contiguous, on purpose
            weight *= rng.random(weight.shape) < density
            layers.append(Layer(weight, rng.normal(size=units) / 2, activation))
            width = units
        return tuple(layers)

    sign = np.array(signs, float) * (not softmax)
    decoder = Decoder(rng.normal(size=columns), rng.uniform(0.5, 1, columns), sign, softmax)
    network = Network(encoder, tuple(map(member, members)), decoder)
    names = names or [f"x{i}" for i in range(len(inputs))]
    labels = [f"y{i}" for i in range(columns)]
    target = Target(
        name="example",
        kind="table",
        inputs=[Input(name=name, **INPUTS[kind][0]) for name, kind in zip(names, inputs, strict=True)],
        outputs=[Output(name="y", classes=labels)] if softmax else [Output(name=label) for label in labels],
    )
    return wrapped(network, target)


def far_from_zero() -> Model:
    """Its input's range is a billionth of the input."""
    model = example(inputs=["linear"])
    encoder = replace(model.network.encoder, centre=np.array([1e9 + 0.3]))
    target = model.card.target.model_copy(update={"inputs": [Input(name="t", low=1e9, high=1e9 + 1)]})
    return wrapped(replace(model.network, encoder=encoder), target)


def wrapped(network: Network, target: Target) -> Model:
    errors = {"accuracy": 0.99} if target.classes else {"nrmse": 1.5e-6, "rmse": 2e-6, "max_abs_error": 9e-6}
    card = Card(
        surro_version="0.1.0",
        created_at=datetime(2026, 1, 1, tzinfo=UTC),
        target=target,
        inputs=target.inputs,
        outputs=target.outputs,
        classes=target.classes,
        architecture=Architecture(weights=network.weights, members=[], inputs={}, outputs={}),
        settings=Settings(),
        seed=0,
        metrics=Metrics(
            method="fresh", points=1, outputs=dict.fromkeys(target.output_names, Errors(**errors)), **errors
        ),
        tolerance_met=True,
        stop_reason="tolerance",
        evaluations=0,
        seconds=0,
        cpu_seconds=0,
    )
    low, high = box(target)
    x = np.array([low, high])
    return Model(card, network, Domain(low, high), Samples(x, np.zeros((2, len(target.outputs))), network(x)))


def points(model: Model, rows: int = 37, seed: int = 0) -> np.ndarray:
    """Rows in the domain, the first two on its bounds."""
    x = np.random.default_rng(seed).uniform(model.domain.low, model.domain.high, (rows, len(model.card.inputs)))
    x[:2] = np.array([model.domain.low, model.domain.high])[:rows]
    return np.where([bool(column.categories) for column in model.card.inputs], x.round(), x)


def assert_agrees(actual, expected, tolerance: float = 1e-12) -> None:
    """To a share of each column's range, or of its size where it is nearly constant."""
    assert np.shape(actual) == expected.shape
    scale = np.maximum(np.ptp(expected, axis=0), np.abs(expected).max(axis=0) / 100)
    assert (np.abs(actual - expected) <= tolerance * scale).all(), np.abs(actual - expected).max()


@st.composite
def models(draw) -> Model:
    layer = st.tuples(st.integers(1, 19), st.sampled_from(list(ACTIVATIONS)))
    signs = draw(st.lists(st.sampled_from([0, 1, -1]), min_size=1, max_size=4))
    return example(
        draw(st.lists(st.sampled_from(list(INPUTS)), min_size=1, max_size=5)),
        draw(st.lists(st.lists(layer, max_size=3), max_size=3)),
        signs,
        softmax=len(signs) > 1 and draw(st.booleans()),
        seed=draw(st.integers(0, 99)),
        density=draw(st.sampled_from([1, 0.5, 0.1])),
    )


KINDS = {
    "plain": {},
    "everything": {
        "inputs": list(INPUTS),
        "members": [[(5, name), (9, name)] for name in ACTIVATIONS],
        "signs": [0, 1, -1],
    },
    "classifier": {"inputs": list(INPUTS), "signs": [0, 0, 0], "softmax": True},
    "linear": {"members": [[]]},
    "constant": {"inputs": ["dropped"], "members": []},
    "no_features": {"inputs": ["dropped", "dropped"]},
    "sparse": {"inputs": ["linear"] * 9, "members": [[(200, "tanh"), (90, "identity"), (90, "sin")]], "density": 0.08},
    "many_units": {"members": [[(1500, "sin")]]},
    "many_inputs": {"inputs": ["linear"] * 1000, "signs": [0] * 10},
}


def geared(categories: Sequence[str] = ("1", "2", "3")) -> Model:
    """Its first input has three categories that look like numbers."""
    model = example(inputs=["category", "linear"], names=["gear", "v"])
    inputs = [Input(name="gear", categories=list(categories)), model.card.inputs[1]]
    return wrapped(model.network, model.card.target.model_copy(update={"inputs": inputs}))


def ranged(low: float, high: float) -> Model:
    model = example(inputs=["linear"])
    inputs = [Input(name="x", low=low, high=high)]
    return wrapped(model.network, model.card.target.model_copy(update={"inputs": inputs}))


# A range, values that pass it by rounding alone, and values that are outside it.
ROUNDINGS = [
    ((0, 10), [np.exp(np.log(10)), 0.3 - 0.1 - 0.2], [10.00001, -1e-9]),
    ((0.3, 0.3), [0.1 + 0.2], [0.300001]),
    ((-0.3, 0.3), [float(np.float32(0.3)), float(np.float32(-0.3))], [0.3000003]),
    ((1e-9, 1), [float(np.float32(1e-9))], [0, 9.9e-10]),
    ((1e9, 1e9 + 1), [np.nextafter(1e9, 0)], [1e9 + 1.001]),
]
