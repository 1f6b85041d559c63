"""Recipes: all the settings of a training, as one validated object that can be read from TOML."""

from genejury.recipes.recipe import BUILT_IN, DecisionSettings, Recipe, load_recipe

__all__ = ["BUILT_IN", "DecisionSettings", "Recipe", "load_recipe"]
