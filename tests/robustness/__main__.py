"""Records what concurrent clients see while gateways fail or PostgreSQL fails over, and checks it."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from .cluster import ASYNCHRONOUS, STORES, SYNCHRONOUS
from .history import History
from .judge import judge
from .recording import record
from .report import print_summary, print_violations

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m robustness", description=__doc__)
    parser.add_argument("--store", choices=STORES, action="append", help="may be repeated (default: each in turn)")
    parser.add_argument("--kills", type=int, default=10, help="at least this many on each store (default: 10)")
    parser.add_argument(
        "--failovers", type=int, help="instead, run on PostgreSQL with a standby and fail over so often"
    )
    parser.add_argument(
        "--asynchronous", action="store_true", help="use a standby that loses writes; the run must fail"
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="default: a random one")
    parser.add_argument("--kslate", type=Path, default=ROOT / "bin" / "kslate", help="default: bin/kslate")
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "robustness", help="default: build/robustness")
    parser.add_argument("--keep", action="store_true", help="keep the history and logs of a run that passes too")
    parser.add_argument("--check", type=Path, metavar="HISTORY", help="check a kept history.json instead of running")
    arguments = parser.parse_args()
    if not (arguments.check or arguments.kslate).is_file():
        parser.error(f"{arguments.check or arguments.kslate} is missing")
    if arguments.failovers is not None and (arguments.failovers < 1 or arguments.store):
        parser.error("--failovers takes a positive number, and no --store")
    if arguments.asynchronous and not arguments.failovers:
        parser.error("--asynchronous needs --failovers")
    return arguments


def passes(history: History) -> bool:
    print_summary(history)
    violations = judge(history)
    print_violations(violations)
    return not violations


def run(store: str, rounds: int, arguments: argparse.Namespace) -> bool:
    print(f"{store}, seed {arguments.seed}", flush=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{store}-{arguments.seed}-", dir=arguments.out))
    started = time.monotonic()
    history = record(arguments.kslate.resolve(), store, arguments.seed, rounds, folder)
    history.save(folder / "history.json")
    passed = passes(history)
    print(f"  {'passed' if passed else 'FAILED'} with seed {arguments.seed} in {time.monotonic() - started:.0f} s")
    if passed and not arguments.keep:
        shutil.rmtree(folder)
    else:
        print(f"  the history and the logs are in {folder}")
    return passed


def main() -> int:
    arguments = parse_arguments()
    if arguments.check:
        return 0 if passes(History.load(arguments.check)) else 1
    # Unwinding stops the gateways and the database.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if arguments.failovers:
        return 0 if run(ASYNCHRONOUS if arguments.asynchronous else SYNCHRONOUS, arguments.failovers, arguments) else 1
    results = [run(store, arguments.kills, arguments) for store in arguments.store or STORES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
