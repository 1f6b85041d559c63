"""EFuNN, the evolving fuzzy neural network, whose nodes read as rules.

From Futschik's chapter on classifying cancer tissue with Kasabov's EFuNN.
"""

from genejury.methods.efunn.fitting import fit_efunn, update_efunn
from genejury.methods.efunn.model import LEVELS, UNCLASSIFIED, EFuNN
from genejury.methods.efunn.rules import Rule, RuleCondition, extract_rules
from genejury.methods.efunn.settings import EFuNNSettings

__all__ = [
    "LEVELS",
    "UNCLASSIFIED",
    "EFuNN",
    "EFuNNSettings",
    "Rule",
    "RuleCondition",
    "extract_rules",
    "fit_efunn",
    "update_efunn",
]
