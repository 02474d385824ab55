"""What the tree over a store costs, and how large its proofs get."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import servers
from blocking_client import Client, expect
from figures import Figures, medians
from generator import Load
from postgres_server import running_postgres
from report import Report
from servers import Gateway
from settings import Settings

RECORDS = 10_000
PROOF_BYTES = 2048


def run(*words: object) -> tuple[str, float]:
    """What the kslate command printed, and the seconds that it took."""
    start = time.perf_counter()
    command = [str(word) for word in (servers.KSLATE, *words)]
    done = subprocess.run(command, env={**os.environ, "KSLATE_APIKEY": servers.TOKEN}, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    expect(f"the status of `kslate {words[0]}`, which said {done.stderr!r}", done.returncode, 0)
    return done.stdout, seconds


def servers_seconds() -> float:
    """The processor time that the machine has used, less that of the commands that this process has waited for."""
    user, nice, system, _, _, interrupts, soft_interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    busy = (user + nice + system + interrupts + soft_interrupts) / os.sysconf("SC_CLK_TCK")
    return busy - os.times().children_user - os.times().children_system


@contextmanager
def new_store(kind: str, folder: Path) -> Iterator[str]:
    if kind == "embedded":
        yield str(folder / "kslate")
        return
    with running_postgres(folder.parent) as database:
        yield database.url()


def one_round(gateway: Gateway, settings: Settings) -> Figures:
    """Writes to a gateway with no worker, and then times a head, for which it must build the tree of those rows.

    Two rates that differ by a few percent cannot be told apart on a shared machine. The tree's share of the processor
    time is what it takes from the rate once the processors are all busy.
    """
    with closing(Client(gateway.port)) as client:
        rows_before = client.call("GET", "head")["size"]
    before = servers_seconds()
    Load(settings.load, "kslate", gateway.port, "r", RECORDS).run("put", seconds=settings.seconds)
    with closing(Client(gateway.port)) as client:
        # Reading the feed makes PostgreSQL number it, which it must do with or without a tree.
        client.call("GET", "history/bench?limit=1")
        writing, start = servers_seconds() - before, time.perf_counter()
        rows = client.call("GET", "head")["size"] - rows_before
        building = time.perf_counter() - start
    share = building / (writing + building)
    return {"write_us": 1e6 * writing / rows, "tree_us": 1e6 * building / rows, "percent": 100 * share}


def cost(kind: str, settings: Settings) -> list[Figures]:
    with (
        settings.folder() as folder,
        new_store(kind, folder) as store,
        servers.gateway(folder, "--no-worker", store=store) as gateway,
    ):
        Load(settings.load, "kslate", gateway.port, "r", RECORDS).seed()
        # The first round pays for the tree of the seeded rows too, and for new connections.
        return [one_round(gateway, settings) for _ in range(settings.rounds + 1)][1:]


def proofs(settings: Settings) -> Figures:
    with settings.folder() as folder:
        run("rotate-key", folder / "kslate-signing")
        with servers.gateway(folder) as gateway:
            load = Load(settings.load, "kslate", gateway.port, "r", min(RECORDS, settings.large_store))
            load.seed()
            load.run("append", writes=settings.large_store)
            gateway.wait_until_quiet()
            server = ("--server", gateway.url)
            head, head_seconds = run("head", *server)
            made = [
                run("prove", f"bench/r-{number}", 1, *server) for number in range(0, load.records, load.records // 10)
            ]
            (folder / "head").write_text(head)
            _, verify_seconds = run("verify", "--since", folder / "head", *server)
        for proof, _ in made:
            (folder / "proof").write_text(proof)
            run("verify", "--proof", folder / "proof", "--public-key", folder / "kslate-signing" / "public.key")

    def beside_row(proof: str) -> int:
        return len(proof.encode()) - len(json.dumps(json.loads(proof)["row"], separators=(",", ":")))

    return {
        "rows": int(head.splitlines()[1]),
        "proof_bytes": max(beside_row(proof) for proof, _ in made),
        "head_ms": 1000 * head_seconds,
        "prove_ms": 1000 * max(seconds for _, seconds in made),
        "verify_seconds": verify_seconds,
    }


def measure(settings: Settings, report: Report) -> None:
    print(f"Building the tree against writing its rows: medians of {settings.rounds} rounds of {settings.seconds} s")
    costs = {kind: cost(kind, settings) for kind in settings.stores}
    for kind, rounds in costs.items():
        print(
            "  {}: a write takes {write_us:.0f} µs of processor time, and its tree {tree_us:.1f} µs".format(
                kind, **medians(rounds)
            )
        )
        report.under(f"percent of the write rate that the tree costs, {kind}", medians(rounds)["percent"], 5)
    large = proofs(settings)
    report.figures["tree"] = {"costs": costs, "proofs": large}
    print(
        "  {rows:,} rows: `head` takes {head_ms:.0f} ms, `prove` {prove_ms:.0f} ms "
        "and `verify --since` {verify_seconds:.0f} s".format(**large)
    )
    report.under(f"bytes of a proof beside its row, at {large['rows']:,} rows", large["proof_bytes"], PROOF_BYTES)
