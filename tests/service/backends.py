"""A real PostgreSQL, a real S3 server and a small disk, each private to its user and on loopback alone."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.service.servers import alive, reserved_port, until

_INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
POSTGRES = _INITDB and Path(_INITDB).resolve().parent
WEED = shutil.which("weed")


class Backend:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="surro-test-"))  # not pytest's, which other users cannot enter
        self.process = None
        self._exits = ExitStack()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._exits.close()
        shutil.rmtree(self.folder)

    def _launch(self, command, answers, **options):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **options)

        def started():
            assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
            return answers()

        until(started, pause=0.2)

    def kill(self):
        """`kill -9` of all its processes."""
        if self.process and self.process.poll() is None:
            parent = psutil.Process(self.process.pid)
            parent.suspend()
            children = parent.children(recursive=True)
            for process in (*children, parent):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
            until(lambda: not any(map(alive, children)))


class PostgreSQL(Backend):
    def __init__(self):
        super().__init__()
        self.port = self._exits.enter_context(reserved_port())
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it will not run as root
        if self._user:
            shutil.chown(self.folder, "postgres")
        command = [POSTGRES / "initdb", "-D", "data", "-U", "surro", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **self._user)

    def start(self):
        command = [POSTGRES / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        mapped = ["-c", "dynamic_shared_memory_type=mmap"]  # so that a kill leaves nothing in /dev/shm
        self._launch(command + mapped, lambda: self._run("SELECT 1"), **self._user)

    def _run(self, statement):
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            return bool(connection.execute(statement))

    def _url(self, database):
        return f"postgresql://surro:secret-password@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"surro_{uuid.uuid4().hex}"
        assert self._run(f"CREATE DATABASE {name}")
        return self._url(name)


class S3(Backend):
    """SeaweedFS, whose first writes take some seconds. `env` gives a client its endpoint and credentials, so that it
    looks for them nowhere else."""

    def __init__(self):
        super().__init__()
        names = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]
        self._ports = {name: self._exits.enter_context(reserved_port()) for name in names}
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "surro",
            "AWS_SECRET_ACCESS_KEY": "secret-of-the-bucket",
            "AWS_REGION": "us-east-1",
        }

    def start(self):
        options = {
            **self._ports,
            **dict.fromkeys(["ip", "ip.bind"], "127.0.0.1"),
            **{f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("filer", "s3")},
            "dir": self.folder,
            "s3": "true",
            "s3.port.iceberg": 0,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 64,
            "volume.minFreeSpace": 0,
        }
        command = [WEED, "server", *(f"-{name}={value}" for name, value in options.items())]
        self._launch(command, self._answers, env=os.environ | self.env)

    def kill(self):
        super().kill()
        for name, port in self._ports.items():  # it has no option for where these go
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def _answers(self):
        with suppress(BaseError, FileNotFoundError):
            return self._client("s3://surro").put("probe", b".")  # which makes the bucket

    def _client(self, url):
        return S3Store.from_url(
            url, config=self.env, client_options={"allow_http": True}, retry_config={"max_retries": 0}
        )

    def new_prefix(self):
        return f"s3://surro/{uuid.uuid4().hex}"

    def keys(self, url):
        return {entry["path"] for entry in self._client(url).list().collect()}


def cluster(postgresql, s3):
    """What makes a `Server` one machine of a new installation."""
    return {"database_url": postgresql.new_database(), "storage_url": s3.new_prefix(), "env": s3.env}


@contextmanager
def small_disk(folder, mebibytes):
    """Mounts a tmpfs, which takes root. Gives whether it could."""
    folder.mkdir(parents=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
