"""A document's XHTML as an archival PDF. `document.typ` reads it as data, so no text in it is ever run."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

import matplotlib as mpl
import typst
from matplotlib.ft2font import FT2Font

from genejury_app.reports.templating import spell_out

_FAMILY = "DejaVu Sans"


def typeset(markup: str, figures: Mapping[str, bytes]) -> bytes:
    """Each image's `src` is a key of `figures`, which holds SVG."""
    # A letter that no font has is given by its code: an empty box could make two samples' IDs look alike.
    codes = {ord(letter): spell_out(letter) for letter in set(markup) if not _is_drawable(letter)}
    inputs = {name: svg.decode() for name, svg in figures.items()}
    inputs |= {"document": markup.translate(codes), "fonts": json.dumps(_families())}
    source = (files(__package__) / "document.typ").read_bytes()
    return typst.compile(source, font_paths=_fonts(), sys_inputs=inputs, pdf_standards=["a-2b"])


def _is_drawable(letter: str) -> bool:
    return letter.isascii() or any(letter in _letters(family) for family in _families())


@cache
def _fonts() -> typst.Fonts:
    """DejaVu, which matplotlib brings, and the machine's own fonts for the scripts that it lacks."""
    return typst.Fonts(include_embedded_fonts=False, font_paths=[Path(mpl.get_data_path(), "fonts", "ttf")])


@cache
def _families() -> list[str]:
    """In the order that they are tried. The Last Resort font has a box for every letter."""
    others = {font.family for font in _fonts().fonts() if "LastResort" not in font.family.replace(" ", "")}
    return [_FAMILY, *sorted(others - {_FAMILY})]


@cache
def _letters(family: str) -> frozenset[str]:
    """Those that the family has in both its regular and its bold face."""
    used = {(family, "normal", 400), (family, "normal", 700)}
    paths = {font.path for font in _fonts().fonts() if (font.family, font.style, font.weight) in used}
    charmaps = [set(FT2Font(path).get_charmap()) for path in paths if path]
    return frozenset(map(chr, set.intersection(*charmaps))) if charmaps else frozenset()
