"""Each kind of fault once; `python -m benchmarks.faults` runs hundreds."""

from tests.needs import require
from tests.service import backends
from tests.service.faults import Harness


def test_embedded(new_server, tmp_path):
    with backends.small_disk(tmp_path / "disk", 64) as mounted:
        require(mounted, "needs the right to mount a tmpfs")
        server = new_server(data_dir=tmp_path / "disk")
        faults = ["kill_worker", "fill_disk", "kill_api", "stall_worker", "kill_supervisor"]
        assert Harness(server, seed=0, longest_stall=3).run(faults)["succeeded"] > 1
        server.stop()


def test_postgresql_and_s3(new_server, s3):
    require(backends.POSTGRES, "needs PostgreSQL")
    with backends.PostgreSQL() as postgresql:  # its own, since it is killed
        server = new_server(**backends.cluster(postgresql, s3))
        assert Harness(server, 0, postgresql, s3).run(["kill_database", "kill_all", "terminate"])["succeeded"] > 1
        server.stop()
