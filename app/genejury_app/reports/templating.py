"""The Jinja environment of the documents, which the console's extends."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from genejury import __version__
from genejury_app.reports import wording

# Control characters, which XML forbids, and those that would reverse the text that follows a name.
_UNSAFE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def spell_out(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def _visible(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNSAFE.sub(lambda found: spell_out(found[0]), value)
    return value


environment = Environment(
    loader=PackageLoader("genejury_app.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.filters |= {
    "percent": wording.percent,
    "exact_percent": wording.exact_percent,
    "probability": wording.probability,
    "brief": wording.brief,
    "measure": wording.measure,
    "headline": wording.headline,
    "advice": wording.advice,
    "moment": wording.moment,
    "stated_moment": wording.stated_moment,
    "counted": wording.count,
}
environment.globals |= {"OUTCOMES": wording.OUTCOMES, "METHODS": wording.METHODS, "RELEASE": __version__}
