"""Builds a kslate with each bug of bugs/, and fails unless the history checker catches it by the expected check."""

import argparse
import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .judge import judge
from .recording import record
from .report import print_violations

ROOT = Path(__file__).resolve().parents[2]
# Some bugs show only if a fault meets the right commit, so each gets a few runs.
RUNS = 10
KILLS = 15


@dataclass
class Bug:
    """A patch to one .cpp file, whose preamble names the store to run on and the check that must fail."""

    patch: Path
    source: str
    store: str
    check: str

    @classmethod
    def read(cls, patch: Path) -> "Bug":
        patterns = (r"^\+\+\+ b/(\S+\.cpp)$", r"^Store: (\S+)$", r"^Check: (\S+)$")
        [source], [store], [check] = (re.findall(pattern, patch.read_text(), re.MULTILINE) for pattern in patterns)
        return cls(patch, source, store, check)

    def plant(self, folder: Path) -> Path:
        """Writes a patched copy of the source under `folder`."""
        copy = folder / self.source
        copy.parent.mkdir(parents=True)
        copy.write_bytes((ROOT / self.source).read_bytes())
        # Inside a repository, git would take the patch's paths from that repository's root.
        outside = {**os.environ, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        subprocess.run(["git", "apply", "--unidiff-zero", self.patch], cwd=folder, env=outside, check=True)
        return copy


def bugs() -> list[Bug]:
    return [Bug.read(patch) for patch in sorted(Path(__file__).with_name("bugs").glob("*.patch"))]


def _redirected(command: list[str], output: Path) -> list[str]:
    """The command with another output file, and with no dependency file, which would land in the build."""
    place = command.index("-o") + 1
    return [word for word in (*command[:place], str(output), *command[place + 1 :]) if "--dependency-file" not in word]


def build_with(bug: Bug, build: Path, folder: Path) -> Path:
    """Compiles the one patched file and links it ahead of the finished build's libraries, whose member it displaces."""
    original, patched, kslate = str(ROOT / bug.source), folder / "patched.o", folder / "kslate"
    [entry] = (item for item in json.loads((build / "compile_commands.json").read_text()) if item["file"] == original)
    compiler = _redirected(shlex.split(entry["command"]), patched)
    compiler[compiler.index(original)] = str(bug.plant(folder))
    subprocess.run(compiler, cwd=entry["directory"], check=True)

    commands = subprocess.check_output(["ninja", "-t", "commands", "kslate"], cwd=build, text=True)
    [link] = (part for part in commands.splitlines()[-1].split(" && ") if " -o " in part)
    linker = _redirected(shlex.split(link), kslate)
    linker.insert(linker.index("-o"), str(patched))
    subprocess.run(linker, cwd=build, check=True)
    return kslate


def is_caught(bug: Bug, build: Path, first_seed: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="kslate-planted-") as folder:
        kslate = build_with(bug, build, Path(folder))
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
    results = [is_caught(bug, arguments.build.resolve(), arguments.seed) for bug in bugs()]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
