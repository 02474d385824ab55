"""A bare remote, a clone with Keystone in it, and the steps that bring a change to each stage."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import KSLATE, TIMEOUT, eventually, failure, output, sql, token_of
from packed_text import unpacked

KEYSTONE = KSLATE.with_name("keystone")
# In the order in which a change passes through them.
PATH_OWNERS = ["goal", "planner", "dispatch", "run", "assurance", "identity", "ledger"]
OWNERS = sorted([*PATH_OWNERS, "hub", "budget", "mem", "ctx", "conversation", "signal", "scout"])
STAGES = ["empty", "planned", "directed", "approved", "ran", "reviewed", "granted", "merged", "closed"]
CALLERS = [*OWNERS, "vantage"]
# A gateway's keys file, and the variables that give each caller its token.
GATEWAY_KEYS = "keys:\n" + "".join(f"  - {{ name: keystone/{name}, token: {token_of(name)} }}\n" for name in CALLERS)
GATEWAY_TOKENS = {f"KEYSTONE_TOKEN_{name.upper()}": token_of(name) for name in CALLERS}

GIT_CONFIG = """\
[user]
  name = Tester
  email = tester@example.invalid
[init]
  defaultBranch = main
[core]
  fsync = none
[gc]
  auto = 0
[maintenance]
  auto = false
[protocol]
  allow = never
[protocol "file"]
  allow = always
"""
PLAN = "steps:\n  build: {}\n  announce: { needs: [build] }\n"
INSTRUCTIONS = "Add a greeting."
# Commits its instructions as DIRECTIVE.txt on the directive's branch, pushes that, and goes back to main.
AGENT = [
    "sh",
    "-ec",
    """git checkout -q -B "$KEYSTONE_BRANCH"
    cat > "./$KEYSTONE_DIRECTIVE.txt"
    git add .
    git commit -q --allow-empty -m "Work of $KEYSTONE_RUN"
    git push -q --force "$KEYSTONE_REMOTE" "HEAD:refs/heads/$KEYSTONE_BRANCH"
    git checkout -q main
    echo worked""",
]
PAUSE = 'touch "$TMPDIR/paused"; while [ -e "$TMPDIR/paused" ]; do sleep 0.02; done'


def agent(script):
    """An agent that runs this shell text on a branch cut from the remote's main, and pushes all that it finds there."""
    return [
        "sh",
        "-ec",
        f"""git fetch -q; git checkout -q -B "$KEYSTONE_BRANCH" origin/main
        {script}
        git add -A; git commit -q --allow-empty -m "Work of $KEYSTONE_RUN"
        git push -q --force origin "HEAD:refs/heads/$KEYSTONE_BRANCH"; git checkout -q main""",
    ]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


