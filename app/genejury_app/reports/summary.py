"""What the reports say about a model's fitted parts. Templates read this, and never those parts themselves."""

from dataclasses import dataclass
from typing import Self

from genejury.methods.efunn import EFuNN
from genejury.methods.melm import MELM
from genejury.methods.ridge import Ridge
from genejury.model import Model


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    atypical: float
    """The novelty above which a sample gets no call."""
    genes_read: int
    """How many genes the members read between them."""
    rule_classes: list[str]
    """The class of each of EFuNN's rules."""
    panel: list[str]
    """MELM's best genes. Empty without MELM."""
    panels_weight: float
    ridge_weight: float
    ridge_genes: int
    """How many genes the largest ridge reads. 0 without one."""

    @classmethod
    def of(cls, model: Model) -> Self:
        ensemble, weights = model.classifier.ensemble, model.classifier.pooling.weights
        efunn, melm, ridges = ensemble.find(EFuNN), ensemble.find(MELM), ensemble.of_kind(Ridge)
        panel = [model.method_genes[column] for column in melm.panel] if melm else []
        return cls(
            atypical=model.classifier.novelty.atypical,
            genes_read=len({gene for member in ensemble.members.values() for gene in member.genes.tolist()}),
            rule_classes=[model.classes[label] for label in efunn.nodes.classes] if efunn else [],
            panel=[model.gene_names.get(gene, gene) for gene in panel],
            panels_weight=weights.get("melm", 0.0),
            ridge_weight=sum(weights[name] for name in ridges),
            ridge_genes=max((len(ridge.genes) for ridge in ridges.values()), default=0),
        )
