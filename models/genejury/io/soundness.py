"""What must hold of a reading, whether it came from a file, a data frame or a request."""

from collections.abc import Sequence

from genejury.errors import InputError, listed

_LOST = "\N{REPLACEMENT CHARACTER}"


def check_decoded(names: Sequence[str]) -> None:
    """Refuse IDs or labels in which bytes were lost, because the file is in another encoding."""
    if _LOST in "".join(names):
        garbled = [name for name in names if _LOST in name]
        raise InputError(f"The file is not UTF-8 text, which garbles {listed(garbled)}. Save it as CSV (UTF-8).")
