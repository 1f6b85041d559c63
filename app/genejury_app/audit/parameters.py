"""What routes take for the audit trail. It is apart from the schemas, which commands import without FastAPI."""

from typing import Annotated

from fastapi import Body

from genejury_app.audit.schemas import Why

OptionalReason = Annotated[Why, Body(default_factory=Why)]
