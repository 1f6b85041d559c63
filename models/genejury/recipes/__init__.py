"""Recipes: all the settings of a training, as one validated object that can be read from TOML."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Self, get_args

from pydantic import Field, ValidationError, model_validator

from genejury.errors import InputError, listed
from genejury.methods.base import Method, Settings
from genejury.methods.committee import CommitteeSettings
from genejury.methods.efunn import EFuNNSettings
from genejury.methods.melm import MELMSettings
from genejury.methods.ridge import RidgeSettings
from genejury.preprocessing.settings import PreprocessingSettings

BUILT_IN = ("jury", "committee", "efunn", "melm")


class DecisionSettings(Settings):
    """How the limits on a call are measured."""

    folds: int = Field(5, ge=2, le=20, description="Of the inner validation, whose held-out scores set every limit.")
    unfamiliar_share: float = Field(0.03, ge=0, lt=0.5, description="Of the cohort's own samples, refused as such.")
    atypical_share: float = Field(0.08, ge=0, lt=0.5, description="Of them, too unusual to call, with the unfamiliar.")
    coverage: float = Field(0.97, ge=0.5, lt=1, description="The share of differentials that should hold the truth.")


class Recipe(Settings):
    """All the settings of a training. A method takes part if it has settings, even empty ones.

    Examples
    --------
    >>> recipe = genejury.Recipe(name="short-rules", efunn={"shaving": True})
    >>> list(recipe.methods)
    ['efunn']
    """

    # Bundles store their recipe, so no setting may be renamed, removed or narrowed.
    name: str = Field("custom", min_length=1, max_length=100)
    sureness: float = Field(0.75, ge=0, lt=1, description="The probability that a call needs.")
    preprocessing: PreprocessingSettings = PreprocessingSettings()
    committee: CommitteeSettings | None = None
    efunn: EFuNNSettings | None = None
    melm: MELMSettings | None = None
    wide: RidgeSettings | None = Field(None, description="MELM's wide form, beside its panels.")
    decision: DecisionSettings = DecisionSettings()

    @model_validator(mode="after")
    def _workable(self) -> Self:
        if not self.methods:
            raise ValueError("add the table of at least one method, such as [committee], [efunn] or [melm]")
        if self.wide and not (self.melm and self.preprocessing.screen):
            raise ValueError("[wide] needs [melm], and a `screen` above 0 to rank its genes")
        return self

    @property
    def methods(self) -> dict[str, Method]:
        """The methods that take part, by the names of their tables."""
        return {name: method for name in METHODS if (method := getattr(self, name))}

    @classmethod
    def from_toml(cls, text: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc'])) or 'recipe'}: {fault['msg']}" for fault in error.errors())
            raise InputError(f"The recipe is not valid. {'; '.join(faults)}.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"The recipe is not valid TOML: {error}") from error


METHODS: dict[str, type[Method]] = {
    name: kind
    for name, field in Recipe.model_fields.items()
    for kind in get_args(field.annotation)
    if isinstance(kind, type) and issubclass(kind, Method)
}
"""Every method that a recipe can have, by the name of its table."""


def load_recipe(source: str | Path | Recipe) -> Recipe:
    """Return a built-in recipe by its name, or read one from a TOML file.

    Parameters
    ----------
    source : str, path or Recipe
        "jury", "committee", "efunn" or "melm"; or the file. A `Recipe` is returned as it is.

    Examples
    --------
    >>> genejury.load_recipe("efunn").efunn.passes
    3
    """
    if isinstance(source, Recipe):
        return source
    file = files(__package__) / f"{source}.toml" if source in BUILT_IN else Path(source)
    if not file.is_file():
        raise InputError(f"There is no recipe {str(source)!r}. Give a TOML file, or one of {listed(BUILT_IN)}.")
    return Recipe.from_toml(file.read_bytes().decode("utf-8-sig", errors="replace"))
