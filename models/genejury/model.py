"""A trained model, and the one path from a profile to its result."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from genejury import io
from genejury.bundle.archive import Archive, read_file
from genejury.bundle.fingerprints import Fingerprints
from genejury.bundle.lineage import Lineage
from genejury.bundle.packing import pack, probes_agree, unpack
from genejury.bundle.schema import Manifest, ProbeResult
from genejury.bundle.validation import Validation
from genejury.data.arrays import Bools, Floats, keep_freed_memory, row_blocks
from genejury.data.genes import GeneIndex, Hgnc
from genejury.data.labels import LabelSet
from genejury.data.profiles import GeneLengths, Profiles
from genejury.data.units import Unit
from genejury.ensemble.classifier import Classifier
from genejury.ensemble.composition import describe_compositions, describe_limitations
from genejury.ensemble.decision import Block, decide
from genejury.ensemble.differential import FamilyFinder
from genejury.ensemble.evidence import GeneLabels, find_evidence
from genejury.ensemble.platforms import CALLED_ON_MARKERS, can_call_on_markers
from genejury.ensemble.verdicts import Verdicts
from genejury.errors import BundleError, InputError
from genejury.methods.efunn import EFuNN
from genejury.methods.rules import MAX_CONDITIONS, MIN_DEGREE, Rule, extract_rules
from genejury.preprocessing.lengths import convert_by_length, needs_lengths
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.quality import QualityControl
from genejury.preprocessing.scale import Scale
from genejury.recipes import Recipe
from genejury.results import Reason, Result

_BLOCK_VALUES = 2**18
_FEWEST_IN_A_BLOCK = 16  # A block costs about as much as a sample of many genes.
_VALUES_BESIDES_GENES = 2**10  # The members' own arrays are about this wide, however few the genes.
_NOT_SCORED: dict[str, Any] = dict.fromkeys(["call", "probabilities", "novelty", "committee", "efunn", "melm"])


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """A trained classifier with its preprocessing and limits. Get one from `train` or `load`.

    A model never changes, so threads can share it.

    Attributes
    ----------
    label_set : LabelSet
        Its classes, their families, and any background tissues.
    genes : tuple of str
        The genes that it expects, as they were named in training.
    gene_names : mapping
        The display names of those genes that have one.
    recipe : Recipe
        Every setting of its training.
    lineage : Lineage
        Whether it was trained, updated or adapted, and from what.
    validation : Validation or None
        Its newest validation report. `validations` has them all.

    Examples
    --------
    >>> model = genejury.train(expression, labels)
    >>> model.classes
    ('A', 'B', 'C')
    """

    label_set: LabelSet
    genes: tuple[str, ...]
    gene_names: Mapping[str, str] = field(default_factory=dict)
    recipe: Recipe
    seed: int
    lineage: Lineage
    validation: Validation | None = None
    earlier_validations: tuple[Validation, ...] = ()
    fingerprints: tuple[Fingerprints, ...] = ()
    """Of the samples that it and its ancestors learned from. Bundles from before 0.3 have none."""
    scale: Scale
    normaliser: Normaliser
    classifier: Classifier
    probes: Floats
    """Synthetic profiles. A bundle holds their results, and is refused if it no longer gives them."""

    def __repr__(self) -> str:
        return f"<Model {self.recipe.name!r}: {len(self.genes):,} genes in {self.unit}, classes {self.classes}>"

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that the model can call."""
        return self.label_set.classes

    @property
    def validations(self) -> tuple[Validation, ...]:
        """All of its validation reports, oldest first."""
        return (*self.earlier_validations, self.validation) if self.validation else ()

    @property
    def unit(self) -> Unit:
        """The unit of the training values."""
        return self.scale.unit

    @cached_property
    def limitations(self) -> list[str]:
        """What the model cannot tell, whatever the sample. Every result repeats it."""
        return describe_limitations(self.label_set)

    @cached_property
    def gene_order(self) -> str:
        """A digest of `genes`, with which a client shows that its values are in this order."""
        return f"sha256:{hashlib.sha256(json.dumps(self.genes, separators=(',', ':')).encode()).hexdigest()}"

    @cached_property
    def level_genes(self) -> list[str]:
        """The gene of each column of the normalised levels."""
        return [self.genes[column] for column in self.normaliser.columns.tolist()]

    @cached_property
    def method_genes(self) -> list[str]:
        """The gene of each column that the members are given."""
        return [self.level_genes[column] for column in self.classifier.ensemble.selected.tolist()]

    def predict(
        self,
        data: "io.Expression",
        *,
        unit: Unit | None = None,
        hgnc: Hgnc | None = None,
        gene_lengths: GeneLengths | None = None,
    ) -> list[Result]:
        """Classify samples. Each result depends on its sample and the model alone.

        Parameters
        ----------
        data : DataFrame of shape (samples, genes), or Reading
            The values as measured. The genes may be in any order, and those that the model does not know are ignored.
        unit : str, optional
            The unit of the values, if it is not the model's.
        hgnc : Hgnc, optional
            From `read_hgnc`. Translates the gene IDs, if they are of another kind than the model's.
        gene_lengths : GeneLengths, optional
            From `read_gene_lengths`. Converts counts for a model of TPM or FPKM, and the reverse. Lengths that came
            in the data's own file are used first.

        Returns
        -------
        list of Result
            One for each sample, in order. A sample that cannot be classified gets a result with the reasons.

        Examples
        --------
        >>> [result] = model.predict(expression[:1])
        >>> result.outcome, result.call
        ('called', 'A')
        """
        return self.judge(self.align(data, unit=unit, hgnc=hgnc, gene_lengths=gene_lengths))

    def align(
        self,
        data: "io.Expression",
        *,
        unit: Unit | None = None,
        hgnc: Hgnc | None = None,
        gene_lengths: GeneLengths | None = None,
    ) -> Profiles:
        """The first half of `predict`: put the data's genes in the model's order, and convert by length if need be."""
        reading, index = io.as_reading(data, unit=unit, model=self), self._gene_index(hgnc)
        profiles = index.align(reading)
        if self.normaliser.method == "ranks" and needs_lengths(profiles.unit, self.scale):
            lengths = index.lengths(gene_lengths if gene_lengths and reading.gene_lengths is None else reading)
            return profiles if lengths is None else convert_by_length(profiles, lengths, self.scale)
        return profiles

    def judge(self, profiles: Profiles) -> list[Result]:
        """The second half of `predict`: classify samples whose genes are in the model's order."""
        samples, genes = profiles.values.shape
        keep_freed_memory()
        blocks = row_blocks(samples, max(genes, _VALUES_BESIDES_GENES), values=_BLOCK_VALUES, fewest=_FEWEST_IN_A_BLOCK)
        return [result for rows in blocks for result in self._results(profiles, rows)]

    def rules(self, *, min_degree: float = MIN_DEGREE, max_conditions: int | None = MAX_CONDITIONS) -> list[Rule]:
        """List EFuNN's rules.

        Parameters
        ----------
        min_degree : float
            Leave out the conditions of a lower degree, from 0 to 1.
        max_conditions : int or None
            The most conditions that a rule shows. None shows them all.

        Examples
        --------
        >>> [rule.label for rule in model.rules()]
        ['A', 'B', 'C']
        """
        if (network := self.classifier.ensemble.find(EFuNN)) is None:
            raise InputError(f"This model has no rules, as its recipe, {self.recipe.name!r}, has no EFuNN.")
        return extract_rules(
            network,
            self.method_genes,
            self.classes,
            names=self.gene_names,
            min_degree=min_degree,
            max_conditions=max_conditions,
        )

    def with_validation(self, validation: Validation) -> Self:
        """A copy of the model that holds this validation report too, as its newest."""
        earlier = tuple(report for report in self.validations if report != validation)
        return replace(self, validation=validation, earlier_validations=earlier)

    @cached_property
    def archive(self) -> Archive:
        """The model as a bundle. A loaded model keeps the one that it came from."""
        return pack(Manifest(model=self, probe_results=self._probe_results()))

    @property
    def digest(self) -> str:
        """The SHA-256 digest of the bundle, which identifies the model."""
        return self.archive.digest

    def to_bytes(self) -> bytes:
        """The bundle's bytes, which `load` takes."""
        return self.archive.content

    def save(self, path: str | PathLike[str]) -> None:
        """Write the bundle. A file that is there already is replaced whole or not at all."""
        self.archive.save(path)

    @cached_property
    def quality(self) -> QualityControl:
        key_genes, limit = self.classifier.ensemble.key_genes, self.classifier.missing_limit
        return QualityControl(self.genes, self.scale, self.normaliser, key_genes=key_genes, missing_limit=limit)

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers send models back. What is cached is left behind."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _gene_index(self) -> Callable[[Hgnc | None], GeneIndex]:
        return lru_cache(maxsize=2)(partial(GeneIndex, self.genes))

    @cached_property
    def _verdicts(self) -> Verdicts:
        return Verdicts(self.classifier, self.method_genes, self.classes, self.gene_names)

    @cached_property
    def _gene_labels(self) -> GeneLabels:
        return GeneLabels(self.level_genes, [self.gene_names.get(gene, gene) for gene in self.level_genes])

    @cached_property
    def _families(self) -> FamilyFinder:
        return FamilyFinder(self.label_set, self.classifier.ensemble.profiles.statistics)

    def _results(self, profiles: Profiles, rows: slice) -> Iterator[Result]:
        examined = [
            self.quality.examine(profile, profiles.unit, details)
            for profile, details in zip(profiles.values[rows], profiles.details[rows], strict=True)
        ]
        passed = [(values, bool(faults)) for values, faults, _ in examined if self._is_scored(faults, profiles.unit)]
        scored = self._classify(
            self.normaliser.apply([values for values, _ in passed]), np.array([failed for _, failed in passed], bool)
        )
        for sample, (values, faults, summary) in zip(profiles.samples[rows], examined, strict=True):
            found = next(scored) if self._is_scored(faults, profiles.unit) else {}
            if found.pop("on_markers", False) and found["call"]:
                summary.notes.append(CALLED_ON_MARKERS)
            elif faults:
                found = {"outcome": "qc_failed", "reasons": faults}
            if found["reasons"] and (shallow := self.scale.shallowness(values, profiles.unit)):
                found["reasons"] = [shallow, *(reason for reason in found["reasons"] if reason != shallow)]
            yield Result(sample=sample, input=summary, limitations=self.limitations, **_NOT_SCORED | found)

    def _is_scored(self, faults: list[Reason], unit: Unit | None) -> bool:
        """A sample in another unit has ranks all the same, so its markers may still carry a call.

        Those of z-scores may not, as they depend on the batch.
        """
        if not faults or "zscore" in {unit, self.unit}:
            return not faults
        ranks_suffice = self.classifier.platform_check is not None and can_call_on_markers(self.classifier.ensemble)
        return ranks_suffice and [fault.code for fault in faults] == ["wrong_unit"]

    def _classify(self, normalised: Floats, in_other_unit: Bools) -> Iterator[dict[str, Any]]:
        """The fields of each sample's result, and whether its markers alone carry it."""
        scores = self.classifier.score(normalised)
        block = Block(
            classifier=self.classifier,
            label_set=self.label_set,
            genes=self._gene_labels,
            families=self._families,
            sureness=self.recipe.sureness,
            scores=scores,
            method_calls=self._verdicts.calls(scores),
            other_platform=self.classifier.from_other_platform(scores, in_other_unit),
        )
        columns: dict[str, Any] = {
            "probabilities": [dict(zip(self.classes, row, strict=True)) for row in scores.probabilities.tolist()],
            "novelty": scores.novelty.tolist(),
            "on_markers": block.on_markers.tolist(),
            "evidence": find_evidence(self.classifier, scores, self._gene_labels, self.classes),
            "composition": describe_compositions(scores, self.classifier.specimen_limits, self.label_set),
            **self._verdicts.blocks(scores, block.method_calls),
        }
        for row, decision in enumerate(decide(block)):
            yield decision._asdict() | {name: column[row] for name, column in columns.items()}

    def _probe_results(self) -> tuple[ProbeResult, ...]:
        """The probes skip quality control, which a mean profile may well fail.

        They are seldom called, so the first class's centroid, and a blend of it with the second's, are probed too.
        """
        first, second = self.classifier.ensemble.profiles.statistics.centroids[:2]
        normalised = np.vstack([self.normaliser.apply(self.probes), first, 0.55 * first + 0.45 * second])
        return tuple(ProbeResult(**found) for found in self._classify(normalised, np.zeros(len(normalised), bool)))


def load(source: str | PathLike[str] | bytes) -> Model:
    """Open a bundle that this or any earlier release wrote. Loading runs no code from the file.

    Parameters
    ----------
    source : path or bytes
        The `.gjb` file, or its contents.

    Returns
    -------
    Model

    Raises
    ------
    BundleError
        If the file is damaged, is from a later release, or no longer gives the results that are stored in it.

    Examples
    --------
    >>> model.save("model.gjb")
    >>> genejury.load("model.gjb").digest == model.digest
    True
    """
    name, content = ("The bundle", source) if isinstance(source, bytes) else (str(source), read_file(Path(source)))
    archive, manifest = unpack(content, Model, name=name)
    model: Model = manifest.model
    try:
        agrees = probes_agree(model._probe_results(), manifest.probe_results)
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise BundleError(f"{name} is damaged: it does not describe a working model.") from error
    if not agrees:
        raise BundleError(f"{name} failed its self-check: its probe profiles no longer give their stored results.")
    vars(model)["archive"] = archive  # so that its digest stays the stored one in every later release
    return model
