"""The Dockerfile, carried out in a folder by this machine's Python. Its base image and its user are left out."""

import json
import os
import shlex
import shutil
import subprocess
import venv
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def _stages():
    lines = (PROJECT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    stages = []
    for instruction, rest in (line.split(maxsplit=1) for line in lines if line and not line.startswith("#")):
        if instruction == "FROM":
            stages.append([])
        stages[-1].append((instruction, rest))
    return stages


def _variables(text):
    return dict(pair.split("=", 1) for pair in shlex.split(text))


class Image:
    def __init__(self, root):
        self.root = root
        self._build_stage, last_stage = _stages()
        last = dict(last_stage)
        self.command = json.loads(last["CMD"])
        self.health_check = json.loads(last["HEALTHCHECK"].partition("CMD")[2])
        self.environment = _variables(last["ENV"].replace("$PATH", os.defpath))

    def build(self):
        base, source = self.root / "base", self.root / "source"
        source.mkdir()
        venv.create(base, with_pip=True, symlinks=True)
        environment = os.environ | {"PATH": f"{base / 'bin'}:{os.environ['PATH']}"}
        environment.pop("VIRTUAL_ENV", None)
        for instruction, rest in self._build_stage:
            if instruction == "ENV":
                environment |= _variables(rest.replace("=/opt", f"={self.root}/opt"))
            elif instruction == "COPY":
                *names, target = rest.split()
                for name in names:
                    _copy(name, source / target)
            elif instruction == "RUN":
                subprocess.run(rest, shell=True, cwd=source, env=environment, check=True)
        shutil.rmtree(source)  # The last stage takes the environment alone.


def _copy(name, target):
    assert f"!{name}" in (PROJECT / ".dockerignore").read_text().split(), f".dockerignore keeps {name} out"
    if (PROJECT / name).is_dir():
        shutil.copytree(PROJECT / name, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(PROJECT / name, target)
