"""A project set up for the short way, whose agent and check are shell text that each test writes."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import TIMEOUT, eventually
from keystone_support import KEYSTONE, Project, prepared

AGENT = 'cat > "$TMPDIR/$KEYSTONE_RUN.told"; set -e; . "$TMPDIR/$KEYSTONE_DIRECTIVE.sh"'
CHECK = '. "$TMPDIR/check.sh"'
NOTHING_BROKEN = "! grep -r --exclude-dir=.git BROKEN ."
EDIT = 'echo "Work of $KEYSTONE_DIRECTIVE" > "$KEYSTONE_DIRECTIVE.txt"'
EVIDENCE = "refs/keystone/evidence"
PERSON = "Tester <tester@example.invalid>"


def gate(name):
    """Shell text that waits until the test opens the gate. See `Delivery.reached` and `Delivery.open`."""
    return f"""echo $$ > "$TMPDIR/{name}.new"; mv "$TMPDIR/{name}.new" "$TMPDIR/{name}.reached"
    until [ -e "$TMPDIR/{name}.open" ]; do sleep 0.02; done"""


def spending(cost):
    """Shell text that reports usage as Claude Code does."""
    report = {"type": "result", "total_cost_usd": cost, "usage": {"input_tokens": 100, "output_tokens": 20}}
    return f"echo '{json.dumps(report)}'"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Delivery(Project):
    """A copy of it is sound only while it has no work trees, since git knows those by their full paths."""

    @property
    def tmp(self):
        return self.folder / "tmp"

    def copy(self, folder):
        return Delivery(super().copy(folder).folder)

    def set_up(self, *flags):
        self.check_with(NOTHING_BROKEN)
        self.ok("init", "--agent", AGENT, "--check", CHECK, *flags)
        return self

    def act(self, change, script=EDIT):
        """Says what the change's agent does from now on."""
        (self.tmp / f"{change}.sh").write_text(script + "\n")

    def check_with(self, script):
        (self.tmp / "check.sh").write_text(script + "\n")

    def add(self, change, script=EDIT, *flags):
        self.act(change, script)
        return self.ok("add", change, f"Make {change}.", *flags)

    def add_plan(self, **needs):
        """The plan and goal `p`, with a step for each keyword."""
        steps = {step: {"description": f"Make {step}.", "needs": list(wanted)} for step, wanted in needs.items()}
        (self.folder / "p.yaml").write_text(json.dumps({"goal": "Greet the users", "steps": steps}))
        for step in needs:
            self.act(step)
        return self.ok("plan", self.folder / "p.yaml")

    def do_work(self, *arguments, status=0, **options):
        """The state in which `work` leaves each open change."""
        result = self.keystone("--json", "work", *arguments, **options)
        assert result.returncode == status, result
        return {change["id"]: change["state"] for change in json.loads(result.stdout)["changes"]}

    def show(self, change):
        return self.ok("show", change)

    def await_state(self, change, state):
        eventually(lambda: self.show(change)["state"] == state)

    def landing(self, change, *flags):
        """The words that land the change as it now is."""
        return ["land", change, "--basis", self.show(change)["basis"], *flags]

    def land(self, change, *flags):
        return self.ok(*self.landing(change, *flags))

    def deliver(self, change, script=EDIT, *flags):
        self.add(change, script)
        self.do_work()
        return self.land(change, *flags)

    def land_on_terminal(self, change, answer, meanwhile=lambda: None):
        """The exit status, and all that was on the screen. `meanwhile` is called while the question stands."""
        terminal, inside = os.openpty()
        streams = {"stdin": inside, "stdout": inside, "stderr": inside}
        words = ["timeout", "--foreground", str(TIMEOUT), KEYSTONE, "land", change]
        with subprocess.Popen(words, env=self.environment(), cwd=self.work, **streams) as process:
            os.close(inside)
            screen = b""
            # Reading fails once the command has ended.
            with suppress(OSError), open(terminal, "r+b", buffering=0) as device:
                while chunk := device.read(65536):
                    screen += chunk
                    if answer is not None and b"[y/N]" in screen:
                        meanwhile()
                        device.write(answer.encode())
                        answer = None
        return process.returncode, screen.decode()

    def reached(self, name):
        """Waits for a shell to come to the gate, and returns its process id."""
        eventually((self.tmp / f"{name}.reached").exists)
        return int((self.tmp / f"{name}.reached").read_text())

    def open(self, name):
        (self.tmp / f"{name}.open").touch()

    def kill_at_gate(self, name, *arguments, whole_group=False):
        """Kills the command while its agent or check waits at the gate, which is open afterwards."""
        with self.started(*arguments) as process:
            shell = self.reached(name)
            (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
            eventually(lambda: not is_running(shell))
        self.open(name)

    def told(self, change, run=1):
        return (self.tmp / f"{change}-run-{run}.told").read_text()

    def runs(self, change):
        """How often its agent has started."""
        return len(list(self.tmp.glob(f"{change}-run-*.told")))

    def files(self, branch="main"):
        return self.remote_git("ls-tree", "-r", "--name-only", branch).split()

    def content(self, path, branch="main"):
        return self.remote_git("show", f"{branch}:{path}")

    def work_trees(self):
        """Those besides the user's own."""
        lines = self.git("worktree", "list", "--porcelain").splitlines()
        return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")][1:]

    def assert_sound(self):
        assert self.ok("verify")["ok"]
        audit = self.ok("audit")
        assert (audit["ok"], audit["unpublished"]) == (True, [])


_template = []


def delivery(tmp_path_factory):
    """A project for one test, with no change yet."""
    if not _template:
        _template.append(Delivery(prepared(tmp_path_factory).folder).set_up())
    return _template[0].copy(tmp_path_factory.mktemp("delivery"))
