"""The building blocks of the bundle's schema: types that say how an object is written as JSON and read back.

The stored keys are declared apart from the classes, so the code can be renamed without changing the format.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields
from types import GenericAlias
from typing import Annotated, Any, NamedTuple, NotRequired

from numpy.typing import NDArray
from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo, WrapSerializer
from typing_extensions import TypedDict

Arrays = dict[str, NDArray[Any]]
"""A bundle's arrays by their file names. They travel as pydantic's `context`."""


class Attribute(NamedTuple):
    """Stands for a key's type where the attribute that it fills has another name than the key."""

    name: str
    type: Any


def record(cls: type, /, **keys: Any) -> Any:
    """The stored form of a dataclass: a JSON object with these keys, each of the given type.

    A key may be absent from a bundle if its field has a default, which is how optional parts are added.
    """
    attributes = {key: kind if isinstance(kind, Attribute) else Attribute(key, kind) for key, kind in keys.items()}
    required = {field.name: field.default is field.default_factory is MISSING for field in fields(cls)}
    if unmatched := required.keys() ^ {attribute.name for attribute in attributes.values()}:
        raise TypeError(f"The bundle's schema and the fields of {cls.__name__} differ in {sorted(unmatched)}.")

    def read(stored: dict[str, Any]) -> Any:
        return cls(**{attributes[key].name: value for key, value in stored.items()})

    def write(instance: Any, serialise: Callable[[Any], Any]) -> Any:
        return serialise({key: getattr(instance, attribute.name) for key, attribute in attributes.items()})

    types = {key: kind if required[name] else NotRequired[kind] for key, (name, kind) in attributes.items()}
    return Annotated[TypedDict(cls.__name__, types), AfterValidator(read), WrapSerializer(write)]  # type: ignore[operator]


def many(kind: Any) -> Any:
    """A JSON list, which is read as a tuple."""
    return GenericAlias(tuple, (kind, ...))


def _write_array(array: NDArray[Any], info: SerializationInfo[Arrays]) -> str:
    name = f"arrays/{len(info.context)}.npy"
    info.context[name] = array
    return name


def _read_array(name: str, info: ValidationInfo[Arrays]) -> NDArray[Any]:
    return info.context[name]


ARRAY: Any = Annotated[str, AfterValidator(_read_array), PlainSerializer(_write_array)]
"""A NumPy array. The JSON holds the name of its file."""
