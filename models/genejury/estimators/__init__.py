"""scikit-learn classifiers, over the same code that models run."""

from genejury.estimators.jury import JuryClassifier
from genejury.estimators.methods import CommitteeClassifier, EFuNNClassifier, MELMClassifier

__all__ = ["CommitteeClassifier", "EFuNNClassifier", "JuryClassifier", "MELMClassifier"]
