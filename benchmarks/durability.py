"""The failure drills at full size, for docs/deployment.md. It starts a PostgreSQL server of its own.

python -m benchmarks.durability [--kills 20]
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import genejury
from tests.service.durability import drills
from tests.service.durability.postgres import own_postgres
from tests.synthetic import synthetic_cohort


def run(drill: Callable[[drills.Site], Counter[str]], url: str | None, model: genejury.Model) -> Counter[str]:
    with TemporaryDirectory() as folder, drills.Site(url or f"sqlite:///{folder}/db", Path(folder), model) as site:
        return drill(site)


def run_all(kills: int) -> Iterator[tuple[str, Counter[str]]]:
    model = genejury.train(*synthetic_cohort())
    under_load = {drills.kill_the_server: kills, drills.kill_one_of_two_processes: 3, drills.share_the_database: 3}
    planned = {
        f"{drill.__name__} x {times}, keys={keys}": partial(drill, times=times, keys=keys)
        for (drill, times), keys in product(under_load.items(), (True, False))
    }
    planned["kill_a_worker x 3"] = partial(drills.kill_a_worker, times=3)
    for name, drill in planned.items():
        yield f"{name}, SQLite", run(drill, None, model)
        with own_postgres() as postgres:
            yield f"{name}, PostgreSQL", run(drill, postgres.url, model)
    for keys in (True, False):
        with own_postgres() as postgres:
            crash = partial(drills.crash_postgres, times=3, postgres=postgres, keys=keys)
            yield f"crash_postgres x 3, keys={keys}", run(crash, postgres.url, model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="how often the whole server is killed")
    faulty = False
    for name, counts in run_all(parser.parse_args().kills):
        print(f"{name}: {', '.join(f'{what} {count:,}' for what, count in counts.items())}", flush=True)
        faulty |= any(counts[fault] for fault in drills.FAULTS)
    sys.exit(faulty)


if __name__ == "__main__":
    main()
