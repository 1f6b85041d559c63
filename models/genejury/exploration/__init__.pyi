from .exploring import explore as explore
from .exploring import explore_cohort as explore_cohort
from .report import Exploration as Exploration
