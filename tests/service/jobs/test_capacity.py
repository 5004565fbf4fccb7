import pytest

from surro_service.jobs.capacity import Capacity

GIB = 1 << 30


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000\n", "memory.max": f"{GIB}\n"},
        {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": GIB},
    ],
)
def test_a_containers_limits_are_read(files, tmp_path):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(str(content))
    assert Capacity.find(tmp_path) == Capacity(1, GIB)


def test_no_limit_is_the_whole_machine(tmp_path):
    (tmp_path / "cpu.max").write_text("max 100000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert Capacity.find(tmp_path) == Capacity.find(tmp_path / "none")


@pytest.mark.parametrize(
    ("cores", "memory", "counts"), [(2, 24, (2, 2)), (16, 2, (1, 1)), (16, 0.5, (1, 1)), (64, 256, (8, 8))]
)
def test_counts_fit_both_limits(cores, memory, counts):
    capacity = Capacity(cores, int(memory * GIB))
    assert (capacity.api_processes(), capacity.workers(capacity.api_processes())) == counts
