"""Fields that several forms have."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Form, Request
from pydantic import BeforeValidator, Field

from genejury.io.options import ReadOptions
from genejury_app.db.paging import Paging
from genejury_app.registry.service import list_models


async def _read_options(request: Request) -> ReadOptions:
    form = await request.form()
    stated: dict[str, object] = {name: form[name] for name in ReadOptions.model_fields if form.get(name)}
    stated["columns"] = [name.strip() for name in str(stated.get("columns", "")).split(",") if name.strip()]
    return ReadOptions.of(**stated)


def _as_typed(text: object) -> object:
    """A browser counts a line break as one character, and sends it as two."""
    return text.replace("\r\n", "\n") if isinstance(text, str) else text


_Lines = Annotated[str, Field(max_length=2000), BeforeValidator(_as_typed)]

Text = Annotated[str, Form(max_length=1000)]
OptionalText = Annotated[str | None, Form(max_length=1000)]
Remark = Annotated[_Lines | None, Form()]
"""A reason for the audit trail, or a comment."""
Statement = Annotated[_Lines, Form()]
"""A reason that must be given."""
Seen = Annotated[str, Form(max_length=100)]
"""The revision of the record that the page showed, for a parameter named `replaces`."""
Ticked = Annotated[bool, Form()]
Options = Annotated[ReadOptions, Depends(_read_options)]


def model_choices(connection: sa.Connection) -> list[tuple[str, str]]:
    """The options of a field that asks for a model."""
    return [(model.name, model.name) for model in list_models(connection, Paging(limit=500)).items]
