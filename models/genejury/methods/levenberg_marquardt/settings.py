from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from genejury.methods.settings import Settings


class LMSettings(Settings):
    """The defaults take a few heavily damped steps, which fits the classes and not the noise."""

    epochs: NonNegativeInt = Field(4, le=10_000, description="The most steps of a network, not counting rejected ones.")
    goal: NonNegativeFloat = Field(0.0, description="A network stops at this mean squared error.")
    tolerance: float = Field(0.0, ge=0, lt=1, description="It also stops when a step lowers that by a smaller share.")
    mu: PositiveFloat = Field(1.0, description="The first step's damping.")
    exact_up_to: NonNegativeInt = Field(
        0, le=2000, description="A step is solved exactly when the weights or the residuals number at most this."
    )
    iterations: PositiveInt = Field(4, le=1000, description="Otherwise it takes this many of conjugate gradients.")
