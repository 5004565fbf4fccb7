from itertools import product

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surro.model.domain import Domain
from surro.training.assessment.domain import table_domain
from surro.training.data.groups import find_groupings
from tests.library.training.tabular import table


def domain_of(x, **options):
    rows = table(x, **options)
    return table_domain(rows, find_groupings(rows), np.random.default_rng(0))


def accepted(domain, x):
    x = np.asarray(x, dtype=np.float64).reshape(-1, len(domain.low))
    return ~np.any([((x < domain.low) | (x > domain.high)).any(axis=1), *domain.gaps(x).values()], axis=0)


@pytest.mark.parametrize("rows", [3, 11, 1000, 50_000])
def test_rows_on_a_line_do_not_vouch_for_the_corners(rows):
    domain = domain_of(np.linspace([10, 100], [20, 400], rows))
    assert domain.gaps(np.array([[10.0, 400], [20, 100], [15, 300]]))["far_from_data"].all()
    assert accepted(domain, np.linspace([10, 100], [20, 400], 777)).all()


GRIDS = {
    "three levels": [[0, 0.5, 1]] * 5,
    "uneven": [[1, 2, 3, 5, 100], [0, 0.01, 0.02, 7]],
    "fine by coarse": [np.linspace(0, 1, 300), [10, 20, 90]],
    "decades": [np.logspace(-6, 3, 19), np.linspace(0, 1, 20), [-1, 0, 1]],
    "one column": [[0, 1, 2, 3, 50, 1000]],
    "large": [np.linspace(0, 1, 200), np.linspace(0, 1, 100), [0, 1, 9]],
}


@pytest.mark.parametrize("kept", [1.0, 0.97])
@pytest.mark.parametrize("levels", GRIDS.values(), ids=GRIDS)
def test_points_between_the_levels_of_a_grid_are_accepted(levels, kept):
    rng = np.random.default_rng(1)
    x = np.array(list(product(*levels)), dtype=np.float64)
    x = rng.permutation(x)[: round(kept * len(x))]
    domain = domain_of(x)
    assert accepted(domain, rng.uniform(domain.low, domain.high, (2000, len(levels)))).all()


def test_the_missing_corner_of_a_grid_is_refused():
    x = np.array([point for point in product(range(12), repeat=2) if sum(point) <= 11], dtype=np.float64)
    assert accepted(domain_of(x), [[2.5, 3.5], [5.5, 4.5], [10.5, 10.5], [9, 9]]).tolist() == [True, True, False, False]


SOURCES = {
    "uniform 1": lambda rng, n: rng.random((n, 1)),
    "uniform 2": lambda rng, n: rng.random((n, 2)),
    "uniform 8": lambda rng, n: rng.random((n, 8)),
    "normal 3": lambda rng, n: rng.standard_normal((n, 3)),
    "normal 20": lambda rng, n: rng.standard_normal((n, 20)),
    "normal 200": lambda rng, n: rng.standard_normal((n, 200)),
    "heavy tails": lambda rng, n: rng.standard_t(3, (n, 3)),
    "decades": lambda rng, n: np.exp(3 * rng.standard_normal((n, 4))),
    "correlated": lambda rng, n: rng.standard_normal((n, 2)) @ np.arange(16).reshape(2, 8) + rng.random((n, 8)),
    "clusters": lambda rng, n: rng.standard_normal((n, 3)) + 30 * rng.integers(3, size=(n, 1)),
    "constant and twin": lambda rng, n: rng.random((n, 2))[:, [0, 1, 1, 1]] * [1, 1, 1, 0],
    "counts": lambda rng, n: rng.poisson(3, (n, 4)).astype(np.float64),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_own_rows_and_nearly_all_unseen_ones_are_accepted(source):
    x = source(np.random.default_rng(2), 5000)
    domain = domain_of(x[:1000])
    assert accepted(domain, x[:1000]).all()
    assert accepted(domain, x[1000:]).mean() >= 0.98


def test_a_few_columns_keep_their_exact_ranges():
    x = np.random.default_rng(3).standard_normal((60, 5))
    domain = domain_of(x)
    np.testing.assert_array_equal([domain.low, domain.high], [x.min(axis=0), x.max(axis=0)])


@pytest.mark.parametrize("inputs", [1, 2, 8])
def test_the_space_between_clusters_is_refused(inputs):
    rng = np.random.default_rng(4)
    x = rng.random((600, inputs)) + 9 * rng.integers(2, size=(600, 1))
    assert not accepted(domain_of(x), np.full(inputs, 5)).any()
    assert not accepted(domain_of(x.round(1)), np.full(inputs, 5)).any() or inputs == 1


def test_the_hole_in_a_ring_is_refused():
    angle = np.random.default_rng(5).uniform(0, 2 * np.pi, 300)
    assert accepted(domain_of(np.column_stack([np.cos(angle), np.sin(angle)])), [[0, 0], [0.6, 0.8]]).tolist() == [0, 1]


def test_each_category_has_its_own_extent():
    rng = np.random.default_rng(6)
    kind = rng.integers(2, size=400)
    domain = domain_of(np.column_stack([kind, rng.random(400) + kind]), categories={0: 2})
    assert accepted(domain, [[0, 0.5], [1, 1.5], [0, 1.7], [1, 0.3]]).tolist() == [True, True, False, False]


def test_twin_columns_must_agree():
    x = np.random.default_rng(7).random((500, 8))[:, [*range(8), 0]]
    assert accepted(domain_of(x), [[0.5] * 9, [0.5] * 8 + [0.8]]).tolist() == [True, False]


def test_a_large_table_has_a_small_domain_that_holds_every_row():
    x = np.random.default_rng(8).standard_t(2, (100_000, 3))
    domain = domain_of(x)
    assert accepted(domain, x).all()
    assert sum(array.nbytes for array in domain.tensors().values()) < 100_000


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(
        np.float64,
        st.tuples(st.integers(1, 30), st.integers(1, 8)),
        elements=st.floats(-1e6, 1e6, width=32),
    )
)
def test_any_table_holds_its_rows_after_being_stored(x):
    stored = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in domain_of(x).tensors().items()})
    assert accepted(Domain.from_tensors(safetensors.numpy.load(stored)), x).all()
