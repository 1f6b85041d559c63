import csv
import io

import pytest

from genejury.io.spreadsheet import format_table


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t=1", "a;=1", 'a;"=1', "a\r=1"])
@pytest.mark.parametrize("opened_with", [",", ";", "\t"])
def test_no_cell_starts_a_formula_whichever_delimiter_opens_the_table(name, opened_with):
    rows = csv.reader(io.StringIO(format_table(["x", name], [["x", name]]), newline=""), delimiter=opened_with)
    assert not any(cell.strip().startswith(("=", "+", "-", "@")) for row in rows for cell in row)


def test_numbers_and_ordinary_text_are_unchanged():
    rows = [["B-ALL, relapsed", -1.5, None], ["007", 2, float("nan")]]
    assert format_table(["a", "b", "c"], rows) == 'a,b,c\n"B-ALL, relapsed",-1.5,\n007,2,\n'
