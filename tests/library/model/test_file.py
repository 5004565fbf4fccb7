import io
import json
from zipfile import ZipFile

import numpy as np
import pytest
import safetensors.numpy

import surro
from surro import DamagedModel
from tests.library.model.examples import KINDS, example, points


@pytest.fixture(scope="module")
def content():
    return example().export("torchscript")


def edited(content: bytes, suffix: str, change) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(suffix) else old.read(name))
    return buffer.getvalue()


def with_tensors(content: bytes, change) -> bytes:
    return edited(content, ".safetensors", lambda data: safetensors.numpy.save(change(safetensors.numpy.load(data))))


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(kind, tmp_path):
    model = example(**KINDS[kind])
    model.save(tmp_path / "model.pt")
    loaded, x = surro.load(tmp_path / "model.pt"), points(model)
    assert loaded.card == model.card
    np.testing.assert_array_equal(loaded(x), model(x))
    np.testing.assert_array_equal(loaded.samples.predicted, model.samples.predicted)
    assert [path.name for path in tmp_path.iterdir()] == ["model.pt"]


def test_a_newer_format_is_refused_before_its_card_is_read(content):
    newer = edited(content, "card.json", lambda _: json.dumps({"format_version": 99, "novelty": 1}))
    with pytest.raises(DamagedModel, match=r"format version 99.*upgrade Surro"):
        surro.load(newer)


def test_damaged_bytes_are_refused_or_harmless(content):
    x, rng = points(example()), np.random.default_rng(0)
    expected, refused = example()(x), 0
    for place in rng.integers(len(content), size=200):
        with pytest.raises(DamagedModel):
            surro.load(content[:place])
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        try:
            np.testing.assert_array_equal(surro.load(bytes(flipped))(x), expected)
        except DamagedModel:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("network.encoder.source", np.array([0, 2])),
        ("network.encoder.source", np.array([0, -1])),
        ("network.encoder.source", np.array([0.0, 1.0])),
        ("network.encoder.kind", np.array([0, 7])),
        ("network.encoder.scale", np.ones(1)),
        ("network.members.0.0.tanh.weight", np.ones((8, 3))),
        ("network.members.0.0.tanh.weight", np.ones((8, 2), np.float32)),
        ("network.members.0.0.tanh.bias", np.full(8, np.nan)),
        ("network.members.0.1.identity.weight", np.ones((2, 8))),
        ("network.decoder.centre", np.ones(2)),
        ("domain.low", np.zeros(3)),
        ("domain.high", np.array([-9.0, 9.0])),
        ("samples.x", np.ones((2, 5))),
    ],
)
def test_inconsistent_arrays_are_refused(content, name, array):
    with pytest.raises(DamagedModel):
        surro.load(with_tensors(content, lambda tensors: tensors | {name: array}))


@pytest.mark.parametrize(("old", "new"), [("tanh", "mystery"), ("identity", "tanh"), ("0.1.", "0.2."), ("low", "lo")])
def test_misnamed_arrays_are_refused(content, old, new):
    with pytest.raises(DamagedModel):
        surro.load(with_tensors(content, lambda tensors: {k.replace(old, new): v for k, v in tensors.items()}))


@pytest.mark.parametrize("card", [b"", b"[]", b'{"format_version": 1}'])
def test_a_damaged_card_is_refused(content, card):
    with pytest.raises(DamagedModel):
        surro.load(edited(content, "card.json", lambda _: card))


def test_save_writes_the_format_that_the_suffix_names(tmp_path):
    model = example()
    for name in ("model.onnx", "model.C", "model.pt", "model.bin", "model"):
        model.save(tmp_path / name)
    assert (tmp_path / "model.onnx").read_bytes() == model.export("onnx")
    assert (tmp_path / "model.C").read_bytes() == model.export("c")
    assert {surro.load(tmp_path / name)(0, 0) for name in ("model.pt", "model.bin", "model")} == {model(0, 0)}
