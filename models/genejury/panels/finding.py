"""`find_panels`, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import overload

import numpy as np

from genejury.data.annotations import Annotation
from genejury.data.cohort import Cohort
from genejury.data.folds import inner_folds
from genejury.data.genes import Hgnc
from genejury.data.units import Unit
from genejury.errors import InputError
from genejury.io import Expression
from genejury.methods.melm import MELMSettings
from genejury.model import Model
from genejury.panels.nested import run_outer_fold, summarise
from genejury.panels.report import Panel, PanelReport, PanelScatter
from genejury.panels.search import Found, PanelSearch
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.parallel import one_blas_thread, run_fits
from genejury.runtime.progress import Progress, of_stage
from genejury.training.train import Families, assemble_cohort

# The beam is wide enough for every triple of up to 63 genes, and keeps larger searches within reach.
_DEFAULT_RECIPE = Recipe(melm=MELMSettings(beam=2000, shortlist=20, ridge=(0.1, 1.0)))
KEEP = 10
_REFERENCES = 3
_TISSUE_GENES = 16
_OUTER_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Panels(Sequence[Panel]):
    """The best panels, as a sequence with the best first. `report` has all that the search found."""

    report: PanelReport
    _cohort: Cohort = field(repr=False)
    _search: PanelSearch = field(repr=False)
    _found: Found = field(repr=False)

    def __len__(self) -> int:
        return len(self.report.panels)

    @overload
    def __getitem__(self, index: int) -> Panel: ...
    @overload
    def __getitem__(self, index: slice) -> list[Panel]: ...
    def __getitem__(self, index: int | slice) -> Panel | list[Panel]:
        return self.report.panels[index]

    def scatter(self, panel: Panel | None = None) -> PanelScatter:
        """Every sample's levels of a panel's genes; by default, of the recommended panel's."""
        cohort = self._found.candidates.with_genes((panel or self.report.recommended).genes)
        return PanelScatter(
            genes=cohort.genes,
            classes=cohort.classes,
            samples=cohort.samples,
            labels=cohort.labels.tolist(),
            levels=cohort.values.T.astype(float).round(3).tolist(),
        )

    def train(self, panel: Panel | None = None, *, validate: bool = True, progress: Progress | None = None) -> Model:
        """A model that needs only a panel (by default, the recommended one), and the reference and tissue genes."""
        from genejury.panels.assay import assay_recipe, train_assay  # A search alone needs no slow imports.

        recipe = assay_recipe((panel or self.report.recommended).genes, self._found)
        return train_assay(self._search, self._cohort, recipe, validate=validate, progress=progress)


def find_panels(
    expression: Expression,
    labels: Annotation,
    *,
    top: int | None = None,
    size: int | None = None,
    patients: "Annotation | None" = None,
    families: "Families | None" = None,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
    keep: int = KEEP,
    references: int | Sequence[str] | None = None,
    tissue_genes: int = _TISSUE_GENES,
    nested: bool = True,
    svm: bool = False,
    exhaustive: bool = False,
    recipe: str | Path | Recipe | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Panels:
    """Find the smallest sets of genes that tell the classes apart.

    Parameters
    ----------
    expression : DataFrame of shape (samples, genes), or Reading
    labels : Series or list
        Each sample's class.
    top, size : int, optional
        Search the panels of 1 to `size` (3) of the `top` (20) genes.
    patients, families, unit, hgnc : optional
        As for `train`.
    keep : int
        How many panels of each size to return.
    references : int or list of str, optional
        The genes that normalise each sample, or how many to choose (3).
    tissue_genes : int
        How many more genes a panel's model reads, to notice a sample of another tissue.
    nested : bool
        Repeat the search in ten outer folds, for honest accuracies and each gene's recurrence.
    svm : bool
        Also try a tuned support vector machine on each panel.
    exhaustive : bool
        Validate every panel with the full MELM, not only those that pass a quick screen.
    recipe : str, Path or Recipe, optional
        Take the MELM's settings, the filters and the imputation from this recipe, such as "melm".
    seed : int
    progress : callable, optional
        Called with a stage and the share of it done.

    Returns
    -------
    Panels
        A sequence with the best panel first. Its `report` has every figure, and its `train` makes a model.

    Examples
    --------
    >>> panels = genejury.find_panels(expression, labels, top=6, size=2, nested=False)
    >>> len(panels[0].genes)
    2
    """
    search = plan_search(
        top=top,
        size=size,
        keep=keep,
        references=references,
        tissue_genes=tissue_genes,
        exhaustive=exhaustive,
        recipe=recipe,
        seed=seed,
    )
    cohort = assemble_cohort(expression, labels, patients=patients, families=families, unit=unit, hgnc=hgnc)
    return search_cohort(cohort, search, keep=keep, nested=nested, svm=svm, progress=progress)


def plan_search(
    *,
    top: int | None = None,
    size: int | None = None,
    keep: int = KEEP,
    references: int | Sequence[str] | None = None,
    tissue_genes: int = _TISSUE_GENES,
    exhaustive: bool = False,
    recipe: str | Path | Recipe | None = None,
    seed: int = 0,
) -> PanelSearch:
    """Check the options of `find_panels`, and settle those that were left out."""
    chosen = load_recipe(recipe or _DEFAULT_RECIPE)
    if chosen.melm is None:
        raise InputError(f"The recipe {chosen.name!r} has no [melm] table, which a panel search needs.")
    if references is None:
        references = chosen.preprocessing.reference_genes or _REFERENCES
    bounded = [("top", top, 1), ("size", size, 1), ("keep", keep, 1), ("references", references, 0)]
    for name, value, least in [*bounded, ("tissue_genes", tissue_genes, 0), ("seed", seed, 0)]:
        if isinstance(value, int) and value < least:
            raise InputError(f"`{name}` must be at least {least}, not {value}.")
    melm = chosen.melm
    everything = exhaustive or melm.shortlist == "all"
    settings = {
        "top": top or melm.top,
        "size": size or melm.size,
        "beam": "all" if exhaustive else melm.beam,
        "shortlist": "all" if everything else max(int(melm.shortlist), keep),
        "good_enough": None,
    }
    names = [references] if isinstance(references, str) else references
    return PanelSearch(
        steps=chosen.preprocessing,
        settings=melm.model_copy(update=settings),
        references=names if isinstance(names, int) else tuple(dict.fromkeys(names)),
        tissue_genes=tissue_genes,
        seed=seed,
    )


def search_cohort(
    cohort: Cohort,
    search: PanelSearch,
    *,
    keep: int,
    nested: bool,
    svm: bool,
    progress: Progress | None,
    folds: int = _OUTER_FOLDS,
) -> Panels:
    """Run a planned search on the whole cohort and, if `nested`, again in each of the outer `folds`."""
    report = of_stage(progress, "Searching for panels")
    report(0)
    with one_blas_thread():
        found = search.run(cohort, np.arange(len(cohort.samples)))
        rng = np.random.default_rng(search.seed)
        splits = inner_folds(cohort.labels, cohort.patients, folds, rng) if nested else []
        jobs = [partial(run_outer_fold, search, cohort, fold, svm=svm) for fold in splits]
        outer = run_fits(jobs, cohort_bytes=cohort.values.nbytes, progress=report) if jobs else []
        return Panels(summarise(found, outer, keep=keep, svm=svm), cohort, search, found)
