"""How many bytes of the embedded store a write takes."""

from pathlib import Path

import servers
from generator import Load
from report import Report
from settings import Settings

RECORDS = 10_000
WRITES = 100_000
GOAL_BYTES = 750


def bytes_after(folder: Path, settings: Settings, step: str, writes: int) -> int:
    """The size of the store once the gateway has stopped, and so has no write-ahead log."""
    with servers.gateway(folder) as gateway:
        Load(settings.load, "kslate", gateway.port, "r", RECORDS).run(step, writes=writes)
        gateway.wait_until_quiet()
    return sum(file.stat().st_size for file in (folder / "kslate").iterdir())


def measure(settings: Settings, report: Report) -> None:
    print(f"The store's growth over {WRITES:,} writes of 256 bytes to {RECORDS:,} records")
    with settings.folder() as folder:
        seeded = bytes_after(folder, settings, "seed", RECORDS)
        after_puts = bytes_after(folder, settings, "put", WRITES)
        after_keyed = bytes_after(folder, settings, "keyed", WRITES)
    put, keyed = (after_puts - seeded) / WRITES, (after_keyed - after_puts) / WRITES
    report.figures["bytes"] = {"put": put, "keyed": keyed}
    report.at_most("bytes stored for a guarded put", put, GOAL_BYTES)
    print(f"  bytes stored for a keyed guarded append, while its key is kept: {keyed:.0f}")
