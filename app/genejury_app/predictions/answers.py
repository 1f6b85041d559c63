"""How results get from the threads that work on them back to the requests that wait."""

import asyncio
from collections.abc import Mapping

from genejury_app.predictions.schemas import Prediction

Answer = asyncio.Future[list[Prediction]]
Endings = Mapping[Answer, list[Prediction] | Exception]


def settle(endings: Endings) -> None:
    """Call it from any thread. The event loop is woken once for all the answers."""
    next(iter(endings)).get_loop().call_soon_threadsafe(_settle, endings)


def _settle(endings: Endings) -> None:
    for answer, ending in endings.items():
        if answer.cancelled():
            continue
        if isinstance(ending, Exception):
            answer.set_exception(ending)
        else:
            answer.set_result(ending)
