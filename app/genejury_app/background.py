"""The loops that run beside requests, in `genejury serve` and in every worker."""

import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from genejury_app.cases.inbox import watch_inbox
from genejury_app.cases.matching import classify_ready_orders
from genejury_app.cohorts.service import discard_abandoned_uploads
from genejury_app.compliance.retention import apply_retention
from genejury_app.lims.dispatcher import deliver_due_messages
from genejury_app.lims.hl7.listener import listening
from genejury_app.lims.polling import poll_senaite
from genejury_app.runtime.context import Context
from genejury_app.runtime.scratch import remove_stale_scratch
from genejury_app.training.worker import run_next_training
from genejury_app.web.idempotency import forget_old_attempts

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loop:
    """A step that is repeated in a thread of its own. Other processes run the same step at the same time."""

    step: Callable[[Context], bool]
    """Returns whether more work may be waiting. A long step watches `context.stopping`."""
    idle_seconds: float
    """The pause after a step that failed or left nothing to do."""

    def run(self, context: Context) -> None:
        while not context.stopping.is_set():
            try:
                if self.step(context):
                    continue
            except Exception:
                logger.exception("background step failed", extra={"step": self.step.__name__})
            context.stopping.wait(self.idle_seconds)


LOOPS = [
    Loop(forget_old_attempts, idle_seconds=3600),
    Loop(discard_abandoned_uploads, idle_seconds=3600),
    Loop(apply_retention, idle_seconds=3600),
    Loop(run_next_training, idle_seconds=0.5),
    Loop(watch_inbox, idle_seconds=30),
    Loop(classify_ready_orders, idle_seconds=0.5),
    Loop(deliver_due_messages, idle_seconds=0.5),
    Loop(poll_senaite, idle_seconds=1),
]


@contextmanager
def running(context: Context, loops: Sequence[Loop] = LOOPS) -> Iterator[None]:
    """Run the loops for the length of the block, then let each finish its step."""
    remove_stale_scratch()
    threads = [threading.Thread(target=loop.run, args=[context], name=loop.step.__name__) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        context.stopping.set()
        for thread in threads:
            thread.join()


@asynccontextmanager
async def beside_requests(context: Context) -> AsyncIterator[None]:
    """What a server does besides answering requests: it listens for HL7 orders and, by default, runs the loops."""
    with running(context, LOOPS if context.settings.embedded_worker else []):
        async with listening(context):
            yield
