"""The look that all figures share."""

from collections.abc import Sequence
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import PercentFormatter

from genejury.bundle.validation import Rate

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


def plot_rates(
    axes: Axes, places: Sequence[float], rates: Sequence[Rate], style: str, colour: str, *, label: str | None = None
) -> None:
    """Draw each rate with its 95% interval, on an axis of percentages. `style` is a format such as "o-"."""
    low, value, high = np.array([(rate.low, rate.value, rate.high) for rate in rates], float).reshape(-1, 3).T
    axes.vlines(places, low, high, color=colour, alpha=0.4, linewidth=1)
    axes.plot(places, value, style, color=colour, markersize=4, clip_on=False, label=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(visible=True, axis="y", linewidth=0.4)


def legend_below(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False, fontsize=8)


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
