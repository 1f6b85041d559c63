"""A document's XHTML as an archival PDF. `document.typ` reads it as data, so no text in it is ever run."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

import matplotlib
import typst
from matplotlib.ft2font import FT2Font

from genejury_app.reports.templating import spell_out


def typeset(markup: str, figures: Mapping[str, bytes]) -> bytes:
    """Each image's `src` is a key of `figures`, which holds SVG."""
    # An empty box in place of a letter could make two samples' IDs look alike.
    lacking = {ord(letter): spell_out(letter) for letter in set(markup) if not (letter.isascii() or _drawable(letter))}
    inputs = {"document": markup.translate(lacking)} | {name: svg.decode() for name, svg in figures.items()}
    source = (files(__package__) / "document.typ").read_bytes()
    return typst.compile(source, font_paths=_fonts(), sys_inputs=inputs, pdf_standards=["a-2b"])


@cache
def _fonts() -> typst.Fonts:
    """DejaVu, which matplotlib brings, and the machine's own fonts for the scripts that it lacks."""
    shipped = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return typst.Fonts(include_embedded_fonts=False, font_paths=[shipped])


@cache
def _drawable(letter: str) -> bool:
    fonts = sorted(_fonts().fonts(), key=lambda font: font.family != "DejaVu Sans")
    paths = dict.fromkeys(font.path for font in fonts if font.path and "Last Resort" not in font.family)
    return any(FT2Font(path).get_char_index(ord(letter)) for path in paths)
