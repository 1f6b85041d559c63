"""What each kind of training does, from stored cohorts to a model, and what each way of failing means."""

import errno
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property

from joblib import parallel_config

import genejury
from genejury.data.cohort import Cohort
from genejury.errors import InputError
from genejury.exploration import Exploration, explore_cohort
from genejury.model import Model
from genejury.runtime.progress import Progress
from genejury.training.checks.findings import Findings
from genejury.training.train import assemble_cohort
from genejury.validation.external import with_overlap_checked
from genejury_app.cohorts.contents import Contents, read_stored
from genejury_app.cohorts.service import get_cohort
from genejury_app.db.database import Database, DatabaseUnavailableError
from genejury_app.registry.service import get_served
from genejury_app.runtime.settings import Settings, gene_lengths_of, hgnc_of
from genejury_app.training.merging import merge_cohorts
from genejury_app.training.messages import Done, Ending, Failed, Interrupted, Released, Status
from genejury_app.training.overlap import refuse_overlap, trace_cohorts
from genejury_app.training.schemas import Training

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: Model
    findings: Findings
    exploration: Exploration | None = None
    assumptions: Sequence[str] = ()
    """What an adaptation without labels took for granted, which a person must check."""


class Job:
    def __init__(self, training: Training, database: Database, settings: Settings, progress: Progress) -> None:
        self._training, self._plan, self._database, self._progress = training, training.plan, database, progress
        self._settings = settings
        self._hgnc = hgnc_of(settings)
        self._read = cache(self._read_cohort)

    def run(self) -> Trained:
        training = self._training
        self._progress("Reading", 0)
        if not training.external_cohort:
            return self._learn()
        external = self._read(training.external_cohort)
        learned: list[Contents | None] = [self._read(each) for each in training.learned_cohorts]
        if not self._plan.earlier_complete:
            learned += trace_cohorts(self._database, self._parent, self._read_cohort, self._hgnc)
        compared = refuse_overlap(external, list(filter(None, learned)), self._hgnc)
        return self._validate(self._learn(), external, overlap_checked=compared and all(learned))

    def _learn(self) -> Trained:
        if self._training.kind == "validate":
            return Trained(self._parent, Findings())
        contents = self._read(self._training.cohort)
        if self._training.kind == "train":
            return self._train(contents)
        if self._training.kind == "adapt":
            return self._adapt(contents)
        return self._update(contents) if self._plan.incremental else self._retrain(contents)

    def _train(self, contents: Contents) -> Trained:
        plan = self._plan
        run = genejury.run_training(
            contents.reading,
            contents.labels,
            **contents.options(self._hgnc, plan) | {"gene_names": plan.gene_names},
            recipe=plan.recipe,
            seed=plan.seed,
            validate=plan.cross_validation,
            shuffled_control=plan.shuffled_control,
            studies=plan.studies and plan.cross_validation,
            progress=self._progress,
        )
        exploration = self._explore(contents, run.findings) if plan.exploration else None
        return Trained(run.model, run.findings, exploration)

    def _explore(self, contents: Contents, findings: Findings) -> Exploration | None:
        """A sound model is not thrown away because its cohort cannot be drawn."""
        plan = self._plan
        try:
            return explore_cohort(
                self._assemble(contents),
                plan.recipe,
                seed=plan.seed,
                held_out=findings.held_out,
                progress=self._progress,
            )
        except InputError as error:
            findings.notes.append(f"The cohort could not be explored. {error}")
        except (ArithmeticError, LookupError, ValueError, MemoryError):
            logger.exception("exploration failed", extra={"training": self._training.id})
            findings.notes.append("The cohort could not be explored. The worker's log has the cause.")
        return None

    def _retrain(self, cases: Contents) -> Trained:
        """A case that the parent could not even judge, for its unit or its gaps, is not one to learn from."""
        self._parent.quality.require_sound(self._parent.align(cases.reading, hgnc=self._hgnc))
        cohort_ids = [*self._plan.earlier_cohorts, self._training.cohort]
        return self._train(self._merge(cohort_ids))

    def _update(self, cases: Contents) -> Trained:
        self._progress("Updating", 0)
        model = genejury.update(self._parent, cases.reading, cases.labels, hgnc=self._hgnc)
        return Trained(model, Findings(notes=[*cases.reading.notes, *model.lineage.notes]))

    def _adapt(self, reference: Contents) -> Trained:
        """The training samples let a model be refitted on the genes that the site has."""
        self._progress("Adapting", 0)
        plan = self._plan
        model = genejury.adapt(
            self._parent,
            reference.reading,
            reference.labels,
            cohort=self._assemble(self._merge(plan.earlier_cohorts)) if plan.earlier_complete else None,
            hgnc=self._hgnc,
        )
        findings = Findings(notes=[*reference.reading.notes, *model.lineage.notes])
        return Trained(model, findings, assumptions=model.lineage.notes if (reference.labels == "").any() else ())

    def _validate(self, trained: Trained, external: Contents, *, overlap_checked: bool) -> Trained:
        """`overlap_checked` says that it was compared with all that the model learned from, as stored cohorts."""
        self._progress("Validating", 0)
        run = genejury.run_validation(
            trained.model,
            external.reading,
            external.labels,
            studies=self._plan.studies,
            patients=external.sheet.get("patient"),
            hgnc=self._hgnc,
            gene_lengths=gene_lengths_of(self._settings),
        )
        trained.findings.discordant = run.discordant
        validation = with_overlap_checked(run.validation) if overlap_checked else run.validation
        validation = validation.model_copy(update={"cautions": [*validation.cautions, *trained.findings.cautions]})
        return replace(trained, model=trained.model.with_validation(validation))

    def _merge(self, cohort_ids: list[str]) -> Contents:
        return merge_cohorts([self._read(each) for each in cohort_ids], self._hgnc)

    def _assemble(self, contents: Contents) -> Cohort:
        return assemble_cohort(contents.reading, contents.labels, **contents.options(self._hgnc, self._plan))

    def _read_cohort(self, cohort_id: str) -> Contents:
        with self._database.read() as connection:
            cohort = get_cohort(connection, cohort_id)
        return read_stored(self._database, cohort, self._settings)

    @cached_property
    def _parent(self) -> Model:
        with self._database.read() as connection:
            return get_served(connection, self._training.model, self._training.parent).model


