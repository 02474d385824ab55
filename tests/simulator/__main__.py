"""Runs the simulator until it has survived that many faults, and then requires that it catches each bug of bugs/."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from robustness.planting import Bug, bugs_in, build_with

from .seeds import EVENTS, FAULTS, FAULTS_PER_SEED, run_seed, run_seeds

TARGET = "kslate_simulator"
# Some bugs show only if several faults meet.
SEEDS_PER_BUG = 100


def survives(program: Path, seeds: range) -> bool:
    began = time.monotonic()
    counts: Counter[str] = Counter()
    digests = []
    for outcome in run_seeds(program, seeds):
        if outcome.failure:
            print(f"seed {outcome.seed}: {outcome.failure}")
            print(f"To see it again, event by event: make simulate SIMULATE='--replay {outcome.seed}'")
            return False
        counts += outcome.counts
        digests.append(outcome.digest)
    if run_seed(program, seeds[0]).digest != digests[0]:
        print(f"seed {seeds[0]} ran differently the second time")
        return False
    rows = sum(count for name, count in counts.items() if name.split()[-1].isupper())
    print(f"seeds {seeds[0]} to {seeds[-1]}: {rows} rows in {time.monotonic() - began:.0f} s")
    print(f"survived {sum(counts[fault] for fault in FAULTS)} faults")
    for name in (*FAULTS, *EVENTS):
        print(f"{counts[name]:9}  {name}")
    missing = [name for name in (*FAULTS, *EVENTS) if counts[name] == 0]
    if missing:
        print(f"the run was too short to meet these: {', '.join(missing)}")
    return not missing


def is_caught(bug: Bug, build: Path, first_seed: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="kslate-planted-") as folder:
        program = build_with(bug, build, Path(folder), TARGET)
        for tried, outcome in enumerate(run_seeds(program, range(first_seed, first_seed + SEEDS_PER_BUG)), 1):
            if outcome.failed_check == bug.check:
                print(f"{bug.patch.stem}: caught by '{bug.check}' with seed number {tried}", flush=True)
                return True
    print(f"{bug.patch.stem}: NOT CAUGHT by '{bug.check}' in {SEEDS_PER_BUG} seeds", flush=True)
    return False


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m simulator", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a finished build")
    parser.add_argument("--faults", type=int, default=10_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first; default: a random one")
    parser.add_argument("--bugs", default="*", metavar="PATTERN", help="the bugs to plant; default: all")
    parser.add_argument("--no-bugs", action="store_true", help="plant none")
    parser.add_argument("--replay", type=int, metavar="SEED", help="run this seed alone, and print its events")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    program = build / "tests" / "simulator" / TARGET
    if arguments.replay is not None:
        return 1 if run_seed(program, arguments.replay, prints_events=True).failure else 0

    seeds = range(arguments.seed, arguments.seed - (-arguments.faults // FAULTS_PER_SEED))
    if seeds and not survives(program, seeds):
        return 1
    bugs = [] if arguments.no_bugs else bugs_in(Path(__file__).with_name("bugs"), arguments.bugs)
    missed = [bug for bug in bugs if not is_caught(bug, build, arguments.seed)]
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
