"""What a large embedded store costs: write rate, memory, and the time to start after a crash."""

import os
import signal
import time
from contextlib import closing
from pathlib import Path

import servers
from blocking_client import Client, expect
from figures import Figures, medians, show
from generator import Load
from report import Report
from servers import Gateway
from settings import Settings

# The store saves indexes and state in bulk, after the commits. A round must be long enough to pay for that many times.
ROUND_LENGTHS = 3
LAST_WRITE = "records/bench/last-write/fields/result"


def records_of(gateway: Gateway, settings: Settings, count: int) -> Load:
    return Load(settings.load, "kslate", gateway.port, "r", count)


def write_last(gateway: Gateway, value: str) -> None:
    with closing(Client(gateway.port)) as client:
        client.call("PUT", LAST_WRITE, {"value": value})


def expect_last(gateway: Gateway, value: str) -> None:
    with closing(Client(gateway.port)) as client:
        expect("the last acknowledged write", client.call("GET", LAST_WRITE)["value"], value)


def idle_mib(gateway: Gateway) -> float:
    """After a write and a read, so that whatever is set up on first use counts."""
    write_last(gateway, "first")
    expect_last(gateway, "first")
    gateway.wait_until_quiet()
    return gateway.resident_kib() / 1024


def rates(stores: dict[int, Gateway], settings: Settings) -> dict[int, list[Figures]]:
    """Seeds each gateway with its number of records, and then has them take turns."""
    for size, gateway in stores.items():
        show(f"seeding {size:,} records", records_of(gateway, settings, size).seed())
        gateway.wait_until_quiet()
    rounds: dict[int, list[Figures]] = {size: [] for size in stores}
    for _ in range(settings.rounds):
        for size, gateway in stores.items():
            load = records_of(gateway, settings, size)
            rounds[size].append(load.run("put", seconds=settings.seconds * ROUND_LENGTHS))
            # Or the other store's round would pay for what this one has put off.
            gateway.wait_until_quiet()
    return rounds


def crash(folder: Path, settings: Settings, after_seconds: float) -> Figures:
    """Kills a gateway under write load, and times the start of the next."""
    value = f"after {after_seconds} s"
    with (
        servers.gateway(folder) as gateway,
        records_of(gateway, settings, settings.large_store).in_background("put") as generator,
    ):
        time.sleep(after_seconds)
        write_last(gateway, value)
        expect("the generator's exit status before the kill", generator.poll(), None)
        peak_kib = gateway.peak_kib()
        os.kill(gateway.pid, signal.SIGKILL)
    start = time.perf_counter()
    with servers.gateway(folder) as gateway:
        ready = time.perf_counter()
        expect_last(gateway, value)
        read = time.perf_counter()
        peak_kib = max(peak_kib, gateway.peak_kib())
    return {"ready_seconds": ready - start, "first_read_seconds": read - start, "peak_mib": peak_kib / 1024}


def measure(settings: Settings, report: Report) -> None:
    few, many = settings.large_store // 10, settings.large_store
    seconds = settings.seconds * ROUND_LENGTHS
    print(f"A store of {many:,} records against one of {few:,}: medians of {settings.rounds} rounds of {seconds} s")
    with settings.folder() as small_folder, settings.folder() as large_folder:
        with servers.gateway(small_folder) as small, servers.gateway(large_folder) as large:
            idle = idle_mib(large)
            rounds = rates({few: small, many: large}, settings)
            peak = large.peak_kib() / 1024
        # At different moments, since a start has more to do the longer ago the last bulk save was.
        moments = [settings.seconds * (0.5 + number / settings.rounds) for number in range(settings.rounds)]
        crashes = [crash(large_folder, settings, moment) for moment in moments]
    peak = max(peak, *(figures["peak_mib"] for figures in crashes))
    report.figures["scale"] = {"rounds": rounds, "idle_mib": idle, "peak_mib": peak, "crashes": crashes}

    for size, runs in rounds.items():
        show(f"guarded puts, {size:,} records", medians(runs))
    for figures in crashes:
        print("  after kill -9: ready in {ready_seconds:.3f} s, a read in {first_read_seconds:.3f} s".format(**figures))
    ratio = medians(rounds[many])["rate"] / medians(rounds[few])["rate"]
    report.at_least(f"rate at {many:,} records against {few:,}", ratio, 0.8)
    report.under("MiB resident when idle", idle, 30)
    report.under(f"MiB resident at the peak, with {many:,} records", peak, 256)
    slowest = max(figures["first_read_seconds"] for figures in crashes)
    report.under("seconds to the first read after kill -9, at the slowest", slowest, 1)
