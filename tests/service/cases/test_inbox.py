import errno
import gzip
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from genejury_app.cases import inbox as inbox_module
from genejury_app.cases.inbox import Inbox
from tests.service.helpers import on_sqlite_only


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def settle(lab, folder):
    """Watch, as a newly started worker, for longer than the quiet time."""
    inbox = Inbox(lab.context, folder)
    inbox.scan(0)
    inbox.scan(100)


def table(lab, accession, label="A"):
    return lab.expression(accession, label).T.to_csv(index_label="gene")


def accessions(lab):
    return sorted(profile["accession"] for profile in lab.items("profiles"))


@on_sqlite_only
def test_a_file_is_read_only_once_it_has_been_quiet(lab, folder):
    inbox, path, text = Inbox(lab.context, folder), folder / "run.csv", table(lab, "S1")
    for name in ["other.csv.part", ".other.csv", "~$other.xlsx"]:
        (folder / name).write_text(table(lab, "S2"))
    (folder / "run" / "S3.tmp").mkdir(parents=True)
    (folder / "run" / "S3.tmp" / "values.csv").write_text(table(lab, "S3"))
    path.write_text(text[:2000])
    os.utime(path, (0, 0))  # As a copy that keeps its original's time.
    inbox.scan(0)
    inbox.scan(29)
    path.write_text(text)
    inbox.scan(31)
    inbox.scan(60)
    assert accessions(lab) == []
    inbox.scan(61)
    assert accessions(lab) == ["S1"]
    assert lab.get(f"predictions/{lab.prediction_of(lab.order('S1'))}")["input"]["genes_missing"] == 0


@on_sqlite_only
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_file_that_a_stalled_writer_holds_open_is_not_read(lab, folder):
    lines = table(lab, "S1").splitlines(keepends=True)
    with (folder / "run.csv").open("w") as file:
        file.writelines(lines[:100])
        file.flush()
        settle(lab, folder)
        assert accessions(lab) == lab.items("unreadable-files") == []
        file.writelines(lines[100:])
    settle(lab, folder)
    assert accessions(lab) == ["S1"]


@on_sqlite_only
def test_a_table_that_ends_in_mid_line_must_be_quiet_for_longer(lab, folder):
    inbox = Inbox(lab.context, folder)
    (folder / "paused.csv").write_text(table(lab, "S1")[:2000])
    (folder / "typed.csv").write_text(table(lab, "S2").rstrip())
    (folder / "packed.csv.gz").write_bytes(gzip.compress(table(lab, "S3").encode()))
    inbox.scan(0)
    inbox.scan(299)
    assert accessions(lab) == ["S3"]
    (folder / "paused.csv").write_text(table(lab, "S1"))
    inbox.scan(300)
    inbox.scan(330)
    assert accessions(lab) == ["S1", "S2", "S3"]


@on_sqlite_only
def test_a_folder_that_may_not_be_opened_is_listed_until_it_may(lab, folder, monkeypatch):
    def refusing(path, scandir=os.scandir):
        if str(path).endswith("closed"):  # Permissions would not stop root.
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    for accession, name in [("S1", "run/open"), ("S2", "run/closed"), ("S3", "other/closed")]:
        (folder / name).mkdir(parents=True)
        (folder / name / "values.csv").write_text(table(lab, accession))
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        settle(lab, folder)
    listed = {file["name"]: "Permission denied" in file["problem"] for file in lab.items("unreadable-files")}
    assert (accessions(lab), listed) == (["S1"], {"run/closed": True, "other/closed": True})
    settle(lab, folder)
    assert (accessions(lab), lab.items("unreadable-files")) == (["S1", "S2", "S3"], [])


@on_sqlite_only
def test_a_file_that_grows_after_it_was_read_stops_the_sign_out(lab, folder):
    lines = table(lab, "S1").splitlines(keepends=True)
    for length in (-3, None):
        (folder / "run.csv").write_text("".join(lines[:length]))
        settle(lab, folder)
        prediction = lab.prediction_of(lab.order("S1"))
    assert "different profile" in lab.get(f"predictions/{prediction}/standing")["obstacle"]


@on_sqlite_only
def test_a_sample_that_its_file_does_not_name_is_named_after_the_file_or_its_folder(lab, folder):
    counts = lab.expression("x", "B").iloc[0]
    (folder / "S1.counts.txt").write_text(counts.round().astype(int).to_csv(sep="\t", header=False))
    for sample in ["S2", "S3"]:
        (folder / "run" / sample / "logs").mkdir(parents=True)
        rows = "".join(f"{gene}\t1000\t{count}\n" for gene, count in counts.items())
        (folder / "run" / sample / "quant.sf").write_text(f"Name\tLength\tvalue\n{rows}")
        (folder / "run" / sample / "cmd_info.json").write_text("{}")
        (folder / "run" / sample / "logs" / "salmon.txt").write_text("done")
    settle(lab, folder)
    assert (accessions(lab), lab.items("unreadable-files")) == (["S1", "S2", "S3"], [])
    assert lab.get(f"predictions/{lab.prediction_of(lab.order('S3'))}")["sample"] == "S3"


def test_what_cannot_be_read_is_listed_with_its_cause_until_it_is_put_right(lab, folder, tmp_path):
    whole = gzip.compress(table(lab, "S1").encode())
    (folder / "cut.csv.gz").write_bytes(whole[:500])
    (folder / "bare" / "too").mkdir(parents=True)
    (folder / "run").mkdir()
    (folder / "run" / "reads.bam").touch()
    (tmp_path / "outside.csv").write_text(table(lab, "S9"))
    (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
    (folder / "loop.csv").symlink_to("loop.csv")
    os.mkfifo(folder / "pipe.csv")
    (folder / os.fsdecode(b"caf\xe9.csv")).write_text(table(lab, "S9"))
    (folder / "sound.csv").write_text(table(lab, "S2"))
    settle(lab, folder)
    listed = {file["name"]: file for file in lab.items("unreadable-files")}
    assert listed.keys() == {"cut.csv.gz", "run", "link.csv", "loop.csv", "pipe.csv", "caf\\udce9.csv"}
    assert "leads out" in listed["link.csv"]["problem"]
    assert "no expression files" in listed["run"]["problem"]
    lab.post(f"unreadable-files/{listed['link.csv']['id']}/dismiss")
    (folder / "cut.csv.gz").write_bytes(whole)
    (folder / "run" / "late.csv").write_text(table(lab, "S3"))
    settle(lab, folder)
    assert accessions(lab) == ["S1", "S2", "S3"]
    assert len(lab.items("unreadable-files")) == 3


def test_neither_a_crash_nor_several_workers_lose_or_double_a_file(lab, folder, monkeypatch):
    def crash(*_, **__):
        raise OSError("crash")

    (folder / "run.csv").write_text(table(lab, "S1"))
    with monkeypatch.context() as patch:
        patch.setattr(inbox_module, "record_file", crash)
        with pytest.raises(OSError, match="crash"):
            settle(lab, folder)
    assert accessions(lab) == []
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: settle(lab, folder), range(3)))
    [profile] = lab.items("profiles")
    lab.post(f"profiles/{profile['id']}/discard")
    settle(lab, folder)
    assert [each["state"] for each in lab.items("profiles")] == ["discarded"]
    assert len(lab.items("audit", action="file.read")) == 1
