"""Analytical validation: how the calls on held-out samples hold up as the specimen or the assay gets worse.

The dilutions, shallow libraries and gaps are simulated from the measured values. Only the replicates are real.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice, takewhile
from statistics import fmean, median
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from genejury.bundle.validation import Rate, Replicates, Studies, Study, StudyStep
from genejury.data.arrays import Floats, Ints
from genejury.data.profiles import Profiles
from genejury.data.units import COUNT_UNITS, Unit, is_logged, pseudocount
from genejury.ensemble.composition import looks_normal
from genejury.model import Model
from genejury.preprocessing.linear import as_amounts
from genejury.preprocessing.normaliser import normal_scores
from genejury.results import Result

MOST_SAMPLES = 300
"""More samples than this would narrow the intervals little, and each is classified some twenty times."""

_TUMOUR_SHARES = (1.0, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_READ_SHARES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
_MISSING_SHARES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_RIGHT_CALLS_KEPT = 0.9
_WRONG_CALLS_ADDED = 0.02
_MOST_PAIRS_OF_A_PATIENT = 15
_WITH_NORMAL_TISSUE = (
    "Tumours were diluted with held-out normal tissue: half with the most similar, and half with any. "
    "A share of 100% is a tumour sample as it was measured, with whatever normal tissue it held."
)
_WITH_OTHER_CLASS = "There is no normal tissue, so each sample was diluted with a held-out sample of another class."

Name = Literal["dilution", "depth", "missing_genes"]


@dataclass
class Trials:
    """What one model said of its held-out samples, at each step of each study."""

    calls: defaultdict[tuple[Name, float], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    share_errors: defaultdict[float, list[float]] = field(default_factory=lambda: defaultdict(list))
    reads: list[float] = field(default_factory=list)
    diluent: str | None = None

    def count(self, study: Name, step: float, results: Sequence[Result], labels: Sequence[str]) -> None:
        self.calls[study, step].update(
            "right" if result.call == label else "refused" if result.call is None else "wrong"
            for result, label in zip(results, labels, strict=True)
        )


def run_trials(model: Model, profiles: Profiles, labels: Sequence[str], *, most: int, seed: int) -> Trials:
    """Degrade at most `most` of these held-out samples in each way, and classify them at each step."""
    rng, trials, names = np.random.default_rng(seed), Trials(), np.array(labels)
    background = model.label_set.background
    normal = np.array([name in background if background else looks_normal(name) for name in labels], bool)
    # A sample that is empty, or in another unit than the rest, cannot be mixed or thinned.
    unit = profiles.unit or model.unit
    sound = np.array([bool(profiles.unit) or model.scale.recognise(each) == unit for each in profiles.values], bool)
    sound &= np.isfinite(profiles.values).any(axis=1)
    rows = np.sort(rng.permutation(np.flatnonzero(np.isin(names, model.classes) & ~normal & sound))[:most])
    if not len(rows):
        return trials
    tested, truth = profiles.take(rows.tolist()), names[rows].tolist()

    def classify(study: Name, step: float, values: Floats) -> list[Result]:
        results = model.judge(replace(tested, values=values.astype(np.float32)))
        trials.count(study, step, results, truth)
        return results

    hidden = rng.random(tested.values.shape, np.float32)
    for share in _MISSING_SHARES:
        classify("missing_genes", share, np.where(hidden < share, np.nan, tested.values))
    if unit == "zscore":
        return trials

    amounts = _unlogged(profiles.values, unit)
    if unit in COUNT_UNITS:
        counts = np.nan_to_num(amounts[rows]).clip(0).round().astype(np.int64)
        trials.reads = counts.sum(axis=1).tolist()
        for share in _READ_SHARES:
            thinned = np.where(np.isnan(tested.values), np.nan, rng.binomial(counts, share))
            classify("depth", share, tested.values if share == 1 else _in_unit(thinned, unit))

    with_normal = bool((normal & sound).any())
    if with_normal:
        partners = _normal_partners(amounts, names, rows, np.flatnonzero(normal & sound), rng)
    elif len(set(names[sound])) > 1:
        partners = np.array([rng.choice(np.flatnonzero(sound & (names != name))) for name in truth])
    else:
        return trials
    trials.diluent = _WITH_NORMAL_TISSUE if with_normal else _WITH_OTHER_CLASS
    diluent = _at_same_depth(amounts[partners], amounts[rows], model, unit)
    for share in _TUMOUR_SHARES:
        mixed = _in_unit(share * amounts[rows] + (1 - share) * diluent, unit)
        results = classify("dilution", share, tested.values if share == 1 else mixed)
        # Another class is tumour too, so with that as the diluent the estimate is not of this share.
        estimates = [result.composition for result in results if result.composition and with_normal]
        trials.share_errors[share] += [abs(each.tumour_share - share) for each in estimates]
    return trials


def summarise_studies(
    trials: Sequence[Trials], results: Sequence[Result], labels: Sequence[str], patients: Sequence[Hashable] | None
) -> Studies:
    """Join the trials of all folds. `results` are those of the samples as they were measured."""
    reads = [total for each in trials for total in each.reads]
    diluents = Counter(each.diluent for each in trials if each.diluent)
    dilution, depth = _study(trials, "dilution", _TUMOUR_SHARES), _study(trials, "depth", _READ_SHARES)
    replicates = None if patients is None else _replicates(results, list(zip(patients, labels, strict=True)))
    notes = {
        "No dilution study: it needs amounts of RNA, and held-out samples to dilute with.": dilution is None,
        "No study of read depth: the values are not counts.": depth is None,
        "No study of replicates: no patient has two different samples with one label.": replicates is None,
    }
    return Studies(
        dilution=dilution,
        depth=depth,
        median_reads=median(reads) if reads else None,
        missing_genes=_study(trials, "missing_genes", _MISSING_SHARES),
        replicates=replicates,
        notes=[*(diluent for diluent, _ in diluents.most_common(1)), *filter(notes.get, notes)],
    )


def _study(trials: Sequence[Trials], name: Name, settings: Sequence[float]) -> Study | None:
    steps = []
    for setting in settings:
        calls = sum((each.calls.get((name, setting), Counter()) for each in trials), Counter[str]())
        errors = [error for each in trials for error in each.share_errors.get(setting, []) if name == "dilution"]
        right, wrong = (Rate.of(calls[kind], calls.total()) for kind in ("right", "wrong"))
        steps.append(
            StudyStep(setting=setting, right=right, wrong=wrong, share_error=fmean(errors) if errors else None)
        )
    first = steps[0]
    if not first.right.total:
        return None

    def holds(step: StudyStep) -> bool:
        added = step.wrong.count - first.wrong.count
        return (
            0 < _RIGHT_CALLS_KEPT * first.right.count <= step.right.count
            and added <= _WRONG_CALLS_ADDED * step.wrong.total
        )

    held = [step.setting for step in takewhile(holds, steps)]
    return Study(steps=steps, limit=held[-1] if held else None)


def _replicates(results: Sequence[Result], specimens: Sequence[Hashable]) -> Replicates | None:
    pairs = list(_pairs(results, specimens))
    if not pairs:
        return None
    called = [(first.call, second.call) for first, second in pairs if first.call and second.call]
    return Replicates(
        same_result=Rate.among(first.call == second.call for first, second in pairs),
        same_call=Rate.among(first == second for first, second in called),
    )


def _pairs(results: Sequence[Result], specimens: Sequence[Hashable]) -> Iterator[tuple[Result, Result]]:
    """An exact copy of a sample gets its very probabilities, and shows nothing about the assay."""
    groups = defaultdict(list)
    for result, specimen in zip(results, specimens, strict=True):
        groups[specimen].append(result)
    for group in groups.values():
        distinct = ((a, b) for a, b in combinations(group, 2) if a.probabilities != b.probabilities)
        yield from islice(distinct, _MOST_PAIRS_OF_A_PATIENT)


def _normal_partners(
    amounts: Floats, labels: NDArray[np.str_], rows: Ints, normals: Ints, rng: np.random.Generator
) -> Ints:
    """A normal sample for each of `rows`: by turns of the most similar tissue, and of any."""
    own, other = (np.nan_to_num(normal_scores(amounts[each])) for each in (rows, normals))
    nearest = labels[normals][(own @ other.T).argmax(axis=1)]
    tissues = np.where(np.arange(len(rows)) % 2, rng.choice(np.unique(labels[normals]), len(rows)), nearest)
    return np.array([rng.choice(normals[labels[normals] == tissue]) for tissue in tissues])


def _at_same_depth(diluent: Floats, tumour: Floats, model: Model, unit: Unit) -> Floats:
    """The diluent, scaled to hold as much RNA as the tumour. Ratios to one reference are on one scale already."""
    diluent = np.where(np.isnan(diluent), tumour, diluent)
    if unit in {"ratio", "log_ratio"}:
        return diluent
    genes = model.normaliser.references if len(model.normaliser.references) else slice(None)
    wanted, found = (np.nansum(each[:, genes].clip(0), axis=1, keepdims=True) for each in (tumour, diluent))
    scaled: Floats = diluent * wanted / np.where(found > 0, found, 1)
    return scaled


def _unlogged(values: Floats, unit: Unit) -> Floats:
    """Intensities below zero stay, since a profile without them would look like none of the cohort's."""
    return as_amounts(values, unit) if is_logged(unit) else values


def _in_unit(amounts: Floats, unit: Unit) -> Floats:
    amounts = amounts.round() if unit in COUNT_UNITS else amounts
    logs: Floats = np.log2(amounts + pseudocount(unit)) if is_logged(unit) else amounts
    return logs
