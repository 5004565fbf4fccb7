import subprocess
import sys

from surro_service.store.folders import held_folder, sweep

HOLD = """
import pathlib, sys
from surro_service.store.folders import held_folder
with held_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "half").write_text("written")
    print(flush=True)
    input()
"""


def test_a_sweep_removes_only_what_a_dead_process_held(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path]
    with (
        held_folder(tmp_path) as own,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other,
    ):
        other.stdout.readline()
        sweep(tmp_path)
        assert len(list(tmp_path.iterdir())) == 2
        other.kill()
        other.wait()
        sweep(tmp_path)
        assert list(tmp_path.iterdir()) == [own]
    assert not own.exists()
