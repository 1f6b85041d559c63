"""Adjust the borders between rules on the whole training set."""

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.efunn.model import Nodes, distances
from genejury.methods.labels import indicators


def tune(nodes: Nodes, memberships: Floats, labels: Ints, max_field: float) -> Nodes:
    """Give each sample to the nearest rule of its class, recentre the rules, and drop those left without samples.

    A field then ends halfway between its own farthest sample and the nearest sample of another class.
    """
    found = distances(memberships, nodes.centres)
    kept, owners = np.unique(np.where(labels[:, None] == nodes.classes, found, np.inf).argmin(1), return_inverse=True)
    owned = indicators(owners)
    support = owned.sum(axis=1)
    centres = np.tensordot(owned / support[:, None], memberships, axes=1)
    found = distances(memberships, centres).T
    farthest_own = found.max(axis=1, where=owned > 0, initial=0)
    nearest_other = found.min(axis=1, where=nodes.classes[kept, None] != labels, initial=1)
    radii = np.minimum((farthest_own + nearest_other) / 2, max_field)
    return Nodes(centres=centres, classes=nodes.classes[kept], support=support, radii=radii)
