"""The three methods as scikit-learn classifiers, over the same code that models run."""

from genejury.estimators.committee import CommitteeClassifier
from genejury.estimators.efunn import EFuNNClassifier
from genejury.estimators.melm import MELMClassifier

__all__ = ["CommitteeClassifier", "EFuNNClassifier", "MELMClassifier"]
