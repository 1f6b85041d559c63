"""Expression profiles in memory: as they were read, and as a model takes them."""

from dataclasses import dataclass

from genejury.data.arrays import Bools, Floats
from genejury.data.units import Unit


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file or a request held, with every decision taken in reading it."""

    samples: tuple[str, ...]
    genes: tuple[str, ...]
    values: Floats
    """Samples x genes. NaN is a missing value."""
    unit: Unit | None = None
    """Set only where the caller or the file's format states it. Otherwise it is inferred from the values."""
    present: Bools | None = None
    """Samples x genes: False where the array's software called the gene absent."""
    notes: tuple[str, ...] = ()
    format: str = "table"


@dataclass(frozen=True, kw_only=True)
class Profiles:
    """Samples lined up with a model's genes: all that their results depend on, besides the model."""

    samples: tuple[str, ...]
    values: Floats
    """Samples x the model's genes, float32. NaN is a gene that is absent or has no value."""
    unit: Unit | None = None
    notes: tuple[str, ...] = ()
