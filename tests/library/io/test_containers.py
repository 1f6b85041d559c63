import gzip
import io
import sys
import tarfile
from datetime import date
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from genejury import InputError, ReadOptions, read, read_expression
from genejury.io import as_reading
from tests.library.io.helpers import cells, model_of, notes, save_workbook

TABLE = [["gene", "007", 7], ["TP53", 1.234, 40], ["MYC", "#N/A", "60"]]
EXPECTED = {"007": {"TP53": 1.234, "MYC": None}, "7": {"TP53": 40, "MYC": 60}}


def test_a_workbooks_table_is_found_among_titles_and_other_sheets(tmp_path):
    shifted = [["Results"], [], *([None, *row] for row in TABLE)]
    path = save_workbook(tmp_path / "x.xlsx", About=[["Version", 2]], Empty=[], Data=shifted)
    reading = read(path)
    assert cells(reading) == EXPECTED
    assert "sheet 'Data'" in notes(reading)


def test_two_sheets_of_expression_need_a_choice(tmp_path):
    path = save_workbook(tmp_path / "x.xlsx", Raw=[["gene", "S1"], ["TP53", 1]], Scaled=TABLE)
    with pytest.raises(InputError, match="which sheet to read: 'Raw', 'Scaled'"):
        read(path)
    with pytest.raises(InputError, match="no sheet 'raw'"):
        read(path, options=ReadOptions(sheet="raw"))
    assert cells(read(path, options=ReadOptions(sheet="Scaled"))) == EXPECTED


def test_a_date_cell_is_kept_as_an_id_and_refused_as_a_value(tmp_path):
    rows = [["gene", "S1"], ["TP53", 1], [date(2022, 3, 1), 2]]
    assert read(save_workbook(tmp_path / "x.xlsx", Data=rows)).genes == ("TP53", "2022-03-01")
    with pytest.raises(InputError, match=r"Line 6, column 'S1': '2022-05-01' is not a number"):
        read(save_workbook(tmp_path / "x.xlsx", Data=[[], [], *rows, ["MYC", date(2022, 5, 1)]]))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame,
        lambda frame: frame.T,
        lambda frame: frame.rename_axis("sample").reset_index(),
        lambda frame: frame.astype(str),
        lambda frame: frame.astype({"TP53": "Int64", "MYC": "float32"}),
    ],
)
def test_parquet_reads_as_pandas_writes_it(tmp_path, arrange):
    frame = pd.DataFrame({"TP53": [1.0, 2.0], "MYC": [0.5, np.nan]}, index=["007", "7"])
    arrange(frame).to_parquet(tmp_path / "x.parquet")
    assert cells(read(tmp_path / "x.parquet")) == {"007": {"TP53": 1, "MYC": 0.5}, "7": {"TP53": 2, "MYC": None}}


def test_parquet_sample_numbers_are_taken_from_a_named_range_and_never_made_up(tmp_path):
    frame = pd.DataFrame({"TP53": [1.0, 2.0], "MYC": [3.0, 4.0]})
    frame.set_axis(pd.RangeIndex(5, 7, name="sample")).to_parquet(tmp_path / "named.parquet")
    frame.to_parquet(tmp_path / "unnamed.parquet")
    assert read(tmp_path / "named.parquet").samples == ("5", "6")
    with pytest.raises(InputError, match="No column names the rows"):
        read(tmp_path / "unnamed.parquet")


@pytest.fixture
def h5ad(tmp_path):
    data = anndata.AnnData(
        sparse.csr_matrix(np.array([[0, 1.5], [2, 0]], dtype=np.float32)),
        obs=pd.DataFrame(index=pd.Index(["007", "7"], dtype=object)),
        var=pd.DataFrame({"symbol": ["TP53", "MYC"]}, index=pd.Index(["E1", "E2"], dtype=object), dtype=object),
        layers={"counts": np.array([[0, 15], [20, 0]])},
    )
    data.write_h5ad(tmp_path / "x.h5ad")
    return tmp_path / "x.h5ad"


