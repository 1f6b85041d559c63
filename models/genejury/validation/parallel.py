"""Running the fits of one training side by side."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

# A running fit needs nearly three times its cohort's size, so the fits that run at once share this much cohort.
_COHORT_BYTES_AT_ONCE = 2 * 2**30


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small: more threads only fight over the cores, and change the last digits."""
    return cast("AbstractContextManager[object]", _thread_pools().limit(limits=1))


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own, and only loaded libraries are found

    return ThreadpoolController()


def run_all(jobs: Sequence[Callable[[], Any]], *, cohort_bytes: int, progress: Callable[[float], None]) -> list[Any]:
    """Return the jobs' results, in order.

    They run in threads, which share the cohort and start at once, unless `joblib.parallel_config` says otherwise.
    """
    affordable = max(1, _COHORT_BYTES_AT_ONCE // cohort_bytes)
    workers = get_active_backend()[1] or min(cpu_count(), len(jobs), affordable)
    done = []
    progress(0)
    with one_blas_thread():
        outputs = Parallel(workers, prefer="threads", batch_size=1, return_as="generator")(
            delayed(_run)(job) for job in jobs
        )
        for output in outputs:
            done.append(output)
            try:
                progress(len(done) / len(jobs))
            except BaseException as cancellation:  # noqa: BLE001  # joblib drops the waiting jobs, and raises it again
                outputs.throw(cancellation)
    return done


def _run(job: Callable[[], Any]) -> Any:
    with one_blas_thread():
        return job()
