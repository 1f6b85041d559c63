import re
import threading
from dataclasses import dataclass

import sqlalchemy as sa
from cachetools import LRUCache, cached

import genejury
from genejury.errors import BundleError, InputError, listed
from genejury.model import Model
from genejury_app.audit import service as audit
from genejury_app.db.columns import now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.registry.schemas import (
    MODEL_NAME,
    Concern,
    Lineage,
    ModelDetail,
    ModelSummary,
    Retirement,
    Version,
    VersionDetail,
)
from genejury_app.registry.tables import versions
from genejury_app.runtime.errors import ConflictError, NotFoundError

_MODELS_IN_MEMORY = 32
_VERSIONS = sa.select(*(versions.c[field] for field in Version.model_fields))
_MODELS = sa.select(
    versions.c.name,
    sa.func.max(sa.case((versions.c.state == "active", versions.c.version))).label("active_version"),
    sa.func.max(versions.c.version).label("latest_version"),
).group_by(versions.c.name)


@dataclass(frozen=True)
class Served:
    """A version with its model in memory."""

    version: Version
    model: Model


def check_model_name(connection: sa.Connection, name: str) -> None:
    """Raise if the name is malformed, or differs from an existing model's in letter case alone."""
    if not re.fullmatch(MODEL_NAME, name):
        raise InputError(f"{name!r} cannot name a model. Use a letter or a digit, then up to 63 of those and . _ -")
    if (existing := spelling_in_use(connection, name)) != name:
        raise ConflictError(
            f"There is a model named {existing!r}. Spell it that way to add a version to it, or choose another name."
        )


def spelling_in_use(connection: sa.Connection, name: str) -> str:
    """The name itself, unless it is new and an existing model's differs from it in letter case alone."""
    alike = connection.scalars(sa.select(versions.c.name).where(sa.func.lower(versions.c.name) == name.lower())).all()
    return alike[0] if alike and name not in alike else name


def add_version(
    connection: sa.Connection,
    name: str,
    model: Model,
    *,
    lineage: Lineage | None = None,
    by: str,
    reason: str | None = None,
) -> Version:
    """Register the model's next version, as a candidate. Only its state ever changes afterwards."""
    check_model_name(connection, name)
    latest = connection.scalar(sa.select(sa.func.max(versions.c.version)).where(versions.c.name == name)) or 0
    version = Version(
        name=name,
        version=latest + 1,
        state="candidate",
        digest=model.digest,
        classes=list(model.classes),
        families=list(model.label_set.family_names),
        gene_order=model.gene_order,
        unit=model.unit,
        validated=model.validation is not None,
        lineage=lineage or Lineage(),
        created_by=by,
        created_at=now(),
        approved_by=None,
        approved_at=None,
        activated_at=None,
    )
    connection.execute(versions.insert(), {**version.model_dump(), "bundle": model.to_bytes()})
    details = version.model_dump(include={"digest", "lineage"})
    audit.record(connection, "version.added", version.subject, by=by, reason=reason, **details)
    return version


def list_models(connection: sa.Connection, paging: Paging) -> Page[ModelSummary]:
    return fetch_page(
        connection, _MODELS, paging, key=versions.c.name, item=ModelSummary.model_validate, descending=False
    )


def get_model(connection: sa.Connection, name: str) -> ModelDetail:
    summary = connection.execute(_MODELS.where(versions.c.name == name)).first()
    if not summary:
        raise NotFoundError(f"There is no model named {name!r}.")
    return ModelDetail(**summary._asdict(), versions=find_versions(connection, versions.c.name == name))


def find_versions(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Version]:
    """Those that meet the conditions, by name and then the newest first."""
    query = _VERSIONS.where(*conditions).order_by(versions.c.name, versions.c.version.desc())
    return [Version.model_validate(row) for row in connection.execute(query).mappings()]


def get_version(connection: sa.Connection, name: str, number: int | None = None) -> Version:
    """That version of the model or, with no number, the active one."""
    wanted = versions.c.state == "active" if number is None else versions.c.version == number
    if found := find_versions(connection, versions.c.name == name, wanted):
        return found[0]
    latest = get_model(connection, name).latest_version
    if number is not None:
        raise NotFoundError(f"{name} has no version {number}. Its latest is {latest}.")
    raise ConflictError(
        f"{name} has no active version. For research use, name a version: the latest is {latest}. For clinical use, an "
        "account with the role approve, other than the one that added the version, must approve and activate it."
    )


def get_bundle(connection: sa.Connection, version: Version) -> bytes:
    query = sa.select(versions.c.bundle).where(versions.c.name == version.name, versions.c.version == version.version)
    bundle: bytes = connection.execute(query).scalar_one()
    return bundle


def get_served(connection: sa.Connection, name: str, number: int | None = None) -> Served:
    """Like `get_version`, with the model loaded."""
    version = get_version(connection, name, number)
    return Served(version, _load(connection, version))


def describe(connection: sa.Connection, served: Served) -> VersionDetail:
    """All that the API shows of one version."""
    version, model = served.version, served.model
    return VersionDetail(
        **dict(version),
        revision=get_model(connection, version.name).revision,
        concerns=find_concerns(connection, served),
        retirement=find_retirement(connection, version),
        recipe=model.recipe,
        seed=model.seed,
        provenance=model.lineage,
        validation=model.validation,
        earlier_validations=list(model.earlier_validations),
        genes=list(model.genes),
    )


def find_concerns(connection: sa.Connection, served: Served) -> list[Concern]:
    """What suggests that the version was trained on the wrong labels, or added to the wrong model."""
    version, concerns = served.version, []
    if validation := next((each for each in served.model.validations if not each.better_than_chance), None):
        message = f"In validation it was no better than chance: right for {validation.forced_accuracy} of samples."
        concerns.append(Concern(code="no_better_than_chance", message=message))
    others = find_versions(connection, versions.c.name == version.name, versions.c.version != version.version)
    in_use = [each for each in others if each.state == "active"] or [
        each for each in others if each.state == "approved"
    ]
    if in_use and all(set(version.classes).isdisjoint(each.classes) for each in in_use):
        other = in_use[0]
        message = (
            f"None of its classes ({listed(version.classes)}) is one of the {other.state} version {other.version}'s "
            f"({listed(other.classes)})."
        )
        concerns.append(Concern(code="different_classes", message=message))
    return concerns


def find_retirement(connection: sa.Connection, version: Version) -> Retirement | None:
    """Who retired the version, when and why. None unless it is retired now."""
    if version.state == "retired" and (entry := audit.find_last_entry(connection, "version.retired", version.subject)):
        return Retirement(by=entry.account, at=entry.at, reason=entry.reason)
    return None


@cached(LRUCache(_MODELS_IN_MEMORY), key=lambda _, version: version.digest, condition=threading.Condition())
def _load(connection: sa.Connection, version: Version) -> Model:
    try:
        model = genejury.load(get_bundle(connection, version))
    except BundleError as error:  # Not the fault of the request that happened to need it.
        raise ConflictError(f"{version} cannot be used. {error}") from error
    if model.digest != version.digest:
        raise ConflictError(f"The stored bundle of {version} is not the one that was registered. Restore a backup.")
    return model
