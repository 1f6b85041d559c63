"""The real `genejury` command, in processes of its own."""

import os
import re
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil

from tests.service.helpers import eventually

GENEJURY = Path(sys.executable).with_name("genejury")


def environment(**settings):
    return os.environ | {f"GENEJURY_{name.upper()}": str(value) for name, value in settings.items()}


class Process:
    """A command that runs for the length of a `with` block. `popen` is there to send it signals."""

    def __init__(self, folder, *arguments, wrapper=(), **settings):
        self._log = folder / f"{arguments[0]}-{uuid.uuid4().hex}.log"
        with self._log.open("wb") as log:
            command = [*wrapper, GENEJURY, *arguments]
            self.popen = subprocess.Popen(command, env=environment(**settings), stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()


class Server(Process):
    """`genejury serve` on a free port, with its `url` and a `client`."""

    def __init__(self, folder, *, port=0, processes=1, **settings):
        super().__init__(folder, "serve", "--port", str(port), "--processes", str(processes), **settings)

    def __enter__(self):
        try:
            self.url = eventually(self._announced_url)
        except BaseException:
            super().__exit__()
            raise
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()

    def answering_processes(self):
        """The IDs of the processes that have been started to answer requests, in order."""
        return [int(pid) for pid in re.findall(r"Started server process \[(\d+)", self.log)]

    @contextmanager
    def answered_by(self, pid):
        """New connections go to that process, as the others are paused."""
        with ExitStack() as paused:
            for other in map(psutil.Process, set(self.answering_processes()) - {pid}):
                other.suspend()
                paused.callback(other.resume)
            yield psutil.Process(pid)

    def _announced_url(self):
        assert self.popen.poll() is None, self.log
        announced = re.search(r"running on (http://[\d.:]+)", self.log)
        return announced and announced[1]
