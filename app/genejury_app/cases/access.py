"""Who may work on the worklist."""

from typing import Annotated

from genejury_app.accounts.access import requires
from genejury_app.accounts.roles import Caller, Role

WorklistReader = Annotated[Caller, requires(Role.READ, Role.PREDICT, Role.APPROVE)]
Bench = Annotated[Caller, requires(Role.PREDICT, Role.APPROVE)]
"""Those who send samples, and those who sign their results."""
