"""The label set, and the targets and sample weights that follow from the labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.errors import InputError, listed


@dataclass(frozen=True, kw_only=True)
class LabelSet:
    """The names that a model can answer with."""

    classes: tuple[str, ...]
    """The tumour classes. A class's index here is its code in every array.

    The members need two classes, so beside a lone tumour class the background labels are classes too.
    """
    families: Mapping[str, str] = field(default_factory=dict)
    """The family of each class or family that has one."""
    background: tuple[str, ...] = ()
    """Labels of surrounding tissue, which is never called."""

    @classmethod
    def of(cls, labels: Sequence[str], *, families: Mapping[str, str], background: Sequence[str]) -> Self:
        """The label set of a cohort with these distinct labels. Raises `InputError` unless the families form a tree."""
        if unknown := sorted(set(background).difference(labels)):
            raise InputError(f"No sample has the background label {listed(unknown)}. The labels are {listed(labels)}.")
        tumours = [label for label in labels if label not in background]
        if background and not tumours:
            raise InputError("Every label is given as background, so there is no tumour class to learn.")
        label_set = cls(
            classes=tuple(tumours if len(tumours) > 1 else labels),
            families=collect_families(families.items()),
            background=tuple(sorted(set(background))),
        )
        if unknown := sorted(set(label_set.families).difference(labels, label_set.families.values())):
            raise InputError(
                f"A family is given for {listed(unknown)}, but there is no such class or family. "
                f"The classes are {listed(labels, most=20)}."
            )
        for name in label_set.families:
            label_set.ancestors(name)
        return label_set

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The classes, and then the background. A cohort's labels are indices into these."""
        return tuple(dict.fromkeys([*self.classes, *self.background]))

    def ancestors(self, name: str) -> list[str]:
        """The families above a class or family, from the narrowest to the widest."""
        chain = [name]
        while (family := self.families.get(chain[-1])) is not None:
            if family in chain:
                circle = " is in ".join(map(repr, [*chain[chain.index(family) :], family]))
                raise InputError(f"The families form a cycle: {circle}. Remove one of these links.")
            chain.append(family)
        return chain[1:]

    def families_of(self, name: str) -> list[str]:
        """The families that hold a class, the narrowest first. A class belongs to a family that is named after it."""
        return [name] * (name in self.families.values()) + self.ancestors(name)

    @cached_property
    def family_names(self) -> tuple[str, ...]:
        """The families that hold a class. Each comes before those that hold it."""
        names = {family for name in self.classes for family in self.families_of(name)}
        return tuple(sorted(names, key=lambda name: (-len(self.ancestors(name)), name)))

    @cached_property
    def membership(self) -> Bools:
        """`family_names` x `classes`: whether the family holds the class."""
        held = [self.families_of(name) for name in self.classes]
        rows = [[family in families for families in held] for family in self.family_names]
        return np.array(rows, bool).reshape(-1, len(self.classes))

    def classes_of(self, family: str) -> list[str]:
        return [name for name in self.classes if family in self.families_of(name)]


def collect_families(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Gather (class or family, its family) pairs. An empty family, or the class's own name, means none."""
    families: dict[str, str] = {}
    for given, parent in pairs:
        name, family = given.strip(), parent.strip()
        if family and families.setdefault(name, family) != family:
            raise InputError(f"{name!r} is in two families, {families[name]!r} and {family!r}. Put it in one.")
    spellings = {family.casefold(): family for family in families.values()}
    if twice := sorted(family for family in set(families.values()) if spellings[family.casefold()] != family):
        raise InputError(f"The family {twice[0]!r} is also spelt {spellings[twice[0].casefold()]!r}. Spell it one way.")
    return {name: family for name, family in sorted(families.items()) if name != family}


def parse_families(lines: Iterable[str]) -> dict[str, str]:
    """Read families that were typed as `LUAD = lung`."""
    pairs = [line.rpartition("=") for line in lines if line.strip()]
    if faulty := ["".join(pair) for pair in pairs if not (pair[0].strip() and pair[2].strip())]:
        raise InputError(f"Write each family as CLASS=FAMILY, such as LUAD=lung, not {listed(faulty)}.")
    return collect_families((name, family) for name, _, family in pairs)


def indicators(labels: Ints) -> Floats:
    """Classes x samples: 1 where the sample is of the class, else 0."""
    return np.equal.outer(np.arange(labels.max() + 1), labels).astype(np.float32)


def emphasis(labels: Ints, *, balanced: bool) -> Floats:
    """The factor on each sample's residuals. If `balanced`, every class has an equal share of the squared error."""
    sizes = np.bincount(labels)
    shares = sizes.mean() / sizes if balanced else np.ones(len(sizes))
    return np.sqrt(shares, dtype=np.float32)[labels]
