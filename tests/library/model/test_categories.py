from itertools import permutations
from math import nan

import numpy as np
import pytest

import surro
from surro.errors import InvalidInput
from surro.model.categories import category_indices
from tests.library.model.examples import geared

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


@pytest.mark.parametrize("categories", list(permutations("0124", 3)))
def test_a_number_by_position_has_one_meaning_or_is_refused(categories):
    model = geared(categories)
    for number in range(5):
        meanings = {*categories[number : number + 1], *({str(number)} & set(categories))}
        row = [number, 0.5]
        for call in (row, [row], [[row]], [np.array(row)], [np.array([row])], [[row, {"gear": categories[0], "v": 0}]]):
            try:
                answer = np.ravel(model(*call))[0]
            except InvalidInput as error:
                assert ("may be the category" in str(error)) == (len(meanings) == 2)  # noqa: PT017
                assert len(meanings) != 1 or str(number) not in categories
            else:
                assert [answer] == [model(gear=text, v=0.5) for text in meanings]


def test_names_and_indexed_rows_say_which_is_meant():
    model = geared()
    assert model(gear=1, v=0.5) == model("1", 0.5) == model(surro.Indexed([0, 0.5])) != model(surro.Indexed([1, 0.5]))
    assert model.predict(surro.Indexed(np.array([[1.0, 9]])), "clip").outputs == model("2", 3)
    with pytest.raises(InvalidInput, match="1 may be the category '1', or the index of '2'"):
        model.predict(np.array([[1, 0.5]]))
