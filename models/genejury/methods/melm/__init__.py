"""MELM, the modified extreme learning machine, on searched panels of a few genes.

From Bharathi and Natarajan, American Journal of Applied Sciences 8(12), 2011.
"""

from genejury.methods.melm.fitting import fit_melm
from genejury.methods.melm.model import MELM
from genejury.methods.melm.settings import MELMSettings

__all__ = ["MELM", "MELMSettings", "fit_melm"]
