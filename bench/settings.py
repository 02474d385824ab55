"""What the command line tells every part."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    load: Path
    scratch: Path
    rounds: int
    seconds: int
    backlog: int
    large_store: int
    watchers: int
    stores: list[str]

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """An empty folder on the disk under test."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)
