"""Reads a program's tree of commands from the help that CLI11 prints."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# CLI11 starts each description in this column, on the next line if the names reach it.
DESCRIPTION_COLUMN = 30
PATH_TYPES = {"FILE", "PATH", "DIR", "STORE"}
SIGNATURE = re.compile(
    r"(?P<names>\S+)(?: (?!REQUIRED|Needs:|Excludes:)(?P<value>.+?))?(?P<many> \.\.\.)?(?P<required> REQUIRED)?"
    r"(?: Needs: (?P<needs>.+?))?(?: Excludes: (?P<excludes>.+))?"
)
# A type, then a check, then a default: `TEXT:{a,b}=a`. A type may itself have these signs: `HOST:PORT`, `NAME=URL`.
VALUE = re.compile(r"(?P<type>.+?)(?::\{(?P<choices>.*)\}|:INT in \[(?P<range>.*)\])?(?:=(?P<default>[^A-Z].*))?")


@dataclass(frozen=True)
class Argument:
    """An option or a positional argument. `value` is the type of what it takes, and is empty for a flag."""

    names: list[str]
    value: str
    choices: list[str]
    summary: str
    remarks: list[str]

    @property
    def takes_path(self) -> bool:
        # Keystone calls every value VALUE, so any of them may be a path.
        return self.value in PATH_TYPES or self.value == "VALUE"


@dataclass
class Command:
    words: tuple[str, ...]
    heading: str
    summary: str
    usage: str
    footer: str = ""
    positionals: list[Argument] = field(default_factory=list)
    options: list[Argument] = field(default_factory=list)
    commands: list["Command"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.words[-1]

    @property
    def path(self) -> str:
        return " ".join(self.words)

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.commands:
            yield from command.walk()


def printed(program: Path, *arguments: str) -> str:
    return subprocess.run([program, *arguments], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def read_command(program: Path, words: tuple[str, ...] = (), heading: str = "") -> Command:
    head, *sections = printed(program, *words, "--help").strip().split("\n\n")
    summary, _, usage = head.partition("\nUsage: ")
    command = Command((program.name, *words), heading, summary, "")
    if not usage.startswith(command.path):
        raise ValueError(f"the help of `{command.path}` has no usage line")
    command.usage = usage.removeprefix(command.path).strip()
    for section in sections:
        title, *lines = section.splitlines()
        if not lines or not title.endswith(":"):
            command.footer = section
        elif title == "Positionals:":
            command.positionals = [_argument(*entry) for entry in _entries(lines)]
        elif title == "Options:":
            command.options = [_argument(*entry) for entry in _entries(lines)]
        else:
            command.commands += [read_command(program, (*words, name), title[:-1]) for name, _ in _entries(lines)]
    return command


def _entries(lines: list[str]) -> list[tuple[str, str]]:
    """Each name with its description."""
    entries: list[tuple[str, str]] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line[:DESCRIPTION_COLUMN].isspace():
            names, description = entries.pop()
            entries.append((names, f"{description} {line.strip()}".strip()))
        elif following[:DESCRIPTION_COLUMN].isspace():
            entries.append((line.strip(), ""))
        else:
            entries.append((line[:DESCRIPTION_COLUMN].strip(), line[DESCRIPTION_COLUMN:].strip()))
    return entries


def _argument(signature: str, summary: str) -> Argument:
    parts = SIGNATURE.fullmatch(signature)
    if not parts:
        raise ValueError(f"cannot read this line of help: {signature}")
    value = VALUE.fullmatch(parts["value"] or "")
    found = parts.groupdict() | (value.groupdict() if value else {})
    forms = {
        "required": "Required.",
        "choices": "Values: {}.",
        "range": "Range: {}.",
        "default": "Default: {}.",
        "needs": "Needs {}.",
        "excludes": "Excludes {}.",
    }
    remarks = [form.format(found[key].replace(",", ", ")) for key, form in forms.items() if found.get(key)]
    choices = found["choices"].split(",") if found.get("choices") else []
    return Argument(parts["names"].split(","), found.get("type") or "", choices, summary, remarks)
