import subprocess

import pytest

from genejury_app.cli.main import main


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `genejury` in this process, in the test's own folder. Returns .returncode, .stdout and .stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["genejury", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return run
