from pydantic import Field, NonNegativeInt, PositiveInt

from genejury.methods.ranking import Ranking
from genejury.methods.settings import Settings


class EFuNNSettings(Settings):
    """The defaults are the jury's form. The `efunn` recipe holds the published one."""

    ranking: Ranking = "interleaved"
    genes: PositiveInt = 100
    genes_per_class: NonNegativeInt = Field(15, description="With many classes, `genes` grows to this many for each.")
    max_field: float = Field(0.5, gt=0, le=1, description="The largest radius of a rule's receptive field.")
    error_threshold: float = Field(0.9, gt=0, lt=1, description="A larger output error makes a new rule.")
    aggregate_every: NonNegativeInt = Field(20, description="Samples between mergers of close rules. 0 is never.")
    passes: PositiveInt = Field(1, le=100)
    orders: PositiveInt = Field(1, le=100, description="Model generation: the best of this many random orders is kept.")
    shaving: bool = Field(default=False, description="Drop genes for as long as accuracy holds.")
    tuning: bool = Field(default=True, description="Recentre the rules and set their radii on all training samples.")
