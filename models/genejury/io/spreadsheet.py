"""Write tables that a spreadsheet opens without running anything in them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain

# A spreadsheet that is set to another delimiter starts a new cell after a semicolon or a tab.
_BEFORE_A_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=[ "]*[-+=@\N{FULLWIDTH EQUALS SIGN}])""")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, delimiter: str = ",") -> str:
    """The table as CSV, or as TSV with a tab for the delimiter. Numbers stay numbers; None and NaN are empty."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(safe_cell, row) for row in chain([header], rows))
    return text.getvalue()


def safe_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, str):
        return _BEFORE_A_FORMULA.sub("'", re.sub(r"\r\n?", "\n", value))
    return value
