"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from genejury.data.arrays import Floats
from genejury.errors import InputError
from genejury.io.options import DecimalMark

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", ".", "?"})
# What instruments and spreadsheets put in place of a value. It may mean zero or missing, so it is refused.
_FAILED = re.compile(r"-+|n\.?d\.?|[bl]?lo[dq]|undetermined|fail(ed)?|error|#(div/0|value|num|ref)!", re.IGNORECASE)
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
# Wider than what can be parsed: a column of "<0.5" or "12 TPM" is a faulty sample, not an annotation.
_NUMBERISH = re.compile(
    r"[<>~(\N{LESS-THAN OR EQUAL TO}]? ?[-+\N{MINUS SIGN}]?[.,\N{FULLWIDTH FULL STOP}]?\d"
    r"[\d\s.,'\N{RIGHT SINGLE QUOTATION MARK}\N{FULLWIDTH FULL STOP}]*(?:[eE][-+]?\d+)?(?:[%)*-]|\s[A-Za-z%]{1,6})?"
    rf"|(?i:{_INFINITE.pattern})"
)
_EITHER_WAY = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")
_VOTES = 201
_FEW_VOTES = 9
_TOO_MANY_FOR_CHANCE = 20


class StoredNumber(str):
    """A cell that a workbook or Parquet file stores as a number. It has a decimal point, whatever text cells have."""

    __slots__ = ()


class NotANumberError(ValueError):
    def __init__(self, position: int, cell: str) -> None:
        advice = "Correct it, or leave it empty or write NA if the value is missing."
        if re.fullmatch(r"-?\d+[.,][\d.,]+", cell):
            advice += " Write all numbers one way, and state their decimal mark (--decimal)."
        super().__init__(f"{cell[:50]!r} is not a number. {advice}")
        self.position = position


@dataclass(frozen=True)
class Notation:
    decimal: DecimalMark = "point"
    grouped: bool = False
    """Whether the other mark is known to stand between thousands, even in a cell such as 1,234."""

    def parse_all(self, cells: Sequence[str]) -> Floats:
        if self.decimal == "point" and "_" not in "".join(cells):  # Python would take 1_2 for 12.
            with suppress(ValueError):
                return np.array(cells, np.float64)
        values = list(map(self.parse, cells))
        if None in values:
            raise NotANumberError(position := values.index(None), cells[position])
        return np.array(values, np.float64)

    def parse(self, cell: str) -> float | None:
        """The cell's value: NaN if it is marked as missing, and None if it is not a number."""
        if cell.replace("." if self.decimal == "point" else ",", "", 1).isdecimal():
            return float(cell.replace(",", "."))
        if isinstance(cell, StoredNumber) and cell:
            return float(cell)
        text = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if number := self._pattern.fullmatch(text):
            if number["between"] and not self.grouped and _EITHER_WAY.fullmatch(text):
                return None
            digits = text.replace(number["between"], "") if number["between"] else text
            return float(digits.replace(",", "."))
        if _INFINITE.fullmatch(text):
            return float(text)
        return math.nan if is_missing(text) else None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        mark, other = (".", ",") if self.decimal == "point" else (",", ".")
        between = " '\N{RIGHT SINGLE QUOTATION MARK}" + other
        whole = rf"[1-9]\d{{0,2}}(?P<between>[{between}])\d{{3}}(?:(?P=between)\d{{3}})*(?![eE])|\d+"
        return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_POINT, _COMMA = Notation("point", grouped=True), Notation("comma", grouped=True)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_numberish(cell: str) -> bool:
    """Whether the cell was meant as a number, in any notation."""
    return bool(_NUMBERISH.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not (is_numberish(cell) or is_missing(cell) or _FAILED.fullmatch(cell))


def infer_notation(cells: Iterable[str], *, usual: DecimalMark | None) -> Notation:
    """The notation that these cells are in. `usual` is the decimal mark that goes with this kind of file."""
    distinct = dict.fromkeys(cell for cell in cells if not isinstance(cell, StoredNumber))
    marked = (cell for cell in distinct if ("." in cell or "," in cell) and not _EITHER_WAY.fullmatch(cell))
    # Without a comma anywhere, a few cells such as 0.5 settle it.
    telling = list(islice(marked, _VOTES if "," in "".join(distinct) else _FEW_VOTES))
    if leaning := sum((_COMMA.parse(cell) is None) - (_POINT.parse(cell) is None) for cell in telling):
        # Without a cell such as 1,040.5, one such as 2,250 may have been pasted in from another country's spreadsheet.
        notation, other = (_POINT, ",") if leaning > 0 else (_COMMA, ".")
        return replace(notation, grouped=any(other in cell and notation.parse(cell) for cell in telling))
    if either := list(filter(_EITHER_WAY.fullmatch, distinct)):
        whole = [digits for cell in distinct if (digits := cell.lstrip("-0")).isdecimal()]
        return Notation(_settle(either, whole, usual))
    return Notation(usual or "point")


def _settle(either: list[str], whole: list[str], usual: DecimalMark | None) -> DecimalMark:
    """Decide for cells such as 1,234, from the whole numbers around them."""
    marks: set[DecimalMark] = {"comma" if "," in cell else "point" for cell in either}
    mark = marks.pop()
    thousands_go_unmarked = any(len(digits) > 3 for digits in whole)
    # Counts with marked thousands have smaller counts among them; a fixed number of decimals leaves no whole number.
    many = len(either) >= _TOO_MANY_FOR_CHANCE
    fixed_decimals = not whole and (mark == "point" or (many and usual != "point"))
    customary = mark == usual and not (whole and many)
    if not marks and (customary or thousands_go_unmarked or fixed_decimals):
        return mark
    raise InputError(
        f"The value {either[0]!r} is ambiguous: its mark may be a decimal mark or a thousands separator. "
        "State the decimal mark (--decimal point or --decimal comma)."
    )
