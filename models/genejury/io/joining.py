"""Join what is known about samples to an expression matrix, by exact ID."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from genejury.data.arrays import Ints
from genejury.data.profiles import Reading, check_sample_ids
from genejury.errors import InputError, listed
from genejury.io.folders import is_file_name, sample_id_of
from genejury.io.frames import Expression, as_reading
from genejury.io.headings import as_text, bare
from genejury.io.reading import POOLED

BY_POSITION = "position in the CLS file"
"""The name of an index that holds no IDs."""

Samples = Reading | Sequence[str]
Column = pd.Series | Mapping[str, str]

# In lower case and without punctuation, so that `#N/A`, `n.a.` and `[Not Available]` need no entries of their own.
_MISSING = re.compile(
    r"|na|nan|nd|null|nil|none|blank|empty|missing(data|value)?|unk|unknown|tbd|pending|discrepancy"
    r"|un(labell?ed|determined|defined|specified|available|assigned|reported)|no(data|label|value)"
    r"|not(available|applicable|known|reported|evaluated|determined|specified|provided|collected|recorded|done)"
    r"|not(given|stated|tested|assessed)"
)
_IDS_LISTED = 200  # Each one must be corrected, so all should be seen.
# Excel's errors in any language, and pandas' missing date. NAT is a tissue.
_NO_VALUE = re.compile(r"#\S+[!?]|#[^\W\d_][/.]?[^\W\d_]{1,2}|NaT")
_SIGNS = re.compile(r"[-+/\N{MINUS SIGN}\N{PLUS-MINUS SIGN}]+")
_SUGGESTIONS = 5
_LONGEST_ID_COMPARED = 200


def missing_labels(labels: Iterable[str]) -> set[str]:
    """Those of the labels with which people, R, Excel or a data portal write that there is no value."""
    distinct = set(labels)
    # Beside `+` or `+/+`, a minus is a marker's status.
    signs = set(filter(_SIGNS.fullmatch, distinct))
    candidates = distinct - signs if "+" in "".join(signs) else distinct
    return {label for label in candidates if _MISSING.fullmatch(bare(label)) or _NO_VALUE.fullmatch(label)}


def drop_unlabelled(expression: Expression, labels: Column) -> Reading:
    """Leave out the samples whose label is missing: empty, `NA`, `unknown` and the like.

    Parameters
    ----------
    expression : DataFrame, AnnData or Reading
        Samples x genes.
    labels : Series or mapping
        Each sample's class, by sample ID.

    Returns
    -------
    Reading
        The other samples, with a note that names those left out.

    Examples
    --------
    >>> expression = pd.DataFrame({"TP53": [4, 9]}, index=["S1", "S2"])
    >>> drop_unlabelled(expression, {"S1": "AML", "S2": "NA"}).samples
    ('S1',)
    """
    reading = as_reading(expression)
    if not (dropped := _unlabelled(reading, _by_sample(reading, labels, "label"))):
        return reading
    if len(dropped) == len(reading.samples):
        raise InputError("Every sample's label is missing. Check which column holds the classes.")
    kept = [row for row, sample in enumerate(reading.samples) if sample not in dropped]
    return reading.take(kept).with_notes(f"Left out the samples whose label is missing: {listed(dropped, most=20)}.")


def join_labels(samples: Samples, labels: Column) -> pd.Series:
    """Each sample's label as text, in the samples' order. Labels of other samples are passed over."""
    entries = _by_sample(samples, labels, "label")
    if missing := _unlabelled(samples, entries):
        spelled = listed(dict.fromkeys(missing.values()))
        raise InputError(
            f"The label of these samples is missing ({spelled}): {listed(missing, most=20)}. Fill it in, or leave them "
            "out (--drop-unlabelled, the field drop_unlabelled, or genejury.drop_unlabelled). "
            "If it really is a class, give it another name."
        )
    joined = join_column(samples, labels, what="label")
    _check_no_mangled_twins(joined, entries)
    spellings = defaultdict(list)
    for label in joined.unique():
        spellings[folded(label)].append(label)
    if clashes := [" and ".join(map(repr, alike)) for alike in spellings.values() if len(alike) > 1]:
        raise InputError(
            f"Labels differ only in case or spacing: {'; '.join(clashes[:_SUGGESTIONS])}. Spell each class one way."
        )
    return joined


def join_some_labels(samples: Samples, labels: Column) -> pd.Series:
    """As `join_labels`, but a sample that is not listed, or whose label is missing, gets an empty one."""
    ids, entries = _ids(samples), _by_sample(samples, labels, "label")
    absent, spare = _without(ids, entries), _without(entries, ids)
    # A table may cover other samples too, but one that covers none of these, or misspells them, is a mistake.
    if entries and (len(absent) == len(ids) or set(map(_skeleton, absent)) & set(map(_skeleton, spare))):
        raise InputError(_mismatch(absent, spare, "label"))
    unlabelled = {*absent, *_unlabelled(samples, entries)}
    joined = join_labels([sample for sample in ids if sample not in unlabelled], entries)
    return joined.reindex(pd.Index(ids, name="sample"), fill_value="")


def join_column(samples: Samples, column: Column, *, what: str) -> pd.Series:
    """Each sample's entry, such as its patient or batch, as text and in the samples' order. All must have one."""
    ids, entries = _ids(samples), _by_sample(samples, column, what)
    if absent := _without(ids, entries):
        raise InputError(_mismatch(absent, _without(entries, ids), what))
    if empty := [sample for sample in ids if not entries[sample]]:
        raise InputError(f"Samples with an empty {what}: {listed(empty)}. Fill it in, or leave those samples out.")
    return pd.Series([entries[sample] for sample in ids], index=pd.Index(ids, name="sample"), name=what, dtype=str)


def join_patients(samples: Samples, patients: Column) -> tuple[Ints, int | None]:
    """A number for each sample's patient, and how many patients there are, if every sample's is stated.

    A sample that is not listed, or whose patient is missing, counts as a patient of its own.
    """
    ids, entries = _ids(samples), _by_sample(samples, patients, "patient")
    # Unknown IDs beside unlisted samples may be misspelt, which would let a patient into both training and testing.
    if (absent := _without(ids, entries)) and (spare := _without(entries, ids)):
        raise InputError(_mismatch(absent, spare, "patient"))
    stated = pd.Series([entries.get(sample, "") for sample in ids], dtype=str)
    numbers = pd.factorize(stated.mask(stated.isin(missing_labels(stated))))[0]
    known, unknown = int(numbers.max()) + 1, np.flatnonzero(numbers < 0)
    numbers[unknown] = known + np.arange(len(unknown))
    return numbers, None if len(unknown) else known


def label_notes(samples: Samples, labels: Column) -> tuple[str, ...]:
    """What `join_labels` passes over, for the user to see."""
    entries = _by_sample(samples, labels, "label")
    missing = missing_labels(entries.values())
    spare = [sample for sample in _without(entries, _ids(samples)) if entries[sample] not in missing]
    return (f"Passed over the labels of samples that have no expression data: {listed(spare)}.",) if spare else ()


def folded(label: str) -> str:
    """The label without case or spacing, in which spellings of one name agree."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def count_joined(samples: Samples, ids: Sequence[str]) -> int:
    """How many of the samples these IDs name."""
    return len(set(_ids(samples)).intersection(respell_ids(samples, ids)))


