import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surro.errors import OutOfDomain
from surro.targets.rounding import widened
from tests.library.model.examples import ROUNDINGS, ranged


@pytest.mark.parametrize(("bounds", "rounded", "outside"), ROUNDINGS)
def test_a_value_that_passes_a_bound_by_rounding_is_on_it(bounds, rounded, outside):
    model, x = ranged(*bounds), np.array(rounded)[:, None]
    on = x.clip(*bounds)
    assert (x != on).all()
    assert (model(x).tolist(), model.jacobian(x).tolist()) == (model(on).tolist(), model.jacobian(on).tolist())
    for policy in ("allow", "clip"):
        listed = model.predict([[value] for value in rounded + outside], policy).out_of_domain_rows
        assert listed.tolist() == list(range(len(rounded), len(rounded + outside)))
    for value in outside:
        with pytest.raises(OutOfDomain):
            model(value)


@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_the_room_is_a_millionth_of_the_range_at_most_and_never_reaches_zero(low, span):
    low, high = np.array([low]), np.array([low + span])
    lowest, highest = widened(low, high)
    if low < high:
        assert 0 <= low - lowest <= 2e-6 * (high - low)  # twice, for the rounding of the result itself
        assert 0 <= highest - high <= 2e-6 * (high - low)
    assert lowest > 0 or low <= 0
