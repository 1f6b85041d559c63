"""The failure drills at full size, for docs/deployment.md. It starts a PostgreSQL server of its own.

python -m benchmarks.durability
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import genejury
from tests.service.durability import drills
from tests.service.durability.postgres import own_postgres
from tests.synthetic import synthetic_cohort

TIMES = {drills.kill_the_server: 20, drills.kill_a_worker: 3, drills.share_the_database: 6}
POSTGRES_CRASHES = 3


def run(drill: Callable[[drills.Site], Counter[str]], url: str | None, model: genejury.Model) -> Counter[str]:
    with TemporaryDirectory() as folder, drills.Site(url or f"sqlite:///{folder}/db", Path(folder), model) as site:
        return drill(site)


def run_all() -> Iterator[tuple[str, Counter[str]]]:
    model = genejury.train(*synthetic_cohort())
    for drill, times in TIMES.items():
        yield f"{drill.__name__} x {times}, SQLite", run(partial(drill, times=times), None, model)
        with own_postgres() as postgres:
            yield f"{drill.__name__} x {times}, PostgreSQL", run(partial(drill, times=times), postgres.url, model)
    with own_postgres() as postgres:
        crash = partial(drills.crash_postgres, times=POSTGRES_CRASHES, postgres=postgres)
        yield f"crash_postgres x {POSTGRES_CRASHES}", run(crash, postgres.url, model)


def main() -> None:
    faulty = False
    for name, counts in run_all():
        print(f"{name}: {', '.join(f'{what} {count:,}' for what, count in counts.items())}", flush=True)
        faulty |= any(counts[fault] for fault in drills.FAULTS)
    sys.exit(faulty)


if __name__ == "__main__":
    main()
