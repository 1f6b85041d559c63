"""A committee of small neural networks, each on its own group of genes, that vote.

From "Gene Expression Based Leukemia Sub-Classification Using Committee Neural Networks".
"""

from genejury.methods.committee.fitting import fit_committee
from genejury.methods.committee.model import ABSTAINS, Committee, count_votes, decide
from genejury.methods.committee.settings import CommitteeSettings, Recruiting

__all__ = ["ABSTAINS", "Committee", "CommitteeSettings", "Recruiting", "count_votes", "decide", "fit_committee"]
