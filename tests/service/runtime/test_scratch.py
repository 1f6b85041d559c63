import subprocess
import sys
import tempfile

from genejury_app import background
from genejury_app.runtime.scratch import scratch_folder
from tests.service.helpers import on_sqlite_only

KILLED_IN_MID_UPLOAD = """
import os
from genejury_app.runtime.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "patient.tsv").write_text("1")
    os.kill(os.getpid(), 9)
"""


@on_sqlite_only
def test_a_start_removes_a_killed_servers_uploads_and_no_others(context, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    subprocess.run([sys.executable, "-c", KILLED_IN_MID_UPLOAD], check=False)
    with scratch_folder() as in_use:
        (in_use / "arriving.tsv").write_text("1")
        assert len(list(tmp_path.glob("*/*.tsv"))) == 2
        with background.running(context, []):
            assert [file.name for file in tmp_path.glob("*/*.tsv")] == ["arriving.tsv"]
