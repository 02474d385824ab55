"""Builds a kslate with each bug of bugs/, and fails unless the history checker catches it by the expected check."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from .judge import judge
from .planting import ROOT, Bug, bugs_in, build_with
from .recording import record
from .report import print_violations

# Some bugs show only if a fault meets the right commit, so each gets a few runs.
RUNS = 10
KILLS = 15


def is_caught(bug: Bug, build: Path, first_seed: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="kslate-planted-") as folder:
        kslate = build_with(bug, build, Path(folder), "kslate")
        for seed in range(first_seed, first_seed + RUNS):
            print(f"{bug.patch.stem}: {bug.store}, seed {seed}", flush=True)
            violations = judge(record(kslate, bug.store, seed, KILLS, Path(tempfile.mkdtemp(dir=folder))))
            print_violations(violations)
            if any(violation.check == bug.check for violation in violations):
                print(f"  caught by the check '{bug.check}'")
                return True
            print(f"  NOT CAUGHT by the check '{bug.check}'")
    return False


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m robustness.planted", description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release", help="a finished build")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="default: a random one")
    arguments = parser.parse_args()
    bugs = bugs_in(Path(__file__).with_name("bugs"))
    results = [is_caught(bug, arguments.build.resolve(), arguments.seed) for bug in bugs]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
