"""A training's process, from the inside. It only reads the database: at its low priority it must hold no lock."""

import os
import shutil
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

_NICENESS = 10


def main(descriptor: str, scratch: str) -> None:
    _lower_priority()
    pipe: Connection[Any, Any] = Connection(int(descriptor))
    with suppress(EOFError, ConnectionError):
        training, settings = pipe.recv()
        threading.Thread(target=_end_with_worker, args=[pipe, scratch], daemon=True).start()

        # Only now, so that the imports too are made at low priority, and end with the worker.
        from joblib import cpu_count

        from genejury_app.runtime.logs import configure_logs
        from genejury_app.training.job import run_job

        configure_logs()
        os.environ["LOKY_MAX_CPU_COUNT"] = str(settings.training_cores or max(1, cpu_count() - 1))
        pipe.send(run_job(training, settings, pipe.send))
    _end_with_worker(pipe, scratch)


def _lower_priority() -> None:
    """Requests come first for the cores. When memory runs out, Linux kills this process and not the server."""
    os.nice(_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _end_with_worker(pipe: "Connection[Any, Any]", scratch: str) -> None:
    """The worker sends nothing more, so the pipe becomes readable only when it closes, however the worker died."""
    with suppress(OSError):
        pipe.poll(None)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
