"""Runs the commands of docs/keystone.md in one shell, and compares docs/reference/keystone-commands.md with `--help`."""

import os
import re
import shlex
import subprocess
import sys

from harness import NEXT_COMMAND, ROOT, output, steps_of
from keystone_support import KEYSTONE
from postgres_server import free_port

REFERENCE = (ROOT / "docs/reference/keystone-commands.md").read_text()
WALK_TIMEOUT = 120
# Runs its arguments on a terminal, and answers yes when they ask.
AT_TERMINAL = r"""
import os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, "NO_COLOR": "1"})
try:
    for line in open(terminal):
        print(line, end="")
        if "[y/N]" in line:
            os.write(terminal, b"y\n")
except OSError:  # The terminal has closed.
    pass
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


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


def pattern_for(shown):
    """`…` stands for a part of a line or, alone on its line, for any lines."""
    parts = re.split("^…\n", shown, flags=re.MULTILINE)
    return "(?:.*\n)*".join(".*".join(map(re.escape, part.split("…"))) for part in parts)


def test_the_reference_has_exactly_the_commands_and_flags_of_the_help():
    assert dict(documented_commands()) == dict(commands_under())
    assert flags_in(output(subprocess.run([KEYSTONE, "--help"], capture_output=True, text=True))) <= flags_in(REFERENCE)


def test_the_walk_through_prints_what_it_says(tmp_path):
    (tmp_path / "bin").symlink_to(KEYSTONE.parent)
    steps = list(steps_of((ROOT / "docs/keystone.md").read_text().replace(":8080", f":{free_port()}")))
    script = "exec 2>&1\ntrap 'kill $! 2>/dev/null || true; wait' EXIT\n"
    script += "".join(f"{command}\necho '{NEXT_COMMAND}'\n" for command, _ in steps)
    script = script.replace("\nkeystone land ", f"\n{shlex.join([sys.executable, '-c', AT_TERMINAL])} keystone land ")
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}

    command = ["timeout", str(WALK_TIMEOUT), "bash", "-ec", script]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")

    assert result.returncode == 0, result.stdout
    for (command, shown), actual in zip(steps, result.stdout.split(NEXT_COMMAND + "\n")[:-1], strict=True):
        assert re.fullmatch(pattern_for(shown), actual), f"{command}\n{actual}"
