"""Measures kslate beside etcd, Redis, Valkey and PostgreSQL, and its other costs. See docs/reference/performance.md."""

import argparse
import json
import resource
import sys
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path

import backlog
import chart
import footprint
import heads
import history
import hooks
import overload
import peers
import scale
import servers
import stalls
import waiting
import watchers
import whole_task
from report import Report
from settings import Settings

LOAD = servers.BENCH.parent / "build/release/bench/kslate_load"
PARTS: dict[str, Callable[[Settings, Report], None]] = {
    "peers": peers.measure,
    "scale": scale.measure,
    "bytes": footprint.measure,
    "task": whole_task.measure,
    "history": history.measure,
    "tree": heads.measure,
    "backlog": backlog.measure,
    "queue": waiting.measure,
    "watchers": watchers.idle_memory,
    "delivery": watchers.delivery,
    "overload": overload.measure,
    "stalls": stalls.measure,
    "hooks": hooks.measure,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", type=Path, default=LOAD, help="the load generator")
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part; may be repeated")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=5, help="the length of one measure in a round")
    parser.add_argument(
        "--large-store", type=int, default=1_000_000, help="the size of the stores of `scale` and `tree`"
    )
    parser.add_argument(
        "--backlog", type=int, default=100_000, help="the size of the larger backlog or queue, and of `stalls`"
    )
    parser.add_argument("--watchers", type=int, default=9000, help="the watchers of `stalls`")
    parser.add_argument(
        "--store",
        dest="stores",
        action="append",
        choices=stalls.STORES,
        help="run `stalls` and `tree` on just this store",
    )
    # Not /tmp, which may be in memory and make every sync free.
    parser.add_argument("--scratch", type=Path, default=Path("/var/tmp"), help="a folder on a real disk")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the part `peers` as SVG")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures of every round")
    options = parser.parse_args()
    options.stores = options.stores or list(stalls.STORES)
    smallest = {"rounds": 1, "seconds": 1, "large_store": 10, "backlog": backlog.FEWEST_RECORDS, "watchers": 1}
    for name, least in smallest.items():
        if getattr(options, name) < least:
            parser.error(f"--{name.replace('_', '-')} must be at least {least}")
    if options.chart and "peers" not in (options.only or PARTS):
        parser.error("--chart needs the part `peers`")
    return options


def main() -> int:
    options = parse_options()
    settings = Settings(**{field.name: getattr(options, field.name) for field in fields(Settings)})
    # Some parts hold thousands of connections.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    report = Report(servers.versions())
    print(", ".join(f"{name} {version}" for name, version in report.versions.items()))
    try:
        for name in options.only or PARTS:
            print(flush=True)
            PARTS[name](settings, report)
    finally:
        # A part that fails does not cost the figures of those before it.
        if options.json:
            options.json.write_text(json.dumps(asdict(report), indent=2) + "\n")
        if options.chart and "peers" in report.figures:
            options.chart.write_text(chart.svg(report.figures["peers"]["medians"]))

    missed = report.missed()
    print(f"\n{len(report.verdicts) - len(missed)} of {len(report.verdicts)} goals met")
    for verdict in missed:
        print(f"  MISSED {verdict.label}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
