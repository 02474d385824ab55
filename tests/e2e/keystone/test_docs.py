"""Compares docs/reference/keystone-commands.md with `--help`."""

import re
import subprocess

from harness import ROOT, output
from keystone_support import KEYSTONE

REFERENCE = (ROOT / "docs/reference/keystone-commands.md").read_text()


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def commands_under(*words):
    """Each command that has no subcommands, with its flags."""
    usage = output(subprocess.run([KEYSTONE, *words, "--help"], capture_output=True, encoding="utf-8"))
    names = re.findall(r"^  ([a-z][a-z-]*) ", usage.partition("Subcommands:")[2], re.MULTILINE)
    if not names:
        yield " ".join(words), set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", usage, re.MULTILINE))
    for name in names:
        yield from commands_under(*words, name)


def documented_commands():
    """The same, from the first column of the tables of commands. TEXT stands for `--file` too."""
    for table in re.findall(r"^\| Command \| Does \|\n((?:\|.*\n)+)", REFERENCE, re.MULTILINE):
        for row in table.splitlines():
            for synopsis in re.findall("`(.*?)`", row.split("|")[1]):
                name = re.match("[a-z]+( [a-z][a-z-]*)?", synopsis).group()
                yield name, flags_in(synopsis.replace("TEXT", "--file")) | {"--help", "--json"}


def test_the_reference_has_exactly_the_commands_and_flags_of_the_help():
    assert dict(documented_commands()) == dict(commands_under())
    assert flags_in(output(subprocess.run([KEYSTONE, "--help"], capture_output=True, text=True))) <= flags_in(REFERENCE)
