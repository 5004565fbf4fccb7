import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surro_service.api.chunked_json import cut, dumps, encoded

TRICKY = st.text(st.sampled_from('[]{},:"\\ aNé'), max_size=6)
CELLS = st.integers(0, 9) | TRICKY
ITEMS = st.lists(CELLS, max_size=3) | st.dictionaries(TRICKY, CELLS, max_size=2) | st.integers()


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(ITEMS, min_size=1, max_size=4), st.sampled_from([None, 0]))
def test_the_chunks_and_the_rest_are_the_whole(items, indent):
    whole = {"before": "x", "inputs": items * 15_000, "after": [[1], [2]] * 9_000}
    rest, chunks = cut(json.dumps(whole, indent=indent).encode(), b"inputs")
    found = json.loads(rest)
    found["inputs"][:0] = [item for chunk in chunks for item in json.loads(chunk)]
    assert found == whole


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.lists(st.sampled_from([0, 1, 3, 70]), min_size=1, max_size=3))
def test_an_array_written_in_chunks_is_the_array(shape):
    values = np.random.default_rng(0).normal(size=shape).T
    assert json.loads(dumps(encoded(values))) == values.tolist()
