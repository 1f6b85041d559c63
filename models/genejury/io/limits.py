"""How large an input may be. docs/formats.md states the same figures."""

from genejury.errors import LimitError

MAX_GENES = 500_000
MAX_SAMPLES = 100_000
MAX_VALUES = 1_000_000_000
MAX_BYTES = 8 << 30
MAX_LINES = 2_000_000
MAX_LINE_LENGTH = 32 << 20
MAX_COLUMNS = MAX_GENES + 1_000
MAX_TEXT = 256 << 20
"""For what is kept as text: IDs, a labels file, or the lines above a table's values."""
MAX_TEXT_CELLS = 10_000_000
MAX_WORKBOOK_BYTES = 2 << 30
MAX_WORKBOOK_CELLS = 64_000_000
MAX_SPARSE_CELLS = 16_000_000
"""For a sheet that is nearly all empty."""


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"The input is too large: the limit is {limit:,} {what}. Split it, or leave some of it out.")


def check_text(length: int) -> None:
    check_limit(length, MAX_TEXT, "characters of text, apart from expression values")


def check_size(*, samples: int, genes: int, max_values: int = MAX_VALUES) -> None:
    check_limit(genes, MAX_GENES, "genes")
    check_limit(samples, MAX_SAMPLES, "samples")
    check_limit(samples * genes, max_values, "values")
