"""JSON bodies that are nearly all numbers.

simdjson parses a body without making Python objects, and pydantic then validates its lazy objects and arrays. So an
array of numbers goes straight into NumPy, three times as fast as by way of Python's floats.
"""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from types import NoneType
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import simdjson
from pydantic import (
    BaseModel,
    Field,
    Tag,
    ValidateAs,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from genejury.data.arrays import Floats
from genejury.data.genes.caching import RecentLists
from genejury.errors import InputError, listed
from genejury_app.web.bodies import load_json
from genejury_app.web.problems import invalid

Mapping.register(simdjson.Object)  # Or pydantic would take an object for a list of its keys.


class JsonObject(BaseModel):
    """The schema of such a body, or of an object in it."""

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            content: object = simdjson.Parser().parse(body.removeprefix(BOM_UTF8))
        except (ValueError, RuntimeError):
            content = load_json(body, allow_nan=True)  # Unlike simdjson, it says where the fault is.
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults: list[Any] = error.errors(include_url=False)
            raise invalid(ValidationError.from_exception_data(error.title, faults, input_type="json")) from None

    @model_validator(mode="before")
    @classmethod
    def _open(cls, sent: object) -> object:
        """Take the members as they are. `items` would make Python objects of all that they hold."""
        if not isinstance(sent, simdjson.Object):
            return sent
        _refuse_repeats(keys := list(sent))
        return {key: sent[key] if key in cls.__pydantic_fields__ else None for key in keys}


def _refuse_repeats(keys: Collection[str], cure: str = "") -> None:
    """Parsers differ in which of two values they keep."""
    if len(set(keys)) < len(keys):
        repeated = [key for key, count in Counter(keys).items() if count > 1]
        raise InputError(f"An object repeats {listed(repeated)}.{cure}")


def _as_floats(numbers: Collection[float | None]) -> Floats:
    """With NaN for None."""
    return np.fromiter(numbers, np.float64, len(numbers))


def _copy_if_plain(sent: object, validate: ValidatorFunctionWrapHandler) -> Any:
    """Copy an array that holds only numbers. One with anything else, such as a null, is validated item by item."""
    if isinstance(sent, simdjson.Array) and sent and not isinstance(sent[0], simdjson.Array):
        with suppress(TypeError):
            numbers = np.frombuffer(sent.as_buffer(of_type="d"))
            if len(numbers) == len(sent):  # simdjson flattens any inner arrays.
                return numbers
    return validate(sent)


_Number = Annotated[float, Field(strict=True, allow_inf_nan=False)] | None
_NumberList = Annotated[list[_Number], Field(fail_fast=True)]

Numbers = Annotated[Floats, ValidateAs(_NumberList, _as_floats), WrapValidator(_copy_if_plain)]
"""A JSON array as float64, with NaN for null."""


class Values(NamedTuple):
    """One sample's values, from an array, or from an object whose keys are the genes."""

    genes: tuple[str, ...] | None
    numbers: Floats

    @classmethod
    def of(cls, sent: Floats | dict[str, float | None]) -> Self:
        return cls(tuple(sent), _as_floats(sent.values())) if isinstance(sent, dict) else cls(None, sent)


def _split_if_object(sent: object, validate: ValidatorFunctionWrapHandler) -> Any:
    """Take an object's keys and values apart, with no dictionary. If a value is wrong, `validate` names its gene."""
    if isinstance(sent, simdjson.Object):
        numbers: list[Any] = list(sent.values())
        if set(map(type, numbers)) <= {int, float, NoneType}:
            return Values(_distinct_genes(tuple(sent)), _as_floats(numbers))
    return validate(sent)


@partial(RecentLists, most=8)  # The samples of a request then also share one copy of their genes.
def _distinct_genes(genes: tuple[str, ...]) -> tuple[str, ...]:
    _refuse_repeats(genes, " To have repeated genes merged, list them in `genes`.")
    return genes


_ArrayOrObject = Annotated[
    Annotated[Numbers, Tag("array")] | Annotated[dict[str, _Number], Field(fail_fast=True), Tag("object")],
    Field(union_mode="left_to_right"),
]
SampleValues = Annotated[Values, ValidateAs(_ArrayOrObject, Values.of), WrapValidator(_split_if_object)]
