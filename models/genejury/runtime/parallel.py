"""Using several cores for one training, with the same results as on one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

# A small cohort's fits spend their time in Python, where threads only hold each other up, so they take turns.
# A middling cohort's run side by side. A fit needs over twice its cohort's size, so a large cohort's take turns too,
# each with its own parts side by side.
_SMALL_COHORT_BYTES = 2**23
_LARGE_COHORT_BYTES = 2**26
_MOST_THREADS = 3

Job = Callable[[], Any]


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small: more threads only fight over the cores, and change the last digits."""
    return cast("AbstractContextManager[object]", _thread_pools().limit(limits=1))


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own, and only loaded libraries are found

    return ThreadpoolController()


def run_fits(jobs: Sequence[Job], *, cohort_bytes: int, progress: Callable[[float], None]) -> list[Any]:
    """Return the results of whole fits, in order. They run in this process, unless joblib is set otherwise."""
    backend, _ = get_active_backend(prefer="threads")
    if getattr(backend, "supports_sharedmem", False):
        workers = _threads() if _SMALL_COHORT_BYTES <= cohort_bytes < _LARGE_COHORT_BYTES else 1
    else:
        workers = _configured_workers() or min(cpu_count(), len(jobs))
    return _run_all(jobs, workers, progress, prefer="threads")


def run_parts(
    jobs: Sequence[Job], *, cohort_bytes: int, progress: Callable[[float], None] = lambda _share: None
) -> list[Any]:
    """Return the results of the parts of one fit, in order. They share its memory."""
    large = cohort_bytes >= 0.75 * _LARGE_COHORT_BYTES  # so that a large cohort's folds count too
    return _run_all(jobs, _threads() if large else 1, progress, backend="threading")


def _threads() -> int:
    cores = _configured_workers() or -1
    return min(cpu_count() if cores < 0 else cores, _MOST_THREADS)


def _configured_workers() -> int | None:
    _, workers = get_active_backend()  # Asked with a preference for threads, joblib would always answer 1.
    return cast("int | None", workers)


def _run_all(jobs: Sequence[Job], workers: int, progress: Callable[[float], None], **where: str) -> list[Any]:
    done = []
    progress(0)
    with one_blas_thread():
        outputs = Parallel(workers, batch_size=1, return_as="generator", **where)(delayed(_run)(job) for job in jobs)
        for output in outputs:
            done.append(output)
            try:
                progress(len(done) / len(jobs))
            except BaseException as cancellation:  # noqa: BLE001  # joblib drops the waiting jobs, and raises it again
                outputs.throw(cancellation)
    return done


def _run(job: Job) -> Any:
    with one_blas_thread():
        return job()
