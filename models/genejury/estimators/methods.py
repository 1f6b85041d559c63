"""Each of the three methods alone, as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from genejury.data.arrays import Floats, Ints
from genejury.estimators.base import BaseClassifier, RandomState
from genejury.methods.committee import CommitteeSettings, Recruiting, count_votes, decide, fit_committee
from genejury.methods.efunn import EFuNN, EFuNNSettings, fit_efunn, update_efunn
from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.melm import MELMSettings, fit_melm
from genejury.methods.ranking import Ranking
from genejury.methods.rules import MAX_CONDITIONS, MIN_DEGREE, Rule, extract_rules

_COMMITTEE = CommitteeSettings()
_EFUNN = EFuNNSettings()
_MELM = MELMSettings()


@dataclass(kw_only=True, eq=False, repr=False)
class CommitteeClassifier(BaseClassifier):
    """Small neural networks, each trained by Levenberg-Marquardt on its own group of genes, that vote.

    It takes values that are already normalised and logged, with none missing.

    Parameters
    ----------
    ranking : {"interleaved", "anova", "rank_sum", "correlation"}
        How the genes are ranked.
    groups, group_size, genes_per_class : int
        The top genes form `groups` groups. Each has `group_size` genes, or `genes_per_class` for each class if more.
    grouping : {"dealt", "consecutive"}
        "dealt" gives every group some of the top genes.
    scaling : {"standard", "range"}
        Scale each gene to standard deviations, or to -1..1.
    networks : int
        How many networks are trained.
    layers, units : tuple of int
        The fewest and the most hidden layers, and units in a layer.
    target : float
        The true class's output is trained to this, and the others to 1 minus this.
    balanced : bool
        Give every class the same weight.
    training, recruiting : dict, optional
        A recipe's tables `[committee.training]` and `[committee.recruiting]`.
    threshold : float
        An output above this is a vote for its class.
    pooling : {"outputs", "votes"}
        What is averaged into the scores.
    random_state : int, Generator or None

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    committee_ : Committee

    Examples
    --------
    >>> logs = np.log2(expression)
    >>> committee = genejury.CommitteeClassifier(random_state=0).fit(logs, labels)
    >>> committee.votes(logs).shape, committee.decide(logs)[0]
    ((36, 10), 'A')
    """

    ranking: Ranking = _COMMITTEE.ranking
    groups: int = _COMMITTEE.groups
    group_size: int = _COMMITTEE.group_size
    genes_per_class: int = _COMMITTEE.genes_per_class
    grouping: Literal["dealt", "consecutive"] = _COMMITTEE.grouping
    scaling: Literal["standard", "range"] = _COMMITTEE.scaling
    networks: int = _COMMITTEE.networks
    layers: tuple[int, int] = _COMMITTEE.layers
    units: tuple[int, int] = _COMMITTEE.units
    target: float = _COMMITTEE.target
    balanced: bool = _COMMITTEE.balanced
    training: LMSettings | dict[str, Any] | None = None
    recruiting: Recruiting | dict[str, Any] | None = None
    threshold: float = _COMMITTEE.threshold
    pooling: Literal["outputs", "votes"] = _COMMITTEE.pooling
    random_state: RandomState = None

    def votes(self, X: ArrayLike) -> NDArray[np.object_]:
        """Samples x members: the class that each member names, or None where it abstains."""
        return self._named(self._votes(X).T)

    def decide(self, X: ArrayLike) -> NDArray[np.object_]:
        """Each sample's class by most votes, or None on a tie or where every member abstains."""
        return self._named(decide(count_votes(self._votes(X), len(self.classes_))))

    def member_accuracy(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """The share of the samples on which each member votes right. An abstention is not right."""
        accuracy: Floats = (self.votes(X) == np.asarray(y, dtype=object)[:, None]).mean(axis=0)
        return accuracy

    def _votes(self, X: ArrayLike) -> Ints:
        values = self._unlabelled(X)
        return self.committee_.votes(self.committee_.outputs(values))

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        settings = self._settings(CommitteeSettings)
        self.committee_ = fit_committee(values, labels, settings, rng=self._rng(), patients=patients)

    def _support(self, values: Floats) -> Floats:
        return self.committee_.predict(values).scores


@dataclass(kw_only=True, eq=False, repr=False)
class EFuNNClassifier(BaseClassifier):
    """An evolving fuzzy neural network: its nodes read as rules, and it can learn more without the old samples.

    It takes values that are already normalised and logged, with none missing.

    Parameters
    ----------
    ranking : {"interleaved", "anova", "rank_sum", "correlation"}
        How the genes are ranked.
    genes, genes_per_class : int
        It reads the top `genes` genes, or `genes_per_class` for each class if that is more.
    max_field : float
        The largest radius of a rule's receptive field.
    error_threshold : float
        A sample with a larger output error makes a new rule.
    aggregate_every : int
        Close rules are merged after this many samples. 0 is never.
    passes, orders : int
        The passes over the samples, and the random orders of which the best is kept.
    shaving : bool
        Drop genes for as long as accuracy holds.
    tuning : bool
        Recentre the rules and set their radii on all training samples.
    random_state : int, Generator or None

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    network_ : EFuNN

    Examples
    --------
    >>> logs = np.log2(expression)
    >>> network = genejury.EFuNNClassifier(genes=30, random_state=0).fit(logs, labels)
    >>> [rule.label for rule in network.partial_fit(logs[:2], labels[:2]).rules()]
    ['A', 'B', 'C']
    """

    ranking: Ranking = _EFUNN.ranking
    genes: int = _EFUNN.genes
    genes_per_class: int = _EFUNN.genes_per_class
    max_field: float = _EFUNN.max_field
    error_threshold: float = _EFUNN.error_threshold
    aggregate_every: int = _EFUNN.aggregate_every
    passes: int = _EFUNN.passes
    orders: int = _EFUNN.orders
    shaving: bool = _EFUNN.shaving
    tuning: bool = _EFUNN.tuning
    random_state: RandomState = None

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more samples, of known or new classes. `classes` may name classes that are still to come.

        The first call is a `fit`: it chooses the genes and their levels for good, so give it a fair sample.
        """
        if hasattr(self, "network_"):
            values, names = self._labelled(X, y, reset=False)
            learned = unique_labels(self.learned_classes_, names)
            self.network_: EFuNN = update_efunn(
                self.network_,
                values,
                learned.searchsorted(names),
                self._settings(EFuNNSettings),
                rng=self._rng(),
                recoded=learned.searchsorted(self.learned_classes_),
            )
            self.learned_classes_: NDArray[Any] = learned
        else:
            self.fit(X, y)
        announced = self.classes_ if classes is None else np.asarray(classes)
        self.classes_ = unique_labels(self.classes_, self.learned_classes_, announced)
        return self

    def decide(self, X: ArrayLike) -> NDArray[np.object_]:
        """The class of the rule that each sample fires, or None where it lies outside that rule's field."""
        values = self._unlabelled(X)
        codes = np.append(self.classes_.searchsorted(self.learned_classes_), -1)
        return self._named(codes[self.network_.decide(self.network_.activations(values))])

    def rules(self, *, min_degree: float = MIN_DEGREE, max_conditions: int | None = MAX_CONDITIONS) -> list[Rule]:
        """The nodes as rules. With `min_degree=0, max_conditions=None` they are the whole network."""
        check_is_fitted(self)
        classes = [str(name) for name in self.learned_classes_]
        genes = self._gene_names()
        return extract_rules(self.network_, genes, classes, min_degree=min_degree, max_conditions=max_conditions)

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        self.network_ = fit_efunn(values, labels, self._settings(EFuNNSettings), rng=self._rng(), patients=patients)
        self.learned_classes_ = self.classes_

    def _support(self, values: Floats) -> Floats:
        """The inverse squared distance to each class's nearest rule, as in fuzzy c-means."""
        support = np.zeros((len(values), len(self.classes_)))
        distances = np.maximum(1 - self.network_.predict(values).scores, 1e-9)
        support[:, self.classes_.searchsorted(self.learned_classes_)] = distances**-2
        return support


@dataclass(kw_only=True, eq=False, repr=False)
class MELMClassifier(BaseClassifier):
    """Modified extreme learning machines on the best panels of a few genes, which `fit` searches for.

    It takes values that are already normalised and logged, with none missing.

    Parameters
    ----------
    ranking : {"interleaved", "anova", "rank_sum", "correlation"}
        How the genes are ranked.
    top, size : int
        Panels of up to `size` genes are drawn from the `top` best.
    beam : int or "all"
        How many of each size's best panels grow by one gene.
    shortlist : int or "all"
        How many of each size's best panels are then cross-validated in full, in `folds` folds.
    folds : int
    good_enough : float, optional
        No larger panels are tried once one has this accuracy.
    panels : int
        The scores are the mean over this many of the best panels.
    start : {"ahp", "random"}
        How the hidden weights start.
    hidden, ridge : number or tuple
        The hidden units, and the ridge penalty. Several values are tuned among.
    balanced : bool
        Give every class the same weight.
    training : dict, optional
        A recipe's table `[melm.training]`.
    random_state : int, Generator or None

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    melm_ : MELM
    panel_ : list of str
        The genes of the best panel.

    Examples
    --------
    >>> logs = np.log2(expression)
    >>> len(genejury.MELMClassifier(size=2, random_state=0).fit(logs, labels).panel_)
    2
    """

    ranking: Ranking = _MELM.ranking
    top: int = _MELM.top
    size: int = _MELM.size
    beam: int | Literal["all"] = _MELM.beam
    shortlist: int | Literal["all"] = _MELM.shortlist
    folds: int = _MELM.folds
    good_enough: float | None = _MELM.good_enough
    panels: int = _MELM.panels
    start: Literal["ahp", "random"] = _MELM.start
    hidden: int | tuple[int, ...] = _MELM.hidden
    ridge: float | tuple[float, ...] = _MELM.ridge
    balanced: bool = _MELM.balanced
    training: LMSettings | dict[str, Any] | None = None
    random_state: RandomState = None

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        self.melm_ = fit_melm(values, labels, self._settings(MELMSettings), rng=self._rng(), patients=patients)
        names = self._gene_names()
        self.panel_ = [names[column] for column in self.melm_.panel]

    def _support(self, values: Floats) -> Floats:
        return self.melm_.predict(values).scores
