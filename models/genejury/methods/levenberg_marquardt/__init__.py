"""Levenberg-Marquardt (LM) training of stacked networks, for the committee and for MELM."""

from genejury.methods.levenberg_marquardt.settings import LMSettings
from genejury.methods.levenberg_marquardt.training import train_networks

__all__ = ["LMSettings", "train_networks"]
