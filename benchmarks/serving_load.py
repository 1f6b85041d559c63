"""Servers in processes of their own, and wrk's load on them. All of it stays on loopback and ends by itself."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

_START_SECONDS = 120
_DRAIN_SECONDS = 0.3  # for the requests that wrk leaves behind, which would slow the next case

_WRK_SCRIPT = """
local prepared, turn = {}, 0
function init(files)
  for index, name in ipairs(files) do
    local file = io.open(name, "rb")
    prepared[index] = wrk.format("POST", nil, nil, file:read("*a"))
    file:close()
  end
end
function request()
  turn = turn % #prepared + 1
  return prepared[turn]
end
function done(summary, latency)
  local e = summary.errors
  io.write(string.format('\\n[%d, %d, %d, %d]', summary.requests, summary.duration,
    latency:percentile(50), e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass(frozen=True)
class Traffic:
    """Bodies to POST to one path, in turn."""

    path: str
    bodies: Sequence[bytes]
    headers: Mapping[str, str]


@dataclass(frozen=True)
class Measurement:
    requests: int
    rate: float
    median_ms: float
    cpu_ms: float
    """The server's, for each request."""


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process

    def load(self, traffic: Traffic, *, connections: int, seconds: int) -> Measurement:
        with TemporaryDirectory() as scratch:
            script = Path(scratch, "post.lua")
            script.write_text(_WRK_SCRIPT)
            files = [Path(scratch, str(number)) for number in range(len(traffic.bodies))]
            for file, body in zip(files, traffic.bodies, strict=True):
                file.write_bytes(body)
            headers = [f"--header={name}: {value}" for name, value in traffic.headers.items()]
            options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"-s{script}", *headers]
            cpu_before = self._cpu_seconds()
            report = subprocess.check_output(["wrk", *options, self.url + traffic.path, "--", *files], text=True)
            cpu = self._cpu_seconds() - cpu_before
        time.sleep(_DRAIN_SECONDS)
        requests, microseconds, median, failures = json.loads(report.splitlines()[-1])
        if failures or not requests:
            raise RuntimeError(f"Requests failed:\n{report}")
        return Measurement(requests, requests / microseconds * 1e6, median / 1000, cpu / requests * 1000)

    def _cpu_seconds(self) -> float:
        times = [process.cpu_times() for process in (self.process, *self.process.children())]
        return float(sum(each.user + each.system for each in times))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str | Path], *, port: int, ready_path: str, folder: Path, variables: Mapping[str, str]
) -> Iterator[Server]:
    """Start a server in `folder`, where its log goes too, with one BLAS thread."""
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **variables}
    with (
        log.open("wb") as output,
        psutil.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            _wait_until_ready(url + ready_path, process.poll, log)
            yield Server(url, process)
        finally:
            if process.poll() is None:
                process.terminate()


def _wait_until_ready(url: str, exit_status: Callable[[], int | None], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while exit_status() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(url, trust_env=False).is_success:
                return
        time.sleep(0.2)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")
