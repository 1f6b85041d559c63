"""A training's process, seen from its worker.

In a thread, a training would hold the interpreter's lock against requests, could not be stopped in mid-calculation,
and would take the server with it when it ran out of memory.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory

from genejury_app.runtime.settings import Settings
from genejury_app.training.jobs.messages import Ending, Interrupted, Progress
from genejury_app.training.schemas import Training

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class TrainingProcess:
    popen: "subprocess.Popen[bytes]"
    line: "Connection[object, Progress | Ending]"

    def receive(self, *, seconds: float) -> Progress | Ending | None:
        """Its next message, or None if there is none in that time."""
        try:
            return self.line.recv() if self.line.poll(seconds) else None
        except (EOFError, OSError):
            status = self.popen.wait()
        if status == -signal.SIGKILL:
            return Interrupted("Its process was killed, most likely for lack of memory.")
        return Interrupted(f"Its process ended with status {status}. The worker's log may say why.")


@contextmanager
def start_process(training: Training, settings: Settings) -> Iterator[TrainingProcess]:
    """The process and its scratch files last no longer than the block, or than this process."""
    ours, theirs = Pipe()
    with ours, TemporaryDirectory(prefix="genejury-training-") as scratch:
        with theirs:
            popen = subprocess.Popen(  # noqa: S603  # no argument comes from a user
                [sys.executable, "-P", "-m", "genejury_app.training.jobs.child", str(theirs.fileno()), scratch],
                stdin=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD | {"TMPDIR": scratch},
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the worker, which then hands the training back.
            )
        try:
            with suppress(ConnectionError):  # It is dead already, and `receive` will say so.
                ours.send((training, settings))
            yield TrainingProcess(popen, ours)
        finally:
            popen.kill()
            popen.wait()
