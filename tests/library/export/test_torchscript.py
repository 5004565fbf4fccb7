import io
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import surro
from tests.library.model.examples import KINDS, ROUNDINGS, assert_agrees, example, models, points, ranged

ONLY_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["surro", "numpy", "safetensors", "pydantic"]))  # importing any of these now fails
import json, pathlib, torch

for path in pathlib.Path().glob("*.pt"):
    x = torch.tensor(json.loads(path.with_suffix(".in").read_text()), dtype=torch.float64)
    module = torch.jit.load(str(path))
    assert module.in_domain(x).all()
    path.with_suffix(".out").write_text("\\n".join(" ".join(map(repr, row)) for row in module(x).tolist()))
"""


def loaded(model):
    content = model.export("torchscript")
    with pytest.warns(Warning, match="deprecated"):
        return torch.jit.load(io.BytesIO(content))


@pytest.mark.slow
def test_every_kind_in_a_process_that_has_only_torch(tmp_path):
    examples = {kind: example(**arguments) for kind, arguments in KINDS.items()}
    for kind, model in examples.items():
        model.save(tmp_path / f"{kind}.pt")
        (tmp_path / f"{kind}.in").write_text(str(points(model).tolist()))
    subprocess.run([sys.executable, "-W", "ignore", "-c", ONLY_TORCH], cwd=tmp_path, check=True)
    for kind, model in examples.items():
        assert_agrees(np.loadtxt(tmp_path / f"{kind}.out", ndmin=2), model(points(model)))


@given(models())
@settings(max_examples=40, deadline=None, derandomize=True)
def test_values_and_gradients_agree(model):
    x = points(model)
    rows = torch.tensor(x, requires_grad=True)
    y = loaded(model)(rows)
    assert_agrees(y.detach().numpy(), model(x))
    if y.requires_grad:
        y[:, 0].sum().backward()
        np.testing.assert_allclose(rows.grad, model.jacobian(x)[:, 0], rtol=1e-9, atol=1e-12)


def test_models_that_share_their_code_keep_their_own_sizes_and_weights():
    for size in range(1, 5):
        model = example(["linear"] * size, [[(size, "tanh")]], [0] * size, seed=size)
        assert_agrees(loaded(model)(torch.tensor(points(model))).numpy(), model(points(model)))


def test_in_domain_and_the_wrong_width():
    module = loaded(example(inputs=["linear", "category"]))
    x = torch.tensor([[-2, 0], [3, 2], [3.1, 0], [np.nan, 0], [0, 0.5], [0, 3]], dtype=torch.float64)
    assert module.in_domain(x).tolist() == [True, True, False, False, False, False]
    with pytest.raises(torch.jit.Error, match=r"shape \(rows, 2\)"):
        module(torch.zeros(1, 3))


@pytest.mark.parametrize(("bounds", "rounded", "outside"), ROUNDINGS)
def test_in_domain_allows_for_rounding(bounds, rounded, outside):
    x = torch.tensor(rounded + outside, dtype=torch.float64)[:, None]
    assert loaded(ranged(*bounds)).in_domain(x).tolist() == [True] * len(rounded) + [False] * len(outside)


def test_the_file_holds_no_path_of_this_machine():
    with ZipFile(io.BytesIO(example().export("torchscript"))) as archive:
        everything = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    for package in (surro, torch):
        assert str(Path(package.__file__).parent).encode() not in everything
