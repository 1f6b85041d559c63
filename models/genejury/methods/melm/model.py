"""A trained MELM."""

from dataclasses import dataclass

from genejury.data.arrays import Floats, Ints
from genejury.methods.networks import Networks
from genejury.methods.scaling import Scaling


@dataclass(frozen=True, kw_only=True)
class MELM:
    scaling: Scaling
    networks: Networks
    """One for each panel, the best first. Their inputs count within `scaling.genes`."""

    @property
    def genes(self) -> Ints:
        return self.scaling.genes

    @property
    def panel(self) -> Ints:
        """The columns of the best panel."""
        panel: Ints = self.genes[self.networks.inputs[0]]
        return panel

    def outputs(self, values: Floats) -> Floats:
        """Panels x samples x classes, near 1 for the sample's class and near 0 for the others. The best is first."""
        return self.networks.outputs(self.scaling.apply(values))

    def pool(self, outputs: Floats) -> Floats:
        """Samples x classes: the mean over the panels."""
        mean: Floats = outputs.sum(axis=0) / len(outputs)
        return mean

    def scores(self, values: Floats) -> Floats:
        """Samples x classes."""
        return self.pool(self.outputs(values))