def test_h5ad_gives_x_or_a_layer_under_the_ids_that_the_model_has(h5ad):
    assert cells(read(h5ad)) == {"007": {"E1": 0, "E2": 1.5}, "7": {"E1": 2, "E2": 0}}
    assert read_expression(h5ad, sheet="counts").to_numpy().tolist() == [[0, 15], [20, 0]]
    assert read(h5ad, model=model_of("TP53")).genes == ("TP53", "MYC")
    with pytest.raises(InputError, match=r"layers.*'counts'"):
        read_expression(h5ad, sheet="raw")


def test_h5ad_never_follows_a_link_to_another_file(h5ad):
    with h5py.File(h5ad, "a") as file:
        file["layers/more"] = h5py.ExternalLink("other.h5ad", "/X")
    with pytest.raises(InputError, match="links to data elsewhere"):
        read(h5ad)


def test_h5ad_without_the_extra_says_what_to_install(h5ad, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(InputError, match=r"genejury\[anndata\]"):
        read(h5ad)


def test_a_binary_file_that_is_cut_short_is_refused(h5ad, tmp_path, write):
    pd.DataFrame({"gene": ["TP53"], "S1": [1]}).to_parquet(tmp_path / "x.parquet")
    for path in (h5ad, tmp_path / "x.parquet", save_workbook(tmp_path / "x.xlsx", Data=TABLE)):
        with pytest.raises(InputError, match="damaged"):
            read(write(path.read_bytes()[:-100]))


def test_a_workbook_in_the_format_of_excel_97_is_read():
    reading = read(Path(__file__).with_name("excel97.xls"))
    assert cells(reading) == {"007": {"TP53": 1.5, "2020-03-01": 3}, "7": {"TP53": 2, "2020-03-01": 4}}


def test_a_workbooks_own_numbers_are_never_read_as_thousands(tmp_path):
    rows = [["gene", "S1", "S2"], *([f"G{row}", float(f"1.{row}1"), row] for row in range(10, 40))]
    assert read(save_workbook(tmp_path / "x.xlsx", Data=rows)).values[0, 0] == 1.101
    mixed = save_workbook(tmp_path / "x.xlsx", Data=[["gene", "S1", "S2"], ["TP53", 1.234, "1.002,5"]])
    assert read_expression(mixed)["TP53"].tolist() == read_expression(mixed, decimal="comma")["TP53"].tolist()
    assert read_expression(mixed)["TP53"].tolist() == [1.234, 1002.5]


@pytest.mark.parametrize("cells", [["1.260,25", "3,5"], ["1,260.25", "3.5"], ["1 260,25", "3,50"]])
def test_numbers_kept_as_text_read_the_same_in_a_workbook_as_in_a_csv(tmp_path, write, cells):
    rows = [["gene", "S1"], ["TP53", cells[0]], ["MYC", cells[1]]]
    for path in (save_workbook(tmp_path / "x.xlsx", Data=rows), write("\n".join(map(";".join, rows)))):
        assert read(path).values.tolist() == [[1260.25, 3.5]]


def test_an_anndata_in_memory_is_read_as_its_file_is(h5ad):
    for data in (anndata.read_h5ad(h5ad), anndata.read_h5ad(h5ad)[:, ::-1]):
        assert cells(as_reading(data)) == cells(read(h5ad))
    assert as_reading(data).gene_names == ("MYC", "TP53")
    assert as_reading(data, model=model_of("TP53")).genes == ("MYC", "TP53")


def tar_of(content):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        entry = tarfile.TarInfo("S1.tsv")
        entry.size = len(content)
        tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tar_of(b"TP53\t4\n"), "tar archive.*Unpack it"),
        (gzip.compress(b"X\n\0\0\0\x03"), r"R data file.*write\.csv"),
        (gzip.compress(b"RDX3\nX\n\0"), "R data file"),
        (b"\x89PNG\r\n\x1a\n\0", "picture"),
        (gzip.compress(b"BAM\x01\0"), "BAM.*holds reads"),
        (b"<!DOCTYPE html><title>Sign in</title>", "web page"),
    ],
    ids=range(6),
)
def test_another_kind_of_file_is_named_with_what_to_do(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))
