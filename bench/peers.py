"""kslate beside etcd, Redis, Valkey and a stored function, which take turns on the same workload."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import servers
import stored_function
from figures import Figures, medians, show
from generator import IN_FLIGHT, Load
from report import Report
from settings import Settings

RECORDS = 10_000
TITLES = {
    "keyed": f"Keyed guarded appends, {IN_FLIGHT} in flight",
    "writes": f"Guarded puts, {IN_FLIGHT} in flight",
    "one_record": f"{IN_FLIGHT} appenders on one record",
    "first_reads": f"The first record reads after the writes, {IN_FLIGHT} in flight",
    "reads": f"Record reads, {IN_FLIGHT} in flight",
    "agent": f"A read and then a transaction, {IN_FLIGHT} in flight",
    "one_client": "Guarded puts, one client",
}

# One system's share of a round, on a new store: the figures of each measure in which it takes part.
Turn = Iterator[tuple[str, Figures]]


def seeded(settings: Settings, system: str, port: int) -> Load:
    load = Load(settings.load, system, port, "r", RECORDS)
    load.seed()
    return load


def reads_and_lone_writes(load: Load, seconds: int) -> Turn:
    """Follows the guarded writes, which give the records their values."""
    yield "first_reads", load.run("read", writes=3 * RECORDS)
    yield "reads", load.run("read", seconds=seconds)
    yield "agent", load.run("agent", seconds=seconds)
    yield "one_client", load.run("put", in_flight=1, seconds=seconds)


def keyed_appends(settings: Settings, system: str, server: Callable[[Path], AbstractContextManager[int]]) -> Turn:
    """On a store of their own, so that they create their records."""
    with settings.folder() as folder, server(folder) as port:
        yield "keyed", Load(settings.load, system, port, "r", RECORDS).run("keyed", seconds=settings.seconds)


def kslate(settings: Settings) -> Turn:
    yield from keyed_appends(settings, "kslate", servers.kslate)
    with settings.folder() as folder, servers.kslate(folder) as port:
        load = seeded(settings, "kslate", port)
        one_record = replace(load, prefix="shared", records=1)
        one_record.seed()
        yield "writes", load.run("put", seconds=settings.seconds)
        yield "one_record", one_record.run("append", seconds=settings.seconds)
        yield from reads_and_lone_writes(load, settings.seconds)


def etcd(settings: Settings) -> Turn:
    yield from keyed_appends(settings, "etcd", servers.etcd)
    with settings.folder() as folder, servers.etcd(folder) as port:
        load = seeded(settings, "etcd", port)
        yield "writes", load.run("put", seconds=settings.seconds)
        yield from reads_and_lone_writes(load, settings.seconds)


def redis(settings: Settings, server: str = "redis-server") -> Turn:
    with settings.folder() as folder, servers.redis(folder, server) as port:
        yield "writes", seeded(settings, "redis", port).run("put", seconds=settings.seconds)


def valkey(settings: Settings) -> Turn:
    """Debian 12 has no Valkey, and no goal depends on it."""
    if shutil.which(servers.VALKEY):
        yield from redis(settings, servers.VALKEY)


def kslate_on_postgres(settings: Settings) -> Turn:
    yield from keyed_appends(settings, "kslate", servers.kslate_on_postgres)
    with settings.folder() as folder, servers.kslate_on_postgres(folder) as port:
        yield "writes", seeded(settings, "kslate", port).run("put", seconds=settings.seconds)


def function(settings: Settings) -> Turn:
    yield "writes", stored_function.measure(settings.scratch, RECORDS, IN_FLIGHT, settings.seconds)


SYSTEMS: dict[str, Callable[[Settings], Turn]] = {
    "kslate": kslate,
    "etcd": etcd,
    "Redis": redis,
    "Valkey": valkey,
    "kslate on PostgreSQL": kslate_on_postgres,
    "stored function": function,
}


def judge(results: dict[str, dict[str, Figures]], report: Report) -> None:
    def ratio(measure: str, figure: str = "rate", ours: str = "kslate", theirs: str = "etcd") -> float:
        return results[measure][ours][figure] / results[measure][theirs][figure]

    report.at_least("keyed guarded appends, rate against etcd", ratio("keyed"), 2.5)
    report.at_most("keyed guarded appends, p99 against etcd", ratio("keyed", "p99_ms"), 1)
    report.at_least("guarded puts, rate against etcd", ratio("writes"), 2.5)
    report.at_least("guarded puts, rate against Redis", ratio("writes", theirs="Redis"), 1.1)
    against_valkey = f"{ratio('writes', theirs='Valkey'):.2f}" if "Valkey" in results["writes"] else "not installed"
    print(f"  guarded puts, rate against Valkey: {against_valkey}")
    report.at_least("a read and a keyed transaction, rate against etcd", ratio("agent"), 2)
    report.at_most("one client, p50 against etcd", ratio("one_client", "p50_ms"), 1)
    crowded = results["one_record"]["kslate"]["rate"] / results["writes"]["kslate"]["rate"]
    report.at_least("appenders on one record, rate against spread-out writes", crowded, 0.8)
    report.at_least("record reads, rate against etcd", ratio("reads"), 3)
    on_postgres = ratio("writes", ours="kslate on PostgreSQL", theirs="stored function")
    report.at_least("guarded puts on PostgreSQL, rate against the stored function", on_postgres, 1.6)


def measure(settings: Settings, report: Report) -> None:
    print(f"Beside the peers: {RECORDS:,} records, medians of {settings.rounds} rounds of {settings.seconds} s")
    rounds: dict[str, dict[str, list[Figures]]] = {name: {} for name in TITLES}
    for _ in range(settings.rounds):
        for system, turn in SYSTEMS.items():
            for name, figures in turn(settings):
                rounds[name].setdefault(system, []).append(figures)
    results = {name: {system: medians(runs) for system, runs in systems.items()} for name, systems in rounds.items()}
    report.figures["peers"] = {"medians": results, "rounds": rounds}
    for name, title in TITLES.items():
        print(f"  {title}")
        for system, figures in results[name].items():
            show(f"  {system}", figures)
    judge(results, report)
