"""The look that all figures share."""

from functools import cache
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness, without their faint yellow.
BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, GREY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#555555",
)
# Eight markers against seven colours: no pair comes again before the 57th class. The star is kept for a new sample.
_MARKERS = "os^DvPXp"
_LONGEST_NAME = 28
_DOTS_PER_INCH = 150


def class_style(label: int) -> dict[str, Any]:
    return {"color": COLOURS[label % len(COLOURS)], "marker": _MARKERS[label % len(_MARKERS)]}


def shown(name: str, *, keep_end: int = 8) -> str:
    """A user's text for a figure: on one line, short enough to leave room for the data, and never read as mathtext."""
    text = "".join(_legible(character) if character.isprintable() else " " for character in name)
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME - 1 - keep_end]}…{text[len(text) - keep_end :]}"
    return text.replace("$", r"\$")


@cache
def _legible(character: str) -> str:
    """A letter that the font lacks would be an empty box, the same for all, so it is given by its code."""
    font = get_font(findfont(FontProperties()))
    return character if font.get_char_index(ord(character)) else f"[U+{ord(character):04X}]"


def new_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), dpi=_DOTS_PER_INCH, layout="constrained")
    if title:
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=11, fontweight="bold")
    return figure


def tidy(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    return axes


def render(figure: Figure, image_format: str = "png") -> bytes:
    """The figure as a self-contained file: "png", "svg" or "pdf"."""
    buffer = BytesIO()
    if layout := figure.get_layout_engine():  # Left to `savefig`, the layout would cost a whole drawing of its own.
        layout.execute(figure)
        figure.set_layout_engine(None)
    try:
        figure.savefig(buffer, format=image_format)
    finally:
        figure.set_layout_engine(layout)
    return buffer.getvalue()
