"""Any table reads back equal from any supported form, and no damage to a file ends in a crash."""

import csv
import gzip
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genejury import InputError, read, read_expression, read_labels
from tests.library.io import test_labels, test_tables
from tests.library.io.helpers import PARSERS, save_workbook
from tests.library.io.test_formats import FORMATS

NAMES = st.text("abXY0179 .,;-_'\"=é/", min_size=1, max_size=6).map(lambda name: f"{name.strip()}0")
NUMBERS = st.floats(-1e9, 1e9) | st.integers(0, 10**6).map(float) | st.just(np.nan)
PIECES = [b"", b"\n", b"\t", b",", b";", b" ", b'"', b"#", b"!", b"0", b"-", b".", b"e9", b"NA", b"\xff", b"\xc2\xb2"]
SEEDS = [*test_tables.SPELLINGS.values(), *test_labels.SPELLINGS.values(), "3 2 1\n# A B\n0 1 1\n"]
SEEDS += [entry[0] for entry in FORMATS]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table"


@st.composite
def frames(draw):
    samples = draw(st.lists(NAMES, min_size=1, max_size=5, unique=True))
    genes = [f"ENSG{number:011}" for number in range(draw(st.integers(2, 6)))]
    values = draw(
        st.lists(
            st.lists(NUMBERS, min_size=len(genes), max_size=len(genes)), min_size=len(samples), max_size=len(samples)
        )
    )
    frame = pd.DataFrame(values, index=pd.Index(samples, name="sample"), columns=pd.Index(genes, name="gene"))
    frame.iloc[-1, -1] = 0.5  # says which the decimal mark is
    return frame


def assert_reads_back(path, frame, **tolerance):
    pd.testing.assert_frame_equal(read_expression(path), frame, **tolerance or {"check_exact": True})


@settings(max_examples=200)
@given(
    frame=frames(),
    samples_in_rows=st.booleans(),
    marks=st.sampled_from([(",", "."), ("\t", "."), (";", "."), (";", ","), ("\t", ","), (",", ",")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    missing=st.sampled_from(["", "NA", "NaN"]),
    preamble=st.sampled_from(["", "\ufeff", "# made by hand\n", "Study 12, batch 3\n\n"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_delimited_text_reads_back_equal(
    scratch, frame, samples_in_rows, marks, quoting, line_end, missing, preamble, pack
):
    text = (frame if samples_in_rows else frame.T).to_csv(
        sep=marks[0], decimal=marks[1], quoting=quoting, lineterminator=line_end, na_rep=missing
    )
    scratch.write_bytes(pack((preamble + text).encode()))
    assert_reads_back(scratch, frame)


@given(frame=frames(), samples_in_rows=st.booleans())
def test_parquet_and_workbooks_read_back_equal(scratch, frame, samples_in_rows):
    table = frame if samples_in_rows else frame.T
    table.to_parquet(scratch)
    assert_reads_back(scratch, frame)
    if not any(sample.startswith("=") for sample in frame.index):  # openpyxl would write a formula
        rows = table.reset_index().replace(np.nan, None)
        assert_reads_back(save_workbook(scratch, Data=[list(rows), *rows.to_numpy().tolist()]), frame, rtol=1e-14)


@given(frame=frames())
def test_gct_and_long_tables_read_back_equal(scratch, frame):
    table = frame.T.rename_axis("Name")
    table.insert(0, "Description", "na")
    scratch.write_text(f"#1.2\n{frame.shape[1]}\t{len(frame)}\n" + table.to_csv(sep="\t"), encoding="utf-8")
    assert_reads_back(scratch, frame)
    frame.stack().rename("value").to_csv(scratch)
    assert_reads_back(scratch, frame)


def damaged(content, edits):
    for place, length, piece in edits:
        start = place % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    return content


EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 1, 2, 9, 999]), st.sampled_from(PIECES)), max_size=4
)


@settings(max_examples=600)
@given(seed=st.sampled_from(SEEDS), edits=EDITS)
def test_damaged_text_is_read_soundly_or_refused(scratch, seed, edits):
    scratch.write_bytes(damaged(seed.encode(), edits))
    with suppress(InputError):
        reading = read(scratch)
        assert reading.values.shape == (len(set(reading.samples)), len(reading.genes))
        assert not np.isinf(reading.values).any()
    with suppress(InputError):
        assert read_labels(scratch).index.is_unique


def outcome(path):
    try:
        reading = read(path)
    except InputError as error:
        return str(error)
    return reading.samples, reading.genes, repr(reading.values.tolist()), reading.notes


@settings(max_examples=400)
@given(seed=st.sampled_from(SEEDS), edits=EDITS)
def test_arrow_reads_what_parsing_row_by_row_does(scratch, seed, edits):
    scratch.write_bytes(damaged(seed.encode(), edits))
    outcomes = set()
    for parser in PARSERS.values():
        with parser:
            outcomes.add(outcome(scratch))
    assert len(outcomes) == 1


@settings(max_examples=100)
@given(workbook=st.booleans(), edits=EDITS)
def test_a_damaged_binary_file_is_read_soundly_or_refused(scratch, workbook, edits):
    content = io.BytesIO()
    if workbook:
        save_workbook(content, Data=[["gene", "S1"], ["TP53", 1]])
    else:
        pd.DataFrame({"gene": ["TP53"], "S1": [1]}).to_parquet(content)
    scratch.write_bytes(damaged(content.getvalue(), edits))
    with suppress(InputError):
        assert read(scratch).values.shape == (1, 1)
