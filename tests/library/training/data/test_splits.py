import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surro.training.data.observations import Observations, deal

VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 1e300])


@settings(derandomize=True, deadline=None)
@given(arrays(np.float64, st.tuples(st.integers(2, 120), st.integers(1, 4)), elements=VALUES))
def test_every_row_is_in_one_fold_with_its_replicates(x):
    rows, distinct = Observations.of(x, x[:, :1]), len({tuple(row) for row in x.tolist()})
    condition, folds = rows.groups, deal(rows, np.random.default_rng(0))
    assert condition.max() + 1 == distinct
    assert sorted(np.concatenate(folds)) == list(range(len(x)))
    assert len(folds) > 1
    assert all(len(fold) for fold in folds)
    assert distinct == 1 or sum(len(set(condition[fold])) for fold in folds) == distinct
