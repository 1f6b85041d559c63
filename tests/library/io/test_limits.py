import gzip
import tracemalloc
import zipfile

import h5py
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from genejury import LimitError, read, read_labels
from genejury.io import limits
from tests.library.io.helpers import save_workbook


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refused(path, message, **limit):
    def action():
        with pytest.raises(LimitError, match=message):
            read(path, **limit)

    return action


def test_250_000_genes_and_20_000_samples_are_within_the_limits(write):
    assert read(write("gene,S1\n" + "".join(f"G{row},1\n" for row in range(250_000)))).values.shape == (1, 250_000)
    wide = "gene" + "".join(f",S{column}" for column in range(20_000)) + "\nTP53" + ",1" * 20_000
    assert read(write(wide)).values.shape == (20_000, 1)


def test_too_many_samples_are_refused(write):
    rows = "".join(f"S{row},1,2\n" for row in range(limits.MAX_SAMPLES + 1))
    refused(write(f"sample,TP53,MYC\n{rows}"), "100,000 samples")()


@pytest.mark.parametrize(("unit", "message"), [(b"0", "bytes in a line"), (b"\n", "lines"), (b"G,1\n", "lines")])
def test_a_small_gzip_file_that_unpacks_to_gigabytes_is_refused_in_little_memory(write, monkeypatch, unit, message):
    monkeypatch.setattr("genejury.io.tables.delimited.MAX_LINES", 20_000)  # to count through less
    member = gzip.compress(unit * ((8 << 20) // len(unit)))
    assert peak_memory(refused(write(member * 500), message)) < 4 * limits.MAX_LINE_LENGTH


def test_too_many_values_are_refused_before_they_are_held(write):
    header = gzip.compress(("gene" + "".join(f",S{column}" for column in range(20_000)) + "\n").encode())
    rows = gzip.compress(("TP53" + ",0" * 20_000 + "\n").encode() * 100)
    assert peak_memory(refused(write(header + rows * 1000), "values", max_values=50_000_000)) < 100 << 20


def test_a_callers_own_limit_stops_the_reading_early(write):
    header = gzip.compress(("gene" + "".join(f",S{column}" for column in range(1000)) + "\n").encode())
    rows = gzip.compress(("TP53" + ",0" * 1000 + "\n").encode() * 1000)
    assert peak_memory(refused(write(header + rows * 200), "1,000,000 values", max_values=1_000_000)) < 200 << 20


def test_a_callers_own_limit_holds_for_parquet_and_for_files_together(write, tmp_path):
    pd.DataFrame({"gene": ["TP53", "MYC"], "S1": 1, "S2": 2}).to_parquet(tmp_path / "x.parquet")
    refused(tmp_path / "x.parquet", "3 values", max_values=3)()
    refused([write("TP53,1\nMYC,2\n", f"{name}.csv") for name in "ab"], "3 values", max_values=3)()


def test_long_ids_are_held_to_the_limit_on_text(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT", 4 << 20)
    refused(write("gene,S1\n" + f"{'G' * 1000},1\n" * 5000), "characters of text")()


def test_a_text_stored_once_and_used_in_every_row_is_counted_in_full(tmp_path):
    genes = pa.DictionaryArray.from_arrays([0] * 20_000, ["G" * 30_000])
    pq.write_table(pa.table({"gene": genes, "S1": range(20_000)}), tmp_path / "x.parquet", store_schema=False)
    refused(tmp_path / "x.parquet", "characters of text")()

    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'G' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": '<row><c t="s"><v>0</v></c></row>' * 20_000,
    }
    with (
        zipfile.ZipFile(save_workbook(tmp_path / "plain.xlsx", Data=[])) as plain,
        zipfile.ZipFile(tmp_path / "x.xlsx", "w") as archive,
    ):
        for name in {*plain.namelist(), *parts}:
            archive.writestr(name, parts.get(name) or plain.read(name))
    refused(tmp_path / "x.xlsx", "characters of text")()


def test_a_labels_table_is_held_to_a_number_of_cells(write, monkeypatch):
    monkeypatch.setattr("genejury.io.tables.base.MAX_TEXT_CELLS", 5)
    with pytest.raises(LimitError, match="cells of text"):
        read_labels(write("sample,label\nS1,A\nS2,B\n"))


def test_a_declared_size_is_refused_before_any_value_is_read(write):
    refused(write("#1.2\n400000\t90000\nName\tDescription\tS1\n"), "values")()


@pytest.mark.parametrize("place", ["XFD1048576", "BH1000000"])
def test_a_workbook_with_one_far_off_cell_is_refused(tmp_path, place):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active[place] = "gene", 1
    workbook.save(tmp_path / "x.xlsx")
    refused(tmp_path / "x.xlsx", "cells in a sheet")()


def test_binary_formats_are_held_to_their_unpacked_size(tmp_path):
    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        file.create_dataset("X", shape=(90_000, 400_000), dtype="f4", chunks=True)
        file.create_group("obs"), file.create_group("var")
    refused(tmp_path / "x.h5ad", "values")()
    pd.DataFrame({"S1": 0}, index=range(limits.MAX_LINES + 1)).to_parquet(tmp_path / "x.parquet")
    refused(tmp_path / "x.parquet", "rows")()