def ids_by_position(samples: Samples, count: int) -> Sequence[str]:
    """The IDs that a CLS file's labels belong to."""
    if isinstance(samples, Reading) and samples.format == POOLED:
        raise InputError(
            "A CLS file has no sample IDs, so it can label a single expression file only. "
            "Use a table with the columns 'sample' and 'label'."
        )
    ids = _ids(samples)
    if len(ids) != count:
        raise InputError(
            f"The CLS file has {count:,} labels, but there are {len(ids):,} samples. "
            "It joins by position, so it must be the one made for this expression file."
        )
    return ids


def _without(ids: Iterable[str], others: Iterable[str]) -> list[str]:
    unwanted = set(others)
    return [sample for sample in ids if sample not in unwanted]


def _unlabelled(samples: Samples, labels: Mapping[str, str]) -> dict[str, str]:
    missing = missing_labels(labels.values())
    return {sample: labels[sample] for sample in _ids(samples) if labels.get(sample) in missing}


def _ids(samples: Samples) -> Sequence[str]:
    return samples.samples if isinstance(samples, Reading) else as_text(samples)


def _by_sample(samples: Samples, column: Column, what: str) -> dict[str, str]:
    if not isinstance(column, pd.Series | Mapping):
        raise InputError(
            f"Each {what} is joined by sample ID, so give a Series indexed by sample, such as "
            f"read_labels(path)[{what!r}], not {type(column).__name__}."
        )
    series = pd.Series(column)
    ids = ids_by_position(samples, len(series)) if series.index.name == BY_POSITION else as_text(series.index)
    ids = respell_ids(samples, ids)
    check_sample_ids(ids)
    return dict(zip(ids, map(_composed, as_text(series)), strict=True))


