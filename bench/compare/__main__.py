"""Runs the fleet on each system, prints the table, and fails if kslate misses its goal."""

import argparse
import logging
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from . import systems
from .fleet import Fleet
from .lines import lines_of_code
from .referee import WASTE_MARGIN_PERCENT, Counts, misses
from .work import PARTS, System
from .workers import on_kslate, on_langgraph, on_langgraph_rereading, on_redis, on_redis_watch

COLUMNS = ("Stale actions", "Lost updates", "Done twice", "Wasted decisions", "Decisions", "Calls", "Lines")


@dataclass(frozen=True)
class Entrant:
    name: str
    start: Callable[[Path, systems.BeforeCall], AbstractContextManager[System]]
    source: str
    policy: Path | None = None

    def run(self, seed: int, jobs: int) -> Counts:
        fleet = Fleet(seed, jobs)
        with (
            tempfile.TemporaryDirectory(prefix="kslate-compare-") as folder,
            self.start(Path(folder), fleet.before_call) as system,
        ):
            return fleet.run(system)

    def lines(self) -> str:
        code = lines_of_code(Path(self.source))
        return f"{code}, and {lines_of_code(self.policy)} of policy" if self.policy else str(code)


ENTRANTS = (
    Entrant("kslate", systems.kslate, on_kslate.__file__, systems.POLICY),
    Entrant("LangGraph's store", partial(systems.langgraph, on_langgraph.work), on_langgraph.__file__),
    Entrant(
        "LangGraph's store, reading again",
        partial(systems.langgraph, on_langgraph_rereading.work),
        on_langgraph_rereading.__file__,
    ),
    Entrant("Redis", partial(systems.redis, on_redis.work), on_redis.__file__),
    Entrant("Redis with WATCH", partial(systems.redis, on_redis_watch.work), on_redis_watch.__file__),
)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5], help="one run for each")
    parser.add_argument("--jobs", type=int, default=40, help=f"for each run; a job has {len(PARTS)} tasks")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be positive")
    # The SDK warns of each lost claim, and the fleet loses claims on purpose.
    logging.getLogger("kslate").setLevel(logging.ERROR)

    print(f"{len(arguments.seeds) * arguments.jobs * len(PARTS)} tasks for scripted agents, seeds {arguments.seeds}\n")
    print_row("System", *COLUMNS, "Wasted, by seed")
    print("|---" * (len(COLUMNS) + 2) + "|")
    totals: dict[str, Counts] = {}
    for entrant in ENTRANTS:
        runs = [entrant.run(seed, arguments.jobs) for seed in arguments.seeds]
        totals[entrant.name] = sum(runs, Counts())
        by_seed = ", ".join(str(run.wasted_decisions) for run in runs)
        print_row(entrant.name, *astuple(totals[entrant.name]), entrant.lines(), by_seed)

    if missed := misses(totals.pop("kslate"), totals):
        raise SystemExit("\nMissed: " + "; ".join(missed))
    print(f"\nMet: kslate was safe, and wasted at most {WASTE_MARGIN_PERCENT}% more decisions than the best safe peer")


if __name__ == "__main__":
    main()
