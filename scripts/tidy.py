"""Runs clang-tidy on each built source file, unless the same file with the same headers and flags has passed before.

Passes are remembered in the user's cache folder, by content, so they also count for another clone.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kslate/tidy"
# dtl has a template that nobody uses and that Clang rejects, so templates are parsed only where they are used.
FLAGS = [
    "-Wthread-safety",
    "-Wno-unknown-warning-option",
    "-fdelayed-template-parsing",
    "-Wno-delayed-template-parsing-in-cxx20",
]
TIDY = ["clang-tidy-19", "--quiet", *(f"--extra-arg={flag}" for flag in FLAGS)]


def printed(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """The source and the headers that the compiler read for each object."""
    blocks = (
        block.splitlines() for block in printed("ninja", "-C", build, "-t", "deps").split("\n\n") if block.strip()
    )
    return {head.partition(":")[0]: [build / line.strip() for line in files] for head, *files in blocks}


@functools.cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("jobs", type=int)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    inputs = inputs_by_object(build)
    settings = [*TIDY, printed(TIDY[0], "--version"), digest_of(ROOT / ".clang-tidy")]

    unchecked = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        if Path(unit["file"]).is_relative_to(build):
            continue
        words = shlex.split(unit["command"])
        contents = sorted(digest_of(file) for file in inputs[words[words.index("-o") + 1]])
        key = json.dumps([settings, unit["command"].replace(str(ROOT), ""), contents])
        stamp = PASSES / hashlib.sha256(key.encode()).hexdigest()
        if not stamp.exists():
            unchecked[unit["file"]] = stamp

    def passes(source: str) -> bool:
        result = subprocess.run([*TIDY, "-p", build, source], capture_output=True, encoding="utf-8", check=False)
        if result.returncode == 0:
            unchecked[source].touch()
        else:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(passes, unchecked)).count(False)
    print(f"clang-tidy: {len(unchecked)} changed files checked, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
