"""Views of a labelled cohort, as plain data. `genejury.figures` draws them."""

from genejury.exploration.exploring import Exploration, explore, explore_cohort

__all__ = ["Exploration", "explore", "explore_cohort"]