class Project:
    """`folder` holds `remote.git`, its clone `work`, and the `home` and `tmp` of every command.

    The steps make the goal `g`, the plan `p` with its run `pr`, and the directive `d`. A directive D has the branch
    `work/D`, the run `D-run` and the review `D-review`. Anything in `settings` is in every command's environment.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.remote = self.folder / "remote.git"
        self.work = self.folder / "work"
        self.stores = self.work / ".git" / "keystone"
        self.settings = {}

    @classmethod
    def create(cls, folder, init=True):
        project = cls(folder)
        for name in ("home", "tmp", "work"):
            (project.folder / name).mkdir(parents=True)
        (project.folder / "home" / ".gitconfig").write_text(GIT_CONFIG)
        project.git("init", "-q", "--template=", "--bare", project.remote)
        project.git("init", "-q", "--template=")
        project.git("remote", "add", "origin", "../remote.git")
        (project.work / "README").write_text("A project.\n")
        project.git("add", ".")
        project.git("commit", "-q", "-m", "Begin")
        project.git("push", "-q", "origin", "main")
        if init:
            project.ok("init")
        return project

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True, dirs_exist_ok=True)
        return Project(folder)

    def clone(self, name, *flags):
        """The same project, as somebody with another clone of the remote has it."""
        other = type(self)(self.folder)
        other.work = self.folder / name
        other.stores = other.work / ".git" / "keystone"
        self.git("clone", "-q", "--template=", *flags, self.remote.as_uri(), other.work)
        return other

    def store(self, owner):
        return self.stores / owner

    def rows(self, owner):
        """The headers of the rows in an owner's local store, oldest first."""
        stored = sql(self.store(owner), "SELECT header FROM rows ORDER BY position")
        return [json.loads(unpacked(header)) for (header,) in stored]

    def all_rows(self):
        return {owner: self.rows(owner) for owner in OWNERS}

    def spends(self):
        return sum((row["op"], row["outcome"]) == ("spend", "APPLIED") for row in self.rows("identity"))

    def restore(self, owner, backup):
        """Puts back an owner's store from another project."""
        shutil.rmtree(self.store(owner))
        shutil.copytree(backup.store(owner), self.store(owner))

    def script(self, name, text):
        """Writes a shell script under `folder`, and returns its path."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def around_git(self, text):
        """The `env` in which each call of git first runs this shell text. `$GIT` is the real one."""
        shim = self.script("shim/git", f'GIT={shlex.quote(shutil.which("git"))}\n{text}\nexec "$GIT" "$@"')
        return {"PATH": f"{shim.parent}:{self.environment()['PATH']}"}

    @contextmanager
    def paused(self, *arguments):
        """Starts a command whose agent or check is PAUSE, and lets that go on when the context ends."""
        with self.started(*arguments) as process:
            eventually((self.folder / "tmp" / "paused").exists)
            yield process
            (self.folder / "tmp" / "paused").unlink()
            process.communicate(timeout=TIMEOUT)

    def environment(self, env=None):
        """None of the developer's settings, tokens or proxies."""
        return {
            "PATH": f"{KEYSTONE.parent}:{os.environ['PATH']}",
            "HOME": str(self.folder / "home"),
            "TMPDIR": str(self.folder / "tmp"),
            "TZ": "UTC",
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.folder),
            "GIT_TERMINAL_PROMPT": "0",
            **self.settings,
            **{name: str(value) for name, value in (env or {}).items()},
        }

    def execute(self, *words, env=None, stdin="", cwd=None):
        """Runs any program to its end, in the clone unless `cwd` says otherwise."""
        return subprocess.run(
            list(map(str, words)),
            env=self.environment(env),
            input=stdin,
            cwd=cwd or self.work,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )

    def keystone(self, *arguments, **options):
        return self.execute(KEYSTONE, *arguments, **options)

    def text(self, *arguments, **options):
        """What a command that must succeed prints for people."""
        return output(self.keystone(*arguments, **options))

    def ok(self, *arguments, **options):
        """The JSON of a command that must succeed."""
        return json.loads(self.text("--json", *arguments, **options))

    def report(self, *arguments, **options):
        """The JSON of a command that must answer with exit status 1."""
        result = self.keystone("--json", *arguments, **options)
        failure(result)
        return json.loads(result.stdout)

    def refused(self, *arguments, status=1, **options):
        """The complaint of a command that must fail."""
        return failure(self.keystone(*arguments, **options), status)

    @contextmanager
    def started(self, *arguments, env=None):
        """A command in the background. Its process group ends with the context."""
        with subprocess.Popen(
            [KEYSTONE, *map(str, arguments)],
            env=self.environment(env),
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def git(self, *arguments, **options):
        return output(self.execute("git", *arguments, **options)).strip()

    def remote_git(self, *arguments, **options):
        return self.git("--git-dir", self.remote, *arguments, **options)

    def head(self, branch="main"):
        """Where the remote has the branch."""
        return self.remote_git("rev-parse", f"refs/heads/{branch}")

    def merges(self):
        """The merge commits on the remote's main, newest first."""
        return self.remote_git("rev-list", "--merges", "main").split()

    def landed(self):
        """The files on the remote's main."""
        return self.remote_git("ls-tree", "-r", "--name-only", "main").split()

    def obstacles(self, directive="d"):
        return "; ".join(self.report("assurance", "may-land", directive)["obstacles"])

    def push_file(self, branch, name, text="more\n"):
        """Someone else adds a commit to the remote's branch, which the clone has not seen. Returns it."""
        ref, index = f"refs/heads/{branch}", {"GIT_INDEX_FILE": self.folder / "other.index"}
        blob = self.remote_git("hash-object", "-w", "--stdin", stdin=text)
        self.remote_git("read-tree", ref, env=index)
        self.remote_git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", env=index)
        commit = self.remote_git("commit-tree", self.remote_git("write-tree", env=index), "-p", ref, "-m", name)
        self.remote_git("update-ref", ref, commit)
        return commit

    def plan(self, steps=PLAN):
        (self.folder / "plan.yaml").write_text(steps)
        self.ok("goal", "create", "g", "Greet the users")
        self.ok("planner", "create", "p", self.folder / "plan.yaml", "--goal", "g")
        return self.ok("planner", "start", "pr", "--plan", "p")

    def direct(self, directive="d", *flags, text=INSTRUCTIONS):
        return self.ok("dispatch", "create", directive, text, "--goal", "g", "--branch", f"work/{directive}", *flags)

    def approve(self, directive="d"):
        return self.ok("dispatch", "approve", directive, "--basis", self.ok("dispatch", "show", directive)["basis"])

    def run(self, directive="d", run=None, command=AGENT):
        return self.ok("run", "start", run or f"{directive}-run", "--directive", directive, "--", *command)

    def review(self, directive="d", review=None, run=None, check="test -f README"):
        name, run = review or f"{directive}-review", run or f"{directive}-run"
        return self.ok("assurance", "review", name, "--run", run, "--check", check)

    def basis(self, directive="d"):
        """The one that a grant takes."""
        return self.ok("assurance", "may-land", directive)["basis"]

    def grant(self, directive="d", *flags):
        return self.ok("identity", "grant", directive, "--basis", self.basis(directive), *flags)

    def merge(self, directive="d"):
        return self.ok("ledger", "merge", directive)

    def close(self, directive="d"):
        return self.ok("dispatch", "close", directive)

    def advance(self, to, since="empty", directive="d"):
        """Takes the steps after the stage `since`, up to the stage `to`. Only `d` is the plan's step `build`."""
        step = ("--plan-run", "pr", "--step", "build") if directive == "d" else ()
        steps = [lambda _: self.plan(), lambda name: self.direct(name, *step)]
        steps += [self.approve, self.run, self.review, self.grant, self.merge, self.close]
        for take in steps[STAGES.index(since) : STAGES.index(to)]:
            take(directive)
        return self


_prepared = {}


def prepared(tmp_path_factory, stage="empty"):
    """A project for one test, with the change `d` at this stage. Each stage is built once, and then copied."""
    if stage not in _prepared:
        if stage == "empty":
            _prepared[stage] = Project.create(tmp_path_factory.mktemp("keystone"))
        else:
            before = STAGES[STAGES.index(stage) - 1]
            _prepared[stage] = prepared(tmp_path_factory, before).advance(stage, since=before)
    return _prepared[stage].copy(tmp_path_factory.mktemp("keystone"))