def respell_ids(samples: Samples, ids: Sequence[str]) -> list[str]:
    """Put a sample's own ID for one that names it in another way: as its file spells it, or by that file's name."""
    own = _ids(samples)
    # macOS spells an accented letter in a file's name with two code points, where a table has one.
    spelling = {_composed(sample): sample for sample in own}
    ids = [spelling.get(_composed(name), name) for name in ids]
    if set(own).issubset(ids):
        return ids
    written = [each.written_id for each in samples.details] if isinstance(samples, Reading) else own
    for keys, key_of in ((written, str), (map(_stem, own), _stem)):
        given, taken = set(ids), set(own)
        ours = _sole((key, sample) for key, sample in zip(keys, own, strict=True) if key and sample not in given)
        theirs = _sole((key_of(name), name) for name in given - taken) if ours else {}
        respelled = {theirs[key]: sample for key, sample in ours.items() if key in theirs}
        ids = [respelled.get(name, name) for name in ids]
    return ids


def _stem(name: str) -> str:
    """The ID that a file of this name would give. An accession such as `2026/0412.A` is no path."""
    return name if "/" in name and not is_file_name(name) else sample_id_of(name)


def _sole(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The pairs whose key occurs once."""
    found = list(pairs)
    counts = Counter(key for key, _ in found)
    return {key: value for key, value in found if counts[key] == 1}


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _check_no_mangled_twins(joined: pd.Series, labels: Mapping[str, str]) -> None:
    """Where Excel has made `007` into `7`, the sample must not take the label of the real `7`."""
    if len(labels) == len(joined):
        return
    taken = set(joined.index)
    spare = {_skeleton(sample): sample for sample in labels if sample not in taken and labels[sample]}
    for sample in joined.index:
        if (twin := spare.get(_skeleton(sample))) and labels[twin] != labels[sample]:
            raise InputError(
                f"Sample {sample!r} is labelled {labels[sample]!r}, but its near match {twin!r}, which has no "
                f"expression data, is labelled {labels[twin]!r}. If the ID is right, take {twin!r} out of the labels."
            )


def _mismatch(absent: Collection[str], spare: Collection[str], what: str) -> str:
    message = f"Samples with no {what}: {listed(absent, most=_IDS_LISTED)}."
    if spare:
        message += f" IDs that have a {what} but no expression data: {listed(spare, most=_IDS_LISTED)}."
    if near := _near_matches(absent, spare):
        message += f" Near matches: {', '.join(f'{ours!r} and {theirs!r}' for ours, theirs in near)}."
    return f"{message} IDs are joined as exact text: spell them alike, or leave those samples out."


def _near_matches(absent: Collection[str], spare: Collection[str]) -> list[tuple[str, str]]:
    by_skeleton = {_skeleton(sample): sample for sample in spare}
    if mangled := [(sample, by_skeleton[key]) for sample in absent if (key := _skeleton(sample)) in by_skeleton]:
        return mangled[:_SUGGESTIONS]
    return [
        (sample, by_skeleton[key])
        for sample in list(absent)[:_SUGGESTIONS]
        for key in get_close_matches(_skeleton(sample), by_skeleton, n=1, cutoff=0.7)
    ]


def _skeleton(sample: str) -> str:
    """What is left of an ID after R, Excel or a pipeline has been at it."""
    name = re.sub(r"^.*/|\.[bs]am$|\.cel(\.gz)?$", "", sample.casefold()[-_LONGEST_ID_COMPARED:])
    return re.sub(r"^x(?=\d)0*|(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]+", ".", name))
