"""What FastAPI cannot work out for the API's description: the bodies that routes parse by themselves."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

_SCHEMAS = "#/components/schemas/"


def schema_of(body: type[BaseModel]) -> dict[str, Any]:
    """For `openapi_extra`, where a route parses its body by itself. `describe_api` resolves the references."""
    schema = body.model_json_schema(ref_template=_SCHEMAS + "{model}")
    return {"$ref": _SCHEMAS + body.__name__, "$defs": {**schema.pop("$defs", {}), body.__name__: schema}}


def describe_api(app: FastAPI) -> dict[str, Any]:
    """FastAPI's description, with the definitions from `schema_of` moved to where their references point."""
    description = FastAPI.openapi(app)
    operations = [operation for methods in description["paths"].values() for operation in methods.values()]
    for operation in operations:
        for form in operation.get("requestBody", {}).get("content", {}).values():
            for name, schema in form.get("schema", {}).pop("$defs", {}).items():
                description["components"]["schemas"].setdefault(name, schema)
    return description
