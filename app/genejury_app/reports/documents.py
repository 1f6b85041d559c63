"""A report as a file: one template, made into self-contained HTML or into PDF."""

import io
import zipfile
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal

from genejury_app.reports.dossier import Dossier
from genejury_app.reports.drawing import draw
from genejury_app.reports.sample import SampleReport
from genejury_app.reports.templating import environment

Format = Literal["pdf", "html"]
Report = SampleReport | Dossier


def write_document(report: Report, file_format: Format) -> bytes:
    """The whole report as one file, with its figures in it."""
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


class _Unseekable(io.BytesIO):
    """Keeps `zipfile` from going back into what has been sent."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def name_files(reports: Iterable[Report], file_format: Format) -> Iterator[tuple[str, Report]]:
    """Each report with a file name of its own, also for a file system that ignores letter case."""
    taken = Counter[str]()
    for report in reports:
        taken[key := report.file_stem.casefold()] += 1
        number = f"-{taken[key]}" if taken[key] > 1 else ""
        yield f"{report.file_stem}{number}.{file_format}", report


def write_archive(reports: Iterable[Report]) -> Iterator[bytes]:
    """A ZIP file of PDFs, piece by piece, so that a download starts at once and takes little memory."""
    output = _Unseekable()
    with zipfile.ZipFile(output, "w") as archive:
        for name, report in name_files(reports, "pdf"):
            archive.writestr(name, write_document(report, "pdf"))
            yield output.drain()
    yield output.drain()
