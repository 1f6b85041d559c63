"""GenePattern's CLS files: class labels in the order of an expression file's samples, with no IDs."""

from genejury.errors import InputError, listed
from genejury.reading.grids.grid import Row


def is_cls(top: list[Row]) -> bool:
    sizes = _words(top[0])
    counted = len(sizes) == 3 and all(size.isdecimal() and len(size) < 10 for size in sizes) and sizes[2] == "1"
    return sizes == ["#numeric"] or (counted and len(top) > 1 and top[1].cells[0].startswith("#"))


def read_cls(rows: list[Row]) -> list[str]:
    sizes, names, *lines = map(_words, rows) if len(rows) > 1 else ([], [])
    if len(sizes) != 3:
        raise InputError("This CLS file holds a continuous trait, not classes.")
    classes = " ".join(names).removeprefix("#").split()
    labels = [label for line in lines for label in line]
    if (len(labels), len(classes)) != (int(sizes[0]), int(sizes[1])):
        raise InputError(
            f"The CLS file declares {sizes[0]} samples and {sizes[1]} classes, "
            f"but has {len(labels):,} labels and {len(classes):,} class names."
        )
    used = list(dict.fromkeys(labels))
    numbers = [str(number) for number in range(len(classes))]
    if set(used) <= set(classes):
        return labels
    # GenePattern counts the classes from 0. GSEA names them as they first appear, whatever stands for them.
    if set(used) <= set(numbers):
        codes = numbers
    elif len(used) == len(classes) and not set(used) & set(classes) and (used == sorted(used) or not used[0].isdigit()):
        codes = used
    else:
        raise InputError(
            f"It is unclear how the labels {listed(used)} map to the classes {listed(classes)}. "
            "Write the class names themselves on the third line."
        )
    return [classes[codes.index(label)] for label in labels]


def _words(row: Row) -> list[str]:
    return " ".join(row.cells).split()