def run_job(training: Training, settings: Settings, tell: Callable[[Status], None]) -> Ending:
    """Do one training, and say how it ended. It raises nothing, and `tell` hears of its progress."""
    try:
        with closing(Database(settings.database_url)) as database, _cluster(settings):
            trained = Job(training, database, settings, lambda stage, share: tell(Status(stage, share))).run()
        return Done(
            bundle=trained.model.to_bytes(),
            warnings=[*trained.findings.messages, *trained.assumptions],
            findings=trained.findings.model_dump_json(),
            exploration=trained.exploration.model_dump_json() if trained.exploration else None,
        )
    except InputError as error:
        return Failed(str(error))
    except Exception as error:
        logger.exception("training raised an error", extra={"training": training.id})
        return _ending_of(error)


def _ending_of(error: Exception) -> Ending:
    match error:
        case DatabaseUnavailableError():
            return Released()
        case MemoryError():
            return Failed("The training ran out of memory. Give the worker more, or use a smaller cohort or recipe.")
        case OSError():
            return Interrupted(f"{error.strerror or 'The disk or the Dask cluster is unavailable'}.")
        case _:
            return Failed("The training failed in a way that it should not. The worker's log has the cause.")


@contextmanager
def _cluster(settings: Settings) -> Iterator[None]:
    """The library runs its folds through joblib, and gives the same results wherever they run."""
    if not settings.dask_scheduler:
        yield
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise InputError("GENEJURY_DASK_SCHEDULER is set, but the worker lacks GeneJury's `dask` extra.") from None
    try:
        with Client(settings.dask_scheduler), parallel_config("dask", n_jobs=-1):  # type: ignore[no-untyped-call]
            yield
    except (FutureCancelledError, KilledWorker) as error:
        raise OSError(errno.ECONNABORTED, "Dask lost its scheduler or its workers") from error
