"""Array types. A frozen dataclass built from these and from plain values can be stored in a bundle as it is."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema


def _set_aside(array: NDArray[Any], info: core_schema.SerializationInfo[dict[str, NDArray[Any]]]) -> str:
    name = f"arrays/{len(info.context)}.npy"
    info.context[name] = array
    return name


def _take_back(name: str, info: core_schema.ValidationInfo[dict[str, NDArray[Any]]]) -> NDArray[Any]:
    return info.context[name]


# In JSON an array stands as a file name; the arrays themselves travel in pydantic's context.
_STORED_APART = GetPydanticSchema(
    lambda _source, _handler: core_schema.with_info_after_validator_function(
        _take_back,
        core_schema.str_schema(),
        serialization=core_schema.plain_serializer_function_ser_schema(_set_aside, info_arg=True),
    )
)

Floats = Annotated[NDArray[np.floating[Any]], _STORED_APART]
Ints = Annotated[NDArray[np.integer[Any]], _STORED_APART]
Bools = Annotated[NDArray[np.bool_], _STORED_APART]


def row_blocks(rows: int, columns: int, *, values: int = 2**18, fewest: int = 1) -> Iterator[slice]:
    """Cut a matrix into blocks of about `values`, which stay in the processor's cache and keep temporaries small."""
    step = max(fewest, values // max(columns, 1))
    return (slice(start, start + step) for start in range(0, rows, step))
