import numpy as np
import pytest

from surro.model.domain import Domain
from surro.training.assessment.domain import failure_region
from surro.training.data.observations import Observations
from surro.training.data.space import Space
from tests.library.training.tabular import table


def domain_of(x, fails):
    space = Space.of(table([np.zeros(x.shape[1]), np.ones(x.shape[1])]).target)
    calls = Observations.of(x, np.where(fails, np.nan, 0)[:, None])
    return Domain(space.low, space.high, failures=failure_region(space, calls))


REGIONS = {
    "end of a range": (1, 40, lambda x: x[:, 0] - 0.75),
    "disc": (2, 200, lambda x: 0.17 - np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.4)),
    "one input of eight": (8, 150, lambda x: x[:, 3] - 0.8),
    "corner of two inputs of six": (6, 300, lambda x: np.minimum(x[:, 0], x[:, 1]) - 0.6),
    "slanted": (5, 400, lambda x: x.sum(axis=1) / 2 - 1.5),
    "most of the box": (2, 100, lambda x: x[:, 0] - 0.2),
    "many points": (3, 20_000, lambda x: x[:, 0] * x[:, 1] - 0.6),
}


@pytest.mark.parametrize("strays", [0, 0.03])
@pytest.mark.parametrize(("inputs", "points", "depth"), REGIONS.values(), ids=REGIONS)
def test_a_region_of_failures_is_refused_and_the_rest_is_not(inputs, points, depth, strays):
    rng = np.random.default_rng(1)
    x, queries = rng.random((points, inputs)), rng.random((3000, inputs))
    domain = Domain.from_tensors(domain_of(x, (depth(x) > 0) | (rng.random(points) < strays)).tensors())
    refused = domain.gaps(queries)["failure_region"]
    assert refused[depth(queries) > 0.1].mean() > 0.97
    assert refused[depth(queries) < -0.1].mean() < 0.01


@pytest.mark.parametrize("rate", [0, 0.02, 0.1, 0.3])
@pytest.mark.parametrize(("inputs", "points"), [(1, 50), (2, 1000), (6, 200)])
def test_scattered_failures_leave_the_whole_box(inputs, points, rate):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        assert domain_of(rng.random((points, inputs)), rng.random(points) < rate).is_box
