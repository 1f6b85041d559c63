"""Bundle format 2: every key of the manifest, with its type.

A key, once released, keeps its name and meaning. If an attribute is renamed, say so here with `Attribute`. To add an
optional part, give its field a default that keeps the earlier behaviour, and add its key here. Each method declares
the keys of its members in its own file. The recipe, lineage and validation are stored as the API shows them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, TypeAdapter, ValidationInfo

from genejury.bundle.fingerprints import Fingerprints, Step
from genejury.bundle.lineage import Lineage
from genejury.bundle.validation import Validation
from genejury.data.labels import LabelSet
from genejury.data.records import ARRAY, Arrays, many, record
from genejury.data.units import Unit
from genejury.ensemble.background import Background
from genejury.ensemble.calibration import Pooling
from genejury.ensemble.classifier import Classifier
from genejury.ensemble.differential import DifferentialLimits
from genejury.ensemble.members import Ensemble
from genejury.ensemble.mixtures import MixtureDetector
from genejury.ensemble.novelty import ClassProfiles, NoveltyDetector
from genejury.ensemble.platforms import PlatformCheck
from genejury.ensemble.proliferation import Proliferation
from genejury.ensemble.specimen import SpecimenLimits, SpecimenModel
from genejury.methods.base import Member
from genejury.methods.ridge import RidgeSettings
from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.linear import LinearScale
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.scale import Bounds, Scale
from genejury.preprocessing.selection import ClassStatistics
from genejury.preprocessing.site_correction import SiteCorrection
from genejury.recipes import METHODS, Recipe
from genejury.results import Outcome

FORMAT_VERSION = 2


@cache
def _member_schema(name: str) -> TypeAdapter[Member]:
    return TypeAdapter(METHODS[name.partition(":")[0]].member_schema())


def _read_members(stored: Mapping[str, Any], info: ValidationInfo[Arrays]) -> dict[str, Member]:
    """A member of an unknown method is passed over here. The recipe names that method too, and is refused for it."""
    return {
        name: _member_schema(name).validate_python(member, context=info.context, extra="forbid")
        for name, member in dict(stored).items()
        if name.partition(":")[0] in METHODS
    }


def _write_members(members: Mapping[str, Member], info: SerializationInfo[Arrays]) -> dict[str, Any]:
    return {
        name: _member_schema(name).dump_python(member, mode="json", context=info.context)
        for name, member in members.items()
    }


_LABEL_SET = record(LabelSet, classes=many(str), families=dict[str, str], background=many(str))
_SCALE = record(
    Scale,
    unit=Unit,
    stated=bool,
    lowest=float,
    highest=float,
    bounds=record(
        Bounds,
        least_detected=float,
        double_log_peak=float | None,
        log_peak=float | None,
        signed_log_peak=float | None,
        largest_log=float,
    ),
    screens_rival=bool,
    least_reads=float | None,
)
_LINEAR_SCALE = record(LinearScale, quantiles=ARRAY | None, label_quantiles=ARRAY | None, logged=bool, ratios=bool)
_NORMALISER = record(
    Normaliser,
    columns=ARRAY,
    references=ARRAY,
    method=Literal["ranks", "total", "centred", "reference", "none"],
    logged=bool,
    takes_log=bool,
    limits=tuple[float | None, float | None],
    linear=_LINEAR_SCALE | None,
)
_CLASS_PROFILES = record(
    ClassProfiles,
    statistics=record(ClassStatistics, sizes=ARRAY, centroids=ARRAY, variances=ARRAY),
    axes=ARRAY,
    axis_variances=ARRAY | None,
    markers=ARRAY,
    marker_weights=ARRAY,
    worst_genes=int,
)
_SPECIMEN_MODEL = record(
    SpecimenModel,
    linear=_LINEAR_SCALE,
    background=record(Background, centroids=ARRAY, genes=ARRAY, regression=RidgeSettings.member_schema()) | None,
    mixtures=record(
        MixtureDetector,
        markers=ARRAY,
        marker_means=ARRAY,
        marker_spreads=ARRAY,
        share_genes=ARRAY,
        share_scales=ARRAY,
        shares=RidgeSettings.member_schema(),
    )
    | None,
    proliferation=record(Proliferation, genes=ARRAY, spreads=ARRAY) | None,
)
_ENSEMBLE = record(
    Ensemble,
    ranked=bool,
    imputer=record(Imputer, means=ARRAY, mean_squares=ARRAY),
    fills_from_nearest=bool,
    site_correction=record(SiteCorrection, slopes=ARRAY, offsets=ARRAY) | None,
    selected=ARRAY,
    members=Annotated[Any, PlainValidator(_read_members), PlainSerializer(_write_members)],
    profiles=_CLASS_PROFILES,
    specimen=_SPECIMEN_MODEL | None,
    tissue_genes=ARRAY | None,
)
_NOVELTY = record(NoveltyDetector, medians=ARRAY, spreads=ARRAY, atypical=float)
_CLASSIFIER = record(
    Classifier,
    ensemble=_ENSEMBLE,
    pooling=record(Pooling, weights=dict[str, float], spreads=dict[str, float], inverse_temperature=float),
    novelty=_NOVELTY,
    new_site_novelty=_NOVELTY | None,
    differential=record(DifferentialLimits, called=float, not_called=float),
    signal=float,
    signal_needed=float,
    missing_limit=float,
    platform_check=record(
        PlatformCheck,
        least_shift=float,
        least_probability=float,
        least_correlation=float,
        least_marker_level=float,
        least_marker_lead=float,
    )
    | None,
    specimen_limits=record(
        SpecimenLimits,
        markers=float,
        proliferation_shortfall=float,
        swap_advantage=float,
        tumour_share=float,
        tumour_share_error=float | None,
    ),
)
_FINGERPRINTS = record(Fingerprints, step=Step, genes=many(str), hashes=ARRAY, signs=ARRAY | None, scaling=ARRAY | None)
_MODEL = {
    "label_set": _LABEL_SET,
    "genes": many(str),
    "gene_names": dict[str, str],
    "recipe": Recipe,
    "seed": int,
    "lineage": Lineage,
    "validation": Validation | None,
    "earlier_validations": many(Validation),
    "fingerprints": many(_FINGERPRINTS),
    "scale": _SCALE,
    "normaliser": _NORMALISER,
    "classifier": _CLASSIFIER,
    "probes": ARRAY,
}


class ProbeResult(BaseModel):
    """What a synthetic profile must give. Format 1 stored no outcome."""

    probabilities: dict[str, float]
    novelty: float
    outcome: Outcome | None = None


@dataclass(frozen=True, kw_only=True)
class Manifest:
    model: Any
    probe_results: tuple[ProbeResult, ...]


@cache
def manifest_schema(model_class: type) -> TypeAdapter[Manifest]:
    """The whole manifest, but for its version and digest. `Model` is passed in, as its module imports this one."""
    return TypeAdapter(record(Manifest, model=record(model_class, **_MODEL), probe_results=many(ProbeResult)))
