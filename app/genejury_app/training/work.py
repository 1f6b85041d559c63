"""What each kind of training does, from stored cohorts to a model."""

import logging
from dataclasses import dataclass, replace
from functools import cache, cached_property

import genejury
from genejury.data.cohort import Cohort
from genejury.errors import InputError
from genejury.exploration import Exploration, explore_cohort
from genejury.model import Model
from genejury.progress import Progress
from genejury.training.checks.findings import Findings
from genejury.training.train import assemble_cohort
from genejury_app.cohorts.contents import Contents, read_stored
from genejury_app.cohorts.service import get_cohort
from genejury_app.db.database import Database
from genejury_app.registry.service import get_served
from genejury_app.runtime.settings import Settings, hgnc_of
from genejury_app.training.overlap import refuse_overlap
from genejury_app.training.pooling import pool
from genejury_app.training.schemas import Training

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Made:
    model: Model
    findings: Findings
    exploration: Exploration | None = None


class Work:
    def __init__(self, training: Training, database: Database, settings: Settings, progress: Progress) -> None:
        self._training, self._plan, self._database, self._progress = training, training.plan, database, progress
        self._hgnc = hgnc_of(settings)
        self._read = cache(self._read_cohort)

    def run(self) -> Made:
        training, plan = self._training, self._plan
        self._progress("Reading", 0)
        if not training.validation_cohort:
            return self._learn()
        outside = self._read(training.validation_cohort)
        learned = [training.cohort, *plan.earlier_cohorts, *plan.earlier_references]
        refuse_overlap(outside, [self._read(each) for each in learned], self._hgnc)
        return self._validate(self._learn(), outside)

    def _learn(self) -> Made:
        contents = self._read(self._training.cohort)
        if self._training.kind == "train":
            return self._train(contents)
        if self._training.kind == "adapt":
            return self._adapt(contents)
        return self._update(contents) if self._plan.incremental else self._retrain(contents)

    def _train(self, contents: Contents) -> Made:
        plan = self._plan
        trained = genejury.run_training(
            contents.reading,
            contents.labels,
            **contents.options(self._hgnc),
            recipe=plan.recipe,
            seed=plan.seed,
            validate=plan.cross_validation,
            shuffled_control=plan.shuffled_control,
            progress=self._progress,
        )
        exploration = self._explore(contents, trained.findings) if plan.exploration else None
        return Made(trained.model, trained.findings, exploration)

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

    def _retrain(self, cases: Contents) -> Made:
        """A case that the parent could not even judge, for its unit or its gaps, is not one to learn from."""
        profiles = self._parent.align(cases.reading, hgnc=self._hgnc)
        for sample, profile in zip(profiles.samples, profiles.values, strict=True):
            self._parent.quality.require_sound(sample, profile, profiles.unit)
        return self._train(self._pool([*self._plan.earlier_cohorts, self._training.cohort]))

    def _update(self, cases: Contents) -> Made:
        self._progress("Updating", 0)
        model = genejury.update(self._parent, cases.reading, cases.labels, hgnc=self._hgnc)
        return Made(model, Findings(notes=[*cases.reading.notes, *model.lineage.notes]))

    def _adapt(self, reference: Contents) -> Made:
        """The training samples let a model be refitted on the genes that the site has."""
        self._progress("Adapting", 0)
        plan = self._plan
        model = genejury.adapt(
            self._parent,
            reference.reading,
            reference.labels,
            cohort=self._assemble(self._pool(plan.earlier_cohorts)) if plan.earlier_complete else None,
            hgnc=self._hgnc,
        )
        return Made(model, Findings(notes=[*reference.reading.notes, *model.lineage.notes]))

    def _validate(self, made: Made, outside: Contents) -> Made:
        self._progress("Validating", 0)
        validation = genejury.validate(made.model, outside.reading, outside.labels, hgnc=self._hgnc)
        validation = validation.model_copy(update={"cautions": [*validation.cautions, *made.findings.cautions]})
        return replace(made, model=made.model.with_validation(validation))

    def _pool(self, cohort_ids: list[str]) -> Contents:
        return pool([self._read(each) for each in cohort_ids], self._hgnc)

    def _assemble(self, contents: Contents) -> Cohort:
        patients = contents.sheet.get("patient")
        return assemble_cohort(contents.reading, contents.labels, patients=patients, hgnc=self._hgnc)

    def _read_cohort(self, cohort_id: str) -> Contents:
        with self._database.read() as connection:
            cohort = get_cohort(connection, cohort_id)
        return read_stored(self._database, cohort, self._hgnc)

    @cached_property
    def _parent(self) -> Model:
        with self._database.read() as connection:
            return get_served(connection, self._training.model, self._training.parent).model
