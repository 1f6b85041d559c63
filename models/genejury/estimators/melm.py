from dataclasses import dataclass
from typing import Any, Literal

from genejury.data.arrays import Floats, Ints
from genejury.estimators.base import MethodClassifier, RandomState
from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.melm import MELMSettings, fit_melm
from genejury.methods.ranking import Ranking

_DEFAULT = MELMSettings()


@dataclass(kw_only=True, eq=False, repr=False)
class MELMClassifier(MethodClassifier):
    """Modified extreme learning machines on the best panels of a few genes, which `fit` searches for.

    The parameters are those of `MELMSettings`. The fitted `MELM` is `melm_`, and `panel_` names its best panel.

    >>> MELMClassifier(size=2, panels=1).fit(expression, labels).panel_
    """

    ranking: Ranking = _DEFAULT.ranking
    top: int = _DEFAULT.top
    size: int = _DEFAULT.size
    beam: int | Literal["all"] = _DEFAULT.beam
    shortlist: int | Literal["all"] = _DEFAULT.shortlist
    folds: int = _DEFAULT.folds
    good_enough: float | None = _DEFAULT.good_enough
    panels: int = _DEFAULT.panels
    start: Literal["ahp", "random"] = _DEFAULT.start
    hidden: int | tuple[int, ...] = _DEFAULT.hidden
    ridge: float | tuple[float, ...] = _DEFAULT.ridge
    balanced: bool = _DEFAULT.balanced
    training: LMSettings | dict[str, Any] | None = None
    random_state: RandomState = None

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        self.melm_ = fit_melm(values, labels, self._settings(MELMSettings), rng=self._rng(), patients=patients)
        names = self._gene_names()
        self.panel_ = [names[column] for column in self.melm_.panel]

    def _support(self, values: Floats) -> Floats:
        return self.melm_.predict(values).scores
