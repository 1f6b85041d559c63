"""GenePattern's CLS files: class labels in the order of an expression file's samples, with no IDs."""

from genejury.errors import InputError, listed
from genejury.io.grids.grid import Row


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
    names_of = _name_labels(list(dict.fromkeys(labels)), classes)
    return [names_of[label] for label in labels]


def _name_labels(used: list[str], classes: list[str]) -> dict[str, str]:
    """GenePattern counts the classes from 0, and GSEA names them as they first appear. No reading may differ."""
    if set(used) <= set(classes):
        return {label: label for label in used}
    in_order = dict(zip(used, classes, strict=False))
    if all(map(str.isdecimal, used)):
        counted = [str(number) for number in range(len(classes) + 1)]
        certain = used in (counted[: len(used)], counted[1:])
    else:
        meant = {label: [name for name in classes if name.casefold().startswith(label.casefold())] for label in used}
        certain = len(used) == len(classes) and all(in_order[label] in names for label, names in meant.items() if names)
    if not certain or len(used) > len(classes):
        raise InputError(
            f"It is unclear how the labels {listed(used)}, in order of appearance, map to the classes "
            f"{listed(classes)}: GSEA pairs them in that order, and GenePattern counts the classes from 0. "
            "Write the class names themselves on the third line."
        )
    return in_order


def _words(row: Row) -> list[str]:
    return " ".join(row.cells).split()
