"""An EFuNN's nodes, written out as rules."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel, Field

from genejury.data.arrays import Ints
from genejury.errors import InputError
from genejury.methods.efunn import LEVELS, EFuNN, Level, Nodes

MIN_DEGREE = 0.5
MAX_CONDITIONS = 5


class RuleCondition(BaseModel):
    gene: str
    name: str | None = Field(None, description="The gene's display name, if it has one.")
    level: Level = Field(description="The level with the largest degree.")
    degree: float
    degrees: tuple[float, float, float] = Field(description="Of low, medium and high. They sum to 1.")
    peaks: tuple[float, float, float] = Field(
        description="The preprocessed values at which the gene is fully low, fully medium and fully high."
    )


class Rule(BaseModel):
    """One node. With all of their conditions, the rules classify exactly as the network does."""

    number: int = Field(description="From 1.")
    label: str = Field(description="The class that the rule concludes.")
    text: str
    conditions: list[RuleCondition] = Field(description="First those that best tell the class from the others.")
    genes: int = Field(description="How many conditions the rule has in full.")
    radius: float = Field(description="The rule fires only on samples within this distance.")
    support: float = Field(description="How many training samples the rule stands for.")


def extract_rules(
    network: EFuNN,
    genes: Sequence[str],
    classes: Sequence[str],
    *,
    names: Mapping[str, str] | None = None,
    min_degree: float = MIN_DEGREE,
    max_conditions: int | None = MAX_CONDITIONS,
) -> list[Rule]:
    """Write out every node. `genes` names all the columns that the network is given, not only those that it reads.

    A rule shows its first `max_conditions` conditions of at least `min_degree`; 0 and None give the rules in full.
    """
    nodes = network.nodes
    shown = shown_genes(nodes, min_degree=min_degree, max_conditions=max_conditions)
    peaks = network.scaling.centre[:, None] + network.scaling.spread[:, None] * [-1, 0, 1]
    rules = []
    for rule, (centre, places) in enumerate(zip(nodes.centres, shown, strict=True)):
        conditions = [
            RuleCondition(
                gene=(gene := genes[network.genes[place]]),
                name=names.get(gene) if names else None,
                level=LEVELS[centre[:, place].argmax()],
                degree=centre[:, place].max(),
                degrees=centre[:, place].tolist(),
                peaks=peaks[place].tolist(),
            )
            for place in places
        ]
        label = classes[nodes.classes[rule]]
        rules.append(
            Rule(
                number=rule + 1,
                label=label,
                text=_text(conditions, len(network.genes), label),
                conditions=conditions,
                genes=len(network.genes),
                radius=nodes.radii[rule],
                support=round(float(nodes.support[rule]), 2),
            )
        )
    return rules


def shown_genes(
    nodes: Nodes, *, min_degree: float = MIN_DEGREE, max_conditions: int | None = MAX_CONDITIONS
) -> list[Ints]:
    """For each rule, the places among the network's genes of the conditions that it shows, in their order.

    A condition tells the more, the further its degree is above the highest that another class has for that level.
    """
    if not 0 <= min_degree <= 1:
        raise InputError(f"The least degree must be from 0 to 1, not {min_degree}.")
    if max_conditions is not None and max_conditions < 1:
        raise InputError(f"A rule must show at least 1 condition, not {max_conditions}.")
    class_centres = nodes.class_centres()
    shown = []
    for centre, label in zip(nodes.centres, nodes.classes, strict=True):
        rivals = np.delete(class_centres, label, axis=0).max(axis=0, initial=0)
        lead = np.take_along_axis(centre - rivals, centre.argmax(axis=0)[None], axis=0)[0]
        order = np.argsort(-lead, kind="stable")
        shown.append(order[centre.max(axis=0)[order] >= min_degree][:max_conditions])
    return shown


def _text(conditions: Sequence[RuleCondition], genes: int, label: str) -> str:
    clauses = [
        f"{condition.name or condition.gene} is {condition.level} ({condition.degree:.2f})" for condition in conditions
    ]
    if len(conditions) < genes:
        clauses.append("...")
    return f"IF {' AND '.join(clauses)} THEN {label}"
