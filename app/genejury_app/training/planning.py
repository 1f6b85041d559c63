"""From a request to a plan. What can be refused is refused here, before the job waits in the queue."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import JsonValue, ValidationError

from genejury.data.labels import LabelSet
from genejury.errors import InputError, listed
from genejury.model import Model
from genejury.recipes import BUILT_IN, Recipe, load_recipe
from genejury_app.cohorts.schemas import Cohort
from genejury_app.cohorts.service import get_cohort
from genejury_app.registry.service import Served, check_model_name, get_served
from genejury_app.runtime.errors import ConflictError
from genejury_app.training.schemas import Plan, TrainingRequest
from genejury_app.training.tables import trainings
from genejury_app.web.problems import invalid


def plan_training(connection: sa.Connection, request: TrainingRequest) -> Plan:
    """It may load a bundle, so it runs in a `read`. What can change is checked again when the job is queued."""
    check_model_name(connection, request.model)
    _check_options(request)
    cohort = get_cohort(connection, request.cohort)
    parent = None if request.parent is None else get_served(connection, request.model, request.parent)
    earlier, references, complete = _history(connection, parent) if parent else ([], [], True)
    inherited = parent.model.label_set if parent else LabelSet(classes=())
    plan = Plan(
        families={**inherited.families, **request.families},
        background=sorted({*inherited.background, *request.background}),
        sites=request.sites,
        gene_names=request.gene_names or (dict(parent.model.gene_names) if parent and request.from_scratch else {}),
        recipe=_choose_recipe(request, parent.model if parent else None),
        seed=request.seed if request.seed is not None else parent.model.seed if parent else 0,
        incremental=request.incremental,
        cross_validation=request.from_scratch and request.validation and request.validation_cohort is None,
        shuffled_control=request.shuffled_control,
        studies=request.studies,
        exploration=request.exploration and request.from_scratch,
        earlier_cohorts=earlier,
        earlier_references=references,
        earlier_complete=complete,
    )
    if request.kind == "train" and cohort.obstacle:
        raise InputError(f"No model can be trained on the {cohort}. {cohort.obstacle}")
    if request.kind == "train":
        LabelSet.of(
            list(cohort.classes), families=cohort.findings.families | request.families, background=request.background
        )
    if parent and request.kind == "update":
        _check_new(cohort, [get_cohort(connection, each) for each in earlier])
        _check_updatable(parent, plan)
    if request.kind in {"update", "validate"}:
        _check_labelled(cohort)
    if request.kind == "validate":
        _check_new(cohort, [get_cohort(connection, each) for each in earlier + references])
    if request.validation_cohort is not None:
        external = get_cohort(connection, request.validation_cohort)
        _check_labelled(external)
        _check_new(external, [cohort, *(get_cohort(connection, each) for each in earlier + references)])
    return plan


def _check_options(request: TrainingRequest) -> None:
    from_scratch, external = request.from_scratch, request.validation_cohort is not None
    faults = {
        "Only an update, an adaptation or a validation has a `parent`, and each needs one.": (
            (request.kind == "train") != (request.parent is None)
        ),
        "Only an update can be `incremental`.": request.incremental and request.kind != "update",
        "An adaptation or an incremental update keeps its parent's `recipe`, `seed` and `sureness`.": (
            not from_scratch and (request.recipe, request.seed, request.sureness) != (None, None, None)
        ),
        "An adaptation or an incremental update keeps its parent's families, background, sites and gene names.": (
            not from_scratch and bool(request.families or request.background or request.sites or request.gene_names)
        ),
        "An adaptation or an incremental update needs a `validation_cohort` of other, labelled samples. Or set "
        "`validation` to false, and validate the new version later.": (
            not from_scratch and request.kind != "validate" and request.validation and not external
        ),
        "A validation takes its samples from `cohort`, and has no other option than `studies`.": (
            request.kind == "validate" and (external or not request.validation or request.shuffled_control)
        ),
        "A `validation_cohort` is of no use with `validation` false.": external and not request.validation,
        "The analytical `studies` are part of validation, which this training has none of.": (
            request.studies and not request.validation
        ),
        "The `shuffled_control` is part of cross-validation, which this training has none of.": (
            request.shuffled_control and (external or not request.validation)
        ),
    }
    if found := [message for message, faulty in faults.items() if faulty]:
        raise InputError(" ".join(found))


def _choose_recipe(request: TrainingRequest, parent: Model | None) -> Recipe:
    recipe = parent.recipe if parent and request.recipe is None else _parse_recipe(request.recipe)
    return recipe if request.sureness is None else recipe.model_copy(update={"sureness": request.sureness})


def _parse_recipe(given: str | dict[str, JsonValue] | None) -> Recipe:
    """Text is never taken for a path, as `load_recipe` would take it."""
    if isinstance(given, dict):
        try:
            return Recipe.model_validate(given)
        except ValidationError as error:
            raise InputError(f"The recipe is not valid. {invalid(error)}.") from None
    if given is None or given in BUILT_IN:
        return load_recipe(given or "jury")
    if "[" not in given and "=" not in given:
        raise InputError(f"There is no recipe {given[:100]!r}. Give one of {listed(BUILT_IN)}, or a recipe's text.")
    return Recipe.from_toml(given)


def _history(connection: sa.Connection, parent: Served) -> tuple[list[str], list[str], bool]:
    """The parent's labelled cohorts, its references, and whether those are all that it learned from."""
    made_it = connection.execute(
        sa.select(trainings.c.kind, trainings.c.cohort, trainings.c.plan).where(
            trainings.c.id == parent.version.lineage.training
        )
    ).first()
    if not made_it:
        return [], [], False
    plan = Plan.model_validate(made_it.plan)
    if made_it.kind != "validate":
        (plan.earlier_references if made_it.kind == "adapt" else plan.earlier_cohorts).append(made_it.cohort)
    return plan.earlier_cohorts, plan.earlier_references, plan.earlier_complete


def _check_labelled(cohort: Cohort) -> None:
    if cohort.unlabelled:
        raise InputError(f"The {cohort} has samples with no label, so it can serve only to adapt a model.")


def _check_new(cohort: Cohort, learned: Sequence[Cohort]) -> None:
    if any(cohort.digest == each.digest for each in learned):
        raise InputError(f"The model learns from the samples of the {cohort} already. Use other samples.")


def _check_updatable(parent: Served, plan: Plan) -> None:
    from genejury.training.updating import can_update

    if plan.incremental:
        if not can_update(parent.model):
            raise InputError(f"Only EFuNN learns incrementally, and {parent.version} has other methods. Retrain it.")
    elif not plan.earlier_complete:
        raise ConflictError(
            f"{parent.version} stems from an uploaded bundle, so its training samples are not stored here. "
            "Upload the old and the new cases as one cohort, and train on that."
        )
    elif plan.earlier_references:
        raise ConflictError(
            f"{parent.version} is adapted to another site, which retraining would undo. "
            "Update the version that it was adapted from, and adapt the result."
        )
