"""Runs the simulator's seeds, each in a process of its own."""

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

FAULTS_PER_SEED = 100
FAULTS = ("crash", "power cut", "torn write", "failed write", "failed sync", "clock step", "policy change", "restore")
# A run in which one of these never happened has left a rule unchecked.
EVENTS = (
    *("agent slow", "agent duplicated", "agent killed", "replay", "commit found after a restart"),
    *("put STALE", "put STALE_PREMISE", "put ABORTED", "put SCOPE_DENIED", "append APPLIED", "append STALE_PREMISE"),
    *("takeover APPLIED", "claim HELD", "claim BLOCKED", "renew APPLIED", "release NOT_HOLDER"),
    *("spend APPLIED", "spend ALREADY_SPENT", "spend AUTHORITY_INVALID", "spend STALE_PREMISE", "revoke APPLIED"),
    *("choice between jobs", "no work", "row watched", "redact APPLIED", "delete APPLIED"),
    *("get_head", "prove", "expiry told from tampering", "head undone by a restore"),
)
# A seed takes a few seconds.
TIMEOUT_SECONDS = 300
# The simulator decides what a sync saves, so the files may as well be in memory.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass
class Outcome:
    seed: int
    digest: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    failure: str = ""

    @property
    def failed_check(self) -> str:
        named = re.match(r"the check '([^']+)'", self.failure)
        return named[1] if named else ""


def run_seed(program: Path, seed: int, prints_events: bool = False) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="kslate-simulator-", dir=SCRATCH) as folder:
        command = [str(program), str(seed), folder, *(["--events"] if prints_events else [])]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return Outcome(seed, failure="it hangs")
    if prints_events:
        print(done.stdout, end="")
    if done.returncode != 0:
        start = done.stdout.rfind("the check '")
        failure = done.stdout[start:] if start >= 0 else f"it ended with {done.returncode}: {done.stderr}"
        return Outcome(seed, failure=failure.strip())
    findings = json.loads(done.stdout.splitlines()[-1])
    return Outcome(seed, findings["digest"], Counter(findings["counts"]))


def run_seeds(program: Path, seeds: Iterable[int]) -> Iterator[Outcome]:
    """In the order of the seeds. Those that have not begun are dropped if the caller stops early."""
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        yield from pool.map(lambda seed: run_seed(program, seed), seeds)
    finally:
        pool.shutdown(cancel_futures=True)
