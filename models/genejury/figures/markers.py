"""One sample beside the means of the training classes."""

import numpy as np
from matplotlib.figure import Figure

from genejury.exploration.markers import MarkerMap
from genejury.figures.style import GREY, class_style, new_figure, shown, tidy


def markers_figure(marker_map: MarkerMap) -> Figure:
    """The two leading classes are named. The rest, which have neither's markers, lie towards the lower left."""
    figure = new_figure("The sample among the class means", 4.8, 4.2)
    axes, means = tidy(figure.subplots()), np.array(marker_map.means)
    names = [shown(marker_map.classes[label]) for label in marker_map.axes]
    handles = [axes.scatter(means[label, 0], means[label, 1], s=170, **class_style(label)) for label in marker_map.axes]
    axes.set_xlabel(f"{marker_map.markers} markers of {names[0]}", fontsize=9)
    axes.set_ylabel(f"{marker_map.markers} markers of {names[1]}", fontsize=9)
    handles.append(axes.scatter(*marker_map.sample, s=340, marker="*", color="black", edgecolors="white", zorder=3))
    names.append("This sample")
    if others := [label for label in range(len(means)) if label not in marker_map.axes]:
        handles.append(axes.scatter(means[others, 0], means[others, 1], s=45, facecolors="none", edgecolors=GREY))
        names.append(shown(marker_map.classes[others[0]]) if len(others) == 1 else f"{len(others)} other classes")
    drawn = np.vstack([means, marker_map.sample])
    limits = (min(drawn.min(), 0) - 0.15, drawn.max() + 0.15)
    axes.plot(limits, limits, color=GREY, linestyle=":", linewidth=0.8)
    axes.set(xlim=limits, ylim=limits)
    figure.legend(handles, names, loc="outside lower center", ncols=2, frameon=False, fontsize=8, markerscale=0.65)
    return figure
