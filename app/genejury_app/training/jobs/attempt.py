"""One try at a training: where its folds run, and what each way of failing means."""

import errno
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from joblib import parallel_config

from genejury.errors import InputError
from genejury_app.db.database import Database, DatabaseUnavailableError
from genejury_app.runtime.settings import Settings
from genejury_app.training.jobs.messages import Done, Ending, Failed, Interrupted, Progress, Released
from genejury_app.training.schemas import Training
from genejury_app.training.work import Work

logger = logging.getLogger(__name__)


def attempt(training: Training, settings: Settings, tell: Callable[[Progress], None]) -> Ending:
    try:
        with closing(Database(settings.database_url)) as database, _cluster(settings):
            made = Work(training, database, settings, lambda stage, share: tell(Progress(stage, share))).run()
        return Done(
            bundle=made.model.to_bytes(),
            warnings=made.findings.messages,
            findings=made.findings.model_dump_json(),
            exploration=made.exploration.model_dump_json() if made.exploration else None,
        )
    except InputError as error:
        return Failed(str(error))
    except Exception as error:
        logger.exception("training raised an error", extra={"training": training.id})
        return _ending_of(error)


def _ending_of(error: Exception) -> Ending:
    match error:
        case DatabaseUnavailableError():
            return Released()
        case MemoryError():
            return Failed("The training ran out of memory. Give the worker more, or use a smaller cohort or recipe.")
        case OSError():
            return Interrupted(f"{error.strerror or 'The disk or the Dask cluster is unavailable'}.")
        case _:
            return Failed("The training failed in a way that it should not. The worker's log has the cause.")


@contextmanager
def _cluster(settings: Settings) -> Iterator[None]:
    """The library runs its folds through joblib, and gives the same results wherever they run."""
    if not settings.dask_scheduler:
        yield
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise InputError("GENEJURY_DASK_SCHEDULER is set, but the worker lacks GeneJury's `dask` extra.") from None
    try:
        with Client(settings.dask_scheduler), parallel_config("dask", n_jobs=-1):  # type: ignore[no-untyped-call]
            yield
    except (FutureCancelledError, KilledWorker) as error:
        raise OSError(errno.ECONNABORTED, "Dask lost its scheduler or its workers") from error
