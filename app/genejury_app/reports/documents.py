"""A report as a file: one template, made into self-contained HTML or into PDF."""

from base64 import b64encode
from datetime import UTC, datetime
from typing import Literal

from genejury_app.reports.dossier import Dossier
from genejury_app.reports.drawing import draw
from genejury_app.reports.sample import SampleReport
from genejury_app.reports.templating import environment

Format = Literal["pdf", "html"]
Report = SampleReport | Dossier


def write_document(report: Report, file_format: Format) -> bytes:
    gallery, drawn = report.figures(), {}

    def source(name: str) -> str:
        drawn[name] = draw(gallery, name)
        return name if file_format == "pdf" else f"data:image/svg+xml;base64,{b64encode(drawn[name]).decode()}"

    template = environment.get_template(report.template)
    markup = template.render(report=report, source=source, written_at=datetime.now(UTC))
    if file_format == "html":
        return f"<!DOCTYPE html>\n{markup}".encode()
    from genejury_app.reports.pdf import typeset

    return typeset(markup, drawn)
