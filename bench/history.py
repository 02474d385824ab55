"""Whether a write slows down as its record's history grows."""

from dataclasses import replace

import servers
from figures import Figures, medians
from generator import Load
from report import Report
from settings import Settings

LONG_HISTORY = 100_000
WRITES = 300


def measure(settings: Settings, report: Report) -> None:
    turns = settings.rounds * 3
    print(f"One client appending to one record: medians of {turns} rounds of {WRITES} writes")
    rounds: dict[str, list[Figures]] = {"new": [], "long": []}
    with settings.folder() as folder, servers.kslate(folder) as port:
        long = Load(settings.load, "kslate", port, "long", records=1)
        long.seed()
        long.run("append", writes=LONG_HISTORY)
        for number in range(turns):
            new = replace(long, prefix=f"new{number}")
            new.seed()
            rounds["new"].append(new.run("append", in_flight=1, writes=WRITES))
            rounds["long"].append(long.run("append", in_flight=1, writes=WRITES))
    report.figures["history"] = rounds
    new_ms, long_ms = (1000 / medians(runs)["rate"] for runs in rounds.values())
    print(f"  a new record {new_ms:.3f} ms a write; one with {LONG_HISTORY:,} rows {long_ms:.3f} ms")
    report.at_most("a long history against a new record", long_ms / new_ms, 1.5)
