"""A PostgreSQL server of one's own, to crash. It keeps the default of syncing each commit to disk."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# PostgreSQL refuses to run as root.
_OWNER = "postgres" if os.geteuid() == 0 else None


def find_program(name):
    """Debian keeps the server's programs off the path. Those of the newest release can dump any older one."""
    debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return debians[-1] if debians else shutil.which(name)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


class OwnPostgres:
    def __init__(self, folder, password):
        self._folder, self._port = folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        access = ["--auth=trust"]
        if password:
            Path(folder, "password").write_text(password)
            access = ["--auth=scram-sha-256", "--pwfile=password"]
        self._run("initdb", "--username=postgres", *access, "--encoding=UTF8", "--no-sync")

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "--log=log", "--options", options)

    def crash(self):
        """No checkpoint and no goodbye: the next start must recover from the log."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def is_running(self):
        return Path(self._folder, "data", "postmaster.pid").exists()

    def _run(self, program, *arguments):
        command = [find_program(program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=_OWNER, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def own_postgres(password=None):
    with TemporaryDirectory(prefix="genejury-postgres-") as folder:
        if _OWNER:
            shutil.chown(folder, _OWNER)
        server = OwnPostgres(folder, password)
        try:
            server.start()
            yield server
        finally:
            if server.is_running():
                server.crash()
