"""Runs the commands of the README and the guides, and compares what they print with the pages.

An `sh` block must succeed. In a `console` block each command after `$` must also print what the page shows, and must
fail if that is a refusal. A `bash` block builds kslate or needs root, and is not run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from coding_agents import Repository
from harness import KSLATE, NEXT_COMMAND, ROOT, blocks, kslate, output, steps_of
from postgres_server import free_port

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SELF_CONTAINED = ["docs/concepts.md", "docs/tasks.md", "docs/running.md", "docs/history.md", "docs/tutorial.md"]
WITH_OWN_TEST = ["README.md", "docs/agents.md", "docs/install.md", "docs/keystone.md"]
SHELL_TIMEOUT = 120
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
YOUR_REPOSITORY = """
git init -q --bare -b main ~/remote.git
git init -q -b main ~/your-repository && cd ~/your-repository
git remote add origin ~/remote.git
git config user.name Ann && git config user.email ann@example.invalid
echo 'TAX = 0.20' > prices.py
printf '#!/bin/sh\\ngrep -q Hello greeting.txt\\n' > test.sh && chmod +x test.sh
git add . && git commit -qm Start && git push -qu origin main
"""


def pattern_for(shown):
    """`…` stands for a part of a line or, alone on its line, for any lines."""
    parts = re.split("^…\n", shown, flags=re.MULTILINE)
    return "(?:.*\n)*".join(".*".join(map(re.escape, part.split("…"))) for part in parts)


class Reader:
    """Types commands into one shell, which starts in a stand-in for a built clone and has an empty home folder."""

    def __init__(self, home, cleanup):
        self.home = home
        self.clone = home / "clone"
        self.clone.mkdir()
        (self.clone / "bin").symlink_to(KSLATE.parent)
        self.address = f"127.0.0.1:{free_port()}"
        self.settings = {
            "HOME": str(home),
            "PATH": os.pathsep.join(map(str, [home / "bin", KSLATE.parent, Path(sys.executable).parent, os.defpath])),
            "PYTHONPATH": str(ROOT / "sdk/python/src"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.shell = subprocess.Popen(
            ["timeout", str(SHELL_TIMEOUT), "bash", "-e"],
            cwd=self.clone,
            env=self.settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        cleanup.enter_context(self.shell)
        self.run("trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT")

    def run(self, command, refused=False):
        """Returns what the command printed. The shell exits if the command's status is not the expected one."""
        group = f"{{ {command}\n}} </dev/null"
        self.shell.stdin.write(f"! {group} || exit\n" if refused else f"{group}\n")
        self.shell.stdin.write(f"echo '{NEXT_COMMAND}'\n")
        self.shell.stdin.flush()
        printed = ""
        while not printed.endswith(NEXT_COMMAND + "\n"):
            line = self.shell.stdout.readline()
            assert line, f"{'succeeded' if refused else 'failed'}: {command}\n{printed}"
            printed += line
        return printed.removesuffix(NEXT_COMMAND + "\n")

    def adapted(self, command):
        """Moves the gateway from the default port to a free one, and gives `keystone land` a terminal."""
        serve = f"export KSLATE_SERVER=http://{self.address}; kslate serve --listen {self.address} "
        command = re.sub("^kslate serve (?!.*--listen)", serve, command, flags=re.MULTILINE)
        command = command.replace("127.0.0.1:8080", self.address)
        at_terminal = shlex.join([sys.executable, "-c", AT_TERMINAL])
        return re.sub("^(?=keystone land )", lambda _: f"{at_terminal} ", command, flags=re.MULTILINE)

    def follow(self, text):
        for command, shown in steps_of(text):
            printed = self.run(self.adapted(command), refused=bool(re.match("[A-Z_]{4,}: ", shown)))
            assert not shown or re.fullmatch(pattern_for(shown), printed), f"{command}\n{printed}"


@pytest.fixture
def reader(tmp_path, cleanup):
    return Reader(tmp_path, cleanup)


@pytest.fixture
def your_repository(reader, cleanup):
    reader.run(YOUR_REPOSITORY)
    return Repository(reader.home / "your-repository", reader.settings, cleanup)


def page(name):
    return (ROOT / name).read_text()


def collide(repository):
    """Plays two coding agents that take a task each, and then want the same file."""
    claude, gemini = repository.session("claude"), repository.session("gemini")
    for agent, task in ((claude, "tax"), (gemini, "cents")):
        agent.call("take", id=task).ok()
        agent.read("prices.py")
    assert not claude.edit("prices.py", "TAX = 0.25\n").refusal
    assert f"{claude.name} holds prices.py" in gemini.edit("prices.py", "TAX = 20\n").refusal


@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_a_guide_prints_what_it_says(reader, name):
    reader.follow(page(name))


def test_the_readmes_three_paths_work(reader, your_repository):
    claude = reader.home / "bin/claude"
    claude.parent.mkdir()
    claude.write_text("#!/bin/sh\necho Hello > greeting.txt\n")
    claude.chmod(0o755)
    reader.run("cd ~/clone")
    before, after = page("README.md").split("Start two agents")
    reader.follow(before)
    collide(your_repository)
    reader.follow(after)
    assert reader.run("git -C ~/remote.git show main:greeting.txt") == "Hello\n"


def test_the_coding_agents_guide_prints_what_it_says(reader, your_repository):
    before, after = page("docs/agents.md").split("## Put agents to work")
    reader.follow(before)
    collide(your_repository)
    reader.follow(after)


def test_keystones_guide_and_reference_print_what_they_say(reader):
    reader.follow(page("docs/keystone.md"))
    reader.follow(page("docs/reference/keystone.md"))


@pytest.mark.heavy
def test_the_tutorial_runs_on_the_sdk_as_installed(reader):
    ignored = shutil.ignore_patterns("build", "*.egg-info")
    shutil.copytree(ROOT / "sdk/python", reader.clone / "sdk/python", ignore=ignored)
    # pip is kept offline, so it builds with the system's setuptools. It reads the second setting inverted.
    reader.run("unset PYTHONPATH; export PIP_NO_INDEX=1 PIP_NO_BUILD_ISOLATION=0")
    reader.follow(page("docs/install.md"))
    reader.follow(page("docs/tutorial.md"))
    (wheel,) = reader.home.glob("kslate-venv/lib/*/site-packages/kslate-*.dist-info/WHEEL")
    assert (wheel.parents[1] / "kslate/py.typed").exists()
    assert wheel.parent.stem.removeprefix("kslate-") in output(kslate("version"))


def test_no_page_has_commands_that_are_left_out():
    with_commands = {str(path.relative_to(ROOT)) for path in PAGES if list(steps_of(path.read_text()))}
    assert with_commands == {*SELF_CONTAINED, *WITH_OWN_TEST}
    for path in PAGES:
        assert [block for block in blocks(path.read_text(), "bash") if not re.match(r"(make|sudo)\b", block)] == []


def test_the_make_targets_that_the_pages_name_exist():
    makefile = page("Makefile")
    rules = makefile + "".join(map(page, re.search("^-include (.*)", makefile, re.MULTILINE)[1].split()))
    named = {name for path in PAGES for name in re.findall("(?:^|`)make ([a-z-]+)", path.read_text(), re.MULTILINE)}
    assert {"demo", "test"} <= named <= set(re.findall("^([a-z-]+):", rules, re.MULTILINE))
