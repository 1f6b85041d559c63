from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from genejury_app.registry.tables import versions
from genejury_app.web.routing import Db, api_router

router = api_router("", tag="Monitoring")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_liveness() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def check_readiness(database: Db) -> Health:
    """The database answers too."""
    with database.read() as connection:
        connection.execute(sa.select(versions.c.name).limit(1))
    return Health()
