from math import nan

import numpy as np
import pytest

from surro.model.categories import category_indices

METALS = ["Cast iron", "CO", "Co", "#"]


@pytest.mark.parametrize(
    ("value", "index"),
    [("Cast iron", 0), (" cast  IRON\t", 0), ("CO", 1), (" Co ", 2), ("co", nan), ("#", 3), ("", nan), (None, nan)],
)
def test_case_and_spaces_count_only_where_they_tell_categories_apart(value, index):
    np.testing.assert_array_equal(category_indices([value], METALS), [index])


@pytest.mark.parametrize(
    ("categories", "numbers_as", "indices"),
    [
        (["4", "1"], "indices", [0, 1, nan, nan]),
        (["4", "1"], "numerals", [nan, 1, 0, nan]),
        (["a", "b"], "numerals", [0, 1, nan, nan]),
        (["4", "1"], "unknown", [nan] * 4),
    ],
)
def test_what_a_number_means(categories, numbers_as, indices):
    np.testing.assert_array_equal(category_indices([0, 1.0, 4, 0.5], categories, numbers_as), indices)


def test_text_is_never_an_index():
    np.testing.assert_array_equal(category_indices(["0"], ["a", "b"], "indices"), [nan])
