from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from surro_service.errors import Conflict, NotFound
from tests.service.store.examples import begin, report, submit


def test_one_key_gives_one_job_even_at_once(store):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: submit(store, key="key").id, range(8)))
    assert ids == {job.id for job in store.jobs.page(10, None, None, None).items}
    assert len(ids) == 1
    assert submit(store, key="key", seed=0).id in ids  # the default, spelled out
    with pytest.raises(Conflict):
        submit(store, key="key", seed=1)


def test_names_that_no_database_can_hold_are_just_unknown(store):
    for find in (store.jobs.get, store.targets.get, store.models.get):
        with pytest.raises(NotFound):
            find("a\0b")
    assert store.jobs.page(10, None, None, "a\0b").items == []


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(steps=st.sets(st.integers(0, 3000), min_size=1, max_size=300), limit=st.integers(2, 50))
def test_a_thinned_history_keeps_both_ends(store, steps, limit):
    attempt = begin(store)
    report(store, attempt, sorted(steps))
    kept = [point["step"] for point in store.jobs.history(attempt.job, -1, thin_to=limit)]
    assert kept == sorted(steps & set(kept))
    assert (kept[0], kept[-1]) == (min(steps), max(steps))
    assert len(kept) <= limit
    assert len(steps) > limit or len(kept) == len(steps)
