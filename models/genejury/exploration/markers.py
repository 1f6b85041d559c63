"""Where a sample lies among the training classes, from a bundle alone."""

from pydantic import BaseModel, Field

from genejury.data.arrays import Floats
from genejury.data.profiles import Profiles
from genejury.errors import InputError
from genejury.exploration.projection import Point
from genejury.model import Model


class MarkerMap(BaseModel):
    """Each axis is one class's marker genes: 1 at that class's mean, and near 0 at the next highest class's."""

    classes: tuple[str, ...]
    axes: tuple[int, int] = Field(description="The sample's two most probable classes, as indices in `classes`.")
    markers: int = Field(description="How many genes each axis sums up.")
    means: list[Point] = Field(description="Of each class's training samples.")
    sample: Point


def map_markers(model: Model, profile: Profiles) -> MarkerMap:
    """Place the one sample in `profile`, by the same markers that its novelty is measured on."""
    values, faults, _ = model.quality.examine(profile.values[0], profile.unit)
    if faults:
        raise InputError("A sample that fails quality control has no place among the classes.")
    normalised = model.normaliser.apply([values])
    first, second = (-model.classifier.score(normalised).probabilities[0]).argsort(kind="stable")[:2].tolist()
    profiles = model.classifier.ensemble.profiles
    centroids = profiles.statistics.centroids

    def place(levels: Floats) -> Point:
        across, up = (
            1 + float((levels - centroids[label])[profiles.markers[label]] @ profiles.marker_weights[label])
            for label in (first, second)
        )
        return across, up

    return MarkerMap(
        classes=model.classes,
        axes=(first, second),
        markers=profiles.markers.shape[1],
        means=[place(centroid) for centroid in centroids],
        sample=place(model.classifier.ensemble.complete(normalised)[0][0]),
    )
