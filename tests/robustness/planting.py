"""Links a scratch program with a bug in it, and leaves the source and the build as they are."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Bug:
    """A patch to one .cpp file, whose preamble names the check that must fail, and perhaps the store to run on."""

    patch: Path
    source: str
    store: str
    check: str

    @classmethod
    def read(cls, patch: Path) -> "Bug":
        patterns = (r"^\+\+\+ b/(\S+\.cpp)$", r"^Store: (\S+)$", r"^Check: (\S+)$")
        [source], stores, [check] = (re.findall(pattern, patch.read_text(), re.MULTILINE) for pattern in patterns)
        return cls(patch, source, stores[0] if stores else "embedded", check)

    def plant(self, folder: Path) -> Path:
        """Writes a patched copy of the source under `folder`."""
        copy = folder / self.source
        copy.parent.mkdir(parents=True)
        copy.write_bytes((ROOT / self.source).read_bytes())
        # Inside a repository, git would take the patch's paths from that repository's root.
        outside = {**os.environ, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        subprocess.run(["git", "apply", "--unidiff-zero", self.patch], cwd=folder, env=outside, check=True)
        return copy


def bugs_in(folder: Path, pattern: str = "*") -> list[Bug]:
    return [Bug.read(patch) for patch in sorted(folder.glob(f"{pattern}.patch"))]


def _redirected(command: list[str], output: Path) -> list[str]:
    """The command with another output file, and with no dependency file, which would land in the build."""
    place = command.index("-o") + 1
    return [word for word in (*command[:place], str(output), *command[place + 1 :]) if "--dependency-file" not in word]


def build_with(bug: Bug, build: Path, folder: Path, target: str) -> Path:
    """Compiles the one patched file and links it ahead of the finished build's libraries, whose member it displaces."""
    original, patched, program = str(ROOT / bug.source), folder / "patched.o", folder / target
    [entry] = (item for item in json.loads((build / "compile_commands.json").read_text()) if item["file"] == original)
    compiler = _redirected(shlex.split(entry["command"]), patched)
    compiler[compiler.index(original)] = str(bug.plant(folder))
    subprocess.run(compiler, cwd=entry["directory"], check=True)

    commands = subprocess.check_output(["ninja", "-t", "commands", target], cwd=build, text=True)
    [link] = (part for part in commands.splitlines()[-1].split(" && ") if " -o " in part)
    linker = _redirected(shlex.split(link), program)
    linker.insert(linker.index("-o"), str(patched))
    subprocess.run(linker, cwd=build, check=True)
    return program
