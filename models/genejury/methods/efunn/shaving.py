"""Drop genes step by step while accuracy holds, for short rules."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.efunn.model import Nodes

Learner = Callable[[Floats, Ints], Nodes]


def shave(memberships: Floats, labels: Ints, learn: Learner, folds: Sequence[tuple[Ints, Ints]]) -> Ints:
    """The places of the fewest genes whose accuracy over the folds is within one standard error of the best.

    Each fold shaves on its own training samples, so it is the number of genes that is validated.
    """
    right = [
        [
            (nodes.nearest_class(memberships[held_out][:, :, kept]) == labels[held_out]).sum()
            for kept, nodes in _ever_fewer_genes(memberships[training], labels[training], learn)
        ]
        for training, held_out in folds
    ]
    judged = sum(len(held_out) for _, held_out in folds)
    accuracy = np.sum(right, axis=0) / judged
    best = accuracy.max()
    last_good = np.flatnonzero(accuracy >= best - np.sqrt(best * (1 - best) / judged))[-1]
    return next(
        kept for step, (kept, _) in enumerate(_ever_fewer_genes(memberships, labels, learn)) if step == last_good
    )


def _ever_fewer_genes(memberships: Floats, labels: Ints, learn: Learner) -> Iterator[tuple[Ints, Nodes]]:
    """Learn, drop the tenth of the genes whose memberships differ least between the classes' rules, and repeat."""
    kept = np.arange(memberships.shape[2])
    while len(kept):
        nodes = learn(memberships[:, :, kept], labels)
        yield kept, nodes
        difference = np.ptp(nodes.class_centres(), axis=0).sum(axis=0)
        kept = np.delete(kept, difference.argsort(kind="stable")[: max(1, len(kept) // 10)])
