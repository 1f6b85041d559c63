"""Reports on what the database holds."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from genejury_app.cases.case import open_case
from genejury_app.cases.catalogue import find_test
from genejury_app.cases.standing import visible_part
from genejury_app.cohorts.service import get_cohort
from genejury_app.predictions.service import find_input
from genejury_app.registry.service import find_retirement, get_served
from genejury_app.reports.dossier import Dossier
from genejury_app.reports.sample import SampleReport
from genejury_app.reports.standing import standing_of
from genejury_app.training.service import find_exploration, find_findings, get_training

if TYPE_CHECKING:
    from genejury.exploration.projection import Projection


def load_sample_report(connection: sa.Connection, prediction_id: str, *, owner: str | None = None) -> SampleReport:
    """With an `owner`, the result must be that account's, and the report names no other account's order."""
    case = visible_part(connection, open_case(connection, prediction_id), owner)
    stored, release = case.prediction, case.own_release
    served = get_served(connection, stored.model.name, stored.model.version)
    test = find_test(connection, case.test_code)
    # A result that was released keeps the patient that it was released for, or the lack of one.
    order = release.order if release else case.order if case.result.status == "preliminary" else None
    return SampleReport(
        result=stored,
        profile=find_input(connection, prediction_id),
        model=served.model,
        model_name=str(served.version),
        standing=standing_of(case.result, release),
        order=order,
        test_name=release.test_name if release else test.name if test and order else None,
        stored=stored,
        version=served.version,
    )


def load_dossier(
    connection: sa.Connection, name: str, number: int, *, reads_cohorts: bool, with_samples: bool = True
) -> Dossier:
    """Only who may read cohorts sees their names and, `with_samples`, the parts that name training samples."""
    served = get_served(connection, name, number)
    made_by = served.version.lineage.training
    training = get_training(connection, made_by) if made_by and reads_cohorts else None
    validated_on = training and training.external_cohort
    return Dossier(
        model=served.model,
        model_name=str(served.version),
        file_stem=f"{name}-{number}-dossier",
        version=served.version,
        retirement=find_retirement(connection, served.version),
        training=training,
        cohorts=[get_cohort(connection, each) for each in training.learned_cohorts] if training else [],
        validation_cohort=get_cohort(connection, validated_on) if validated_on else None,
        findings=find_findings(connection, name, number) if with_samples and reads_cohorts else None,
        exploration=find_exploration(connection, name, number) if with_samples and reads_cohorts else None,
    )


def find_projection(connection: sa.Connection, report: SampleReport) -> "Projection | None":
    """The training samples' principal components, where the service has them."""
    if not (report.version and report.profile) or report.result.outcome == "qc_failed":
        return None
    exploration = find_exploration(connection, report.version.name, report.version.version)
    return exploration.projection.model_copy(update={"misclassified": []}) if exploration else None
