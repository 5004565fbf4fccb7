from concurrent.futures import ThreadPoolExecutor

import pytest

from surro_service.store.attempts import MAX_CRASHES
from surro_service.store.schema import loose_files
from surro_service.store.workers import ScannedTargets
from tests.service.store.examples import begin, exists, publish, report, submit


def loose(store):
    with store.database.transaction() as connection:
        return [row.key for row in connection.execute(loose_files.select())]


def test_a_replaced_worker_can_change_nothing(store):
    stalled = begin(store, worker="stalled")
    assert report(store, stalled, [1, 2], b"checkpoint")
    assert store.attempts.begin(stalled.job, "other") is None
    assert store.attempts.rescue() == [stalled.job]
    fresh = store.attempts.begin(stalled.job, "fresh")
    assert (fresh.number, fresh.checkpoint) == (2, b"checkpoint")

    assert not report(store, stalled, [3])
    store.attempts.fail(stalled, "too late")
    assert publish(store, stalled, b"stale").status == "running"
    assert publish(store, fresh, b"fresh").version == 1
    assert publish(store, fresh, b"again").version == 1

    assert [version.version for version in store.models.get("sine_ratio").versions] == [1]
    assert store.files.read(store.models.locate("sine_ratio")[1]) == b"fresh"
    assert [point["step"] for point in store.jobs.history(fresh.job, -1)] == [1, 2]
    assert loose(store) == []


def test_a_cancelled_job_publishes_nothing(store):
    attempt = begin(store)
    store.jobs.cancel(attempt.job)
    assert not report(store, attempt)
    assert publish(store, attempt).status == "cancelled"
    assert store.models.page(10, None).items == []


def test_only_crashes_count_towards_giving_up(store):
    job = submit(store)
    for _ in range(MAX_CRASHES + 1):
        store.attempts.begin(job.id, "leaves")
        store.attempts.hand_back("leaves")
    for _ in range(MAX_CRASHES):
        assert store.jobs.get(job.id).status == "queued"
        store.attempts.begin(job.id, "dies")
        store.attempts.rescue()
    job = store.jobs.get(job.id)
    assert job.status == "failed"
    assert f"died {MAX_CRASHES} times" in job.error


def test_a_living_worker_keeps_its_job(store):
    store.workers.beat("worker", ScannedTargets())
    begin(store, worker="worker")
    assert store.attempts.rescue() == []


def test_history_and_progress_never_go_back(store):
    attempt = begin(store)
    report(store, attempt, [1, 2, 3], progress=0.5)
    report(store, attempt, [2, 3, 4], progress=0.2)
    job = store.jobs.get(attempt.job)
    assert [point["step"] for point in store.jobs.history(job.id, -1)] == [1, 2, 3, 4]
    assert (job.progress, job.latest.step, job.evaluations) == (0.5, 4, 7)


def test_publishing_side_by_side_numbers_each_version_once(store):
    attempts = [begin(store, model="shared") for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(lambda attempt: publish(store, attempt), attempts))
    assert sorted(job.version for job in jobs) == list(range(1, 9))


def test_the_file_of_a_worker_that_died_while_publishing_is_removed(store):
    attempt = begin(store)
    store.loose_files.write("models/sine_ratio/orphan.pt", b"model", attempt.job)
    store.loose_files.sweep()
    assert exists(store, "models/sine_ratio/orphan.pt")
    store.attempts.rescue()
    publish(store, store.attempts.begin(attempt.job, "next"))
    store.loose_files.sweep()
    assert not exists(store, "models/sine_ratio/orphan.pt")


def test_a_failed_transaction_leaves_neither_version_nor_file(store):
    attempt, keys = begin(store), []

    def why_not_promote(_):
        keys.extend(loose(store))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        store.attempts.publish(attempt, None, b"model", why_not_promote)
    assert [exists(store, key) for key in keys] == [False]
    assert publish(store, attempt).version == 1


def test_a_job_knows_whether_the_current_version_was_asked_for_after_it(store):
    earlier, middle, later = (begin(store) for _ in range(3))
    assert store.models.current("sine_ratio", earlier.job) is None
    publish(store, middle)
    assert [store.models.current("sine_ratio", each.job).submitted_later for each in (earlier, later)] == [True, False]
