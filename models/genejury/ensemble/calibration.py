"""Pool the members' scores into probabilities, with weights that are learned from out-of-fold scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from genejury.data.arrays import Floats, Ints

SIGNAL_NEEDED = 2.33  # chance reaches this once in a hundred cohorts

_LARGEST_INVERSE_TEMPERATURE = 64.0
_PULL_TO_EQUAL_SHARES = 10.0
_LEAST_OF_EQUAL_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Pooling:
    """The probabilities are the softmax of a weighted sum of the members' scores."""

    weights: dict[str, float]
    """Each member's share. They sum to 1."""
    spreads: dict[str, float]
    """Each member's scores are divided by this, so that equal shares have equal influence."""
    inverse_temperature: float

    def pooled(self, scores: Mapping[str, Floats]) -> Floats:
        """Samples x classes: the weighted sum over these members."""
        terms = [self.weights[member] / self.spreads[member] * each for member, each in scores.items()]
        return sum(terms[1:], terms[0])

    def probabilities(self, scores: Mapping[str, Floats]) -> Floats:
        """Samples x classes."""
        logits = self.inverse_temperature * self.pooled(scores)
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def equal_pooling(scores: Mapping[str, Floats]) -> Pooling:
    """Give every member the same weight. This needs no labels, and its probabilities mean nothing yet."""
    spreads = {member: float(np.sqrt(each.var(axis=1).mean())) + 1e-9 for member, each in scores.items()}
    return Pooling(weights=dict.fromkeys(scores, 1 / len(scores)), spreads=spreads, inverse_temperature=1.0)


def fit_pooling(scores: Mapping[str, Floats], labels: Ints) -> Pooling:
    """Choose the shares and the inverse temperature that make the labels likeliest.

    The shares are pulled towards equal ones, so that only a cohort large enough to tell can favour a member.
    """
    from scipy.optimize import minimize  # slow to import, and prediction does not need it

    equal = fit_temperature(equal_pooling(scores), scores, labels)
    terms = np.stack(
        [equal.inverse_temperature / equal.spreads[member] * each for member, each in scores.items()], axis=-1
    )
    targets, start = _targets(labels, terms.shape[1]), 1 / len(scores)

    def penalised_loss(shares: Floats) -> tuple[float, Floats]:
        loss, slopes = _log_loss(terms @ shares, targets)
        pull = _PULL_TO_EQUAL_SHARES * (shares - start)
        return loss + pull @ (shares - start), np.tensordot(slopes, terms) + 2 * pull

    bounds = [(_LEAST_OF_EQUAL_SHARE * start, None)] * len(scores)
    shares = minimize(penalised_loss, np.full(len(scores), start), jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = dict(zip(scores, (shares / shares.sum()).tolist(), strict=True))
    return fit_temperature(replace(equal, weights=weights), scores, labels)


def fit_temperature(pooling: Pooling, scores: Mapping[str, Floats], labels: Ints) -> Pooling:
    """The same shares, with the inverse temperature that makes the labels likeliest."""
    from scipy.optimize import fminbound

    pooled = pooling.pooled(scores)
    targets = _targets(labels, pooled.shape[1])
    best = fminbound(lambda factor: _log_loss(factor * pooled, targets)[0], 0.0, _LARGEST_INVERSE_TEMPERATURE)
    return replace(pooling, inverse_temperature=float(best))


def by_patient(scores: Mapping[str, Floats], labels: Ints, patients: Ints) -> tuple[dict[str, Floats], Ints]:
    """One mean score for each patient and class. Repeats of a sample are no further evidence of a signal."""
    _, first, case_of, sizes = np.unique(
        np.column_stack([patients, labels]), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    order, starts = case_of.ravel().argsort(), sizes.cumsum() - sizes
    sums = {member: np.add.reduceat(each[order], starts) for member, each in scores.items()}
    return {member: each / sizes[:, None] for member, each in sums.items()}, labels[first]


def signal_strength(scores: Mapping[str, Floats], labels: Ints) -> float:
    """A t statistic of how far the right classes' scores lie above what shuffled labels would get.

    The members count equally, as their shares are learned from these labels. The mean and the variance over all
    shuffles have a closed form, so none is drawn.
    """
    pooled = equal_pooling(scores).pooled(scores)
    pooled -= pooled.mean(axis=1, keepdims=True)
    pooled -= pooled.mean(axis=0)
    truth = np.eye(pooled.shape[1])[labels]
    truth -= truth.mean(axis=0)
    agreement, scatters = (pooled * truth).sum(), (pooled.T @ pooled, truth.T @ truth)
    unexplained = 1 - agreement**2 / (scatters[0].trace() * scatters[1].trace() + 1e-12)
    shuffled_variance = (scatters[0] * scatters[1]).sum() / max(len(labels) - 1, 1)
    # In cross-validation each of two samples helps to score the other, which doubles the variance.
    return float(agreement / np.sqrt(2 * shuffled_variance * max(unexplained, 1e-6) + 1e-12))


def _targets(labels: Ints, classes: int) -> Floats:
    """Each label is doubted by 1 / (samples + 2), after Platt, so that a few samples never earn certainty."""
    doubt = 1 / (len(labels) + 2)
    return np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))


def _log_loss(logits: Floats, targets: Floats) -> tuple[float, Floats]:
    """The cross-entropy, and its slope in each logit."""
    logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return -float((targets * logs).sum()), np.exp(logs) - targets
