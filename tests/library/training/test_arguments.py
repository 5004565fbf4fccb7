import numpy as np
import pytest

import surro

BOX = {"x": (0, 1)}


def test_a_function_a_formula_and_a_saved_model_agree(tmp_path):
    surro.fit(lambda x: np.exp(x), BOX, vectorized=True, tolerance=1e-8).save(tmp_path / "model.pt")
    assert surro.load(tmp_path / "model.pt")(0.5) == pytest.approx(np.exp(0.5), abs=1e-7)
    assert surro.fit("exp(x)", BOX, tolerance=1e-8)(0.5) == pytest.approx(np.exp(0.5), abs=1e-7)


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        (["sine_rato"], {}, "Did you mean 'sine_ratio'"),
        (["x^2"], {}, "A formula needs bounds"),
        (["x^2", {"x": (1, 0)}], {}, "must be less than high"),
        (["x^2", BOX], {"tolerence": 1}, "tolerence"),
        (["x^2", BOX], {"tolerance": -1}, "tolerance"),
        (["x^2", BOX], {"tolerance": {"y": 1}}, "there is no output 'y'"),
        (["x^2", BOX], {"outputs": ["y"]}, "outputs cannot be given with a formula"),
        (["x^2", BOX], {"reading": {"decimal": ","}}, "only for a table's file"),
        (["x^2", BOX], {"device": "cuda:99"}, "no such GPU"),
        ([(np.eye(3), np.ones(3)), BOX], {}, "bounds: there is no column 'x'"),
        (["x^2", BOX], {"groups": "x"}, "groups cannot be given with a formula"),
        (["absent.csv", BOX], {"outputs": "y"}, "cannot read 'absent.csv'"),
        (["absent.csv"], {"outputs": "y", "groups": "a", "reading": {"groups": "b"}}, "groups cannot be given"),
    ],
)
def test_a_bad_call_names_the_cause(arguments, keywords, cause):
    with pytest.raises(surro.InvalidInput, match=cause):
        surro.fit(*arguments, **keywords)
