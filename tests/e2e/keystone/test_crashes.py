"""Killing `work` or `land` at any step, and repeating it, merges each change once."""

import os
import shutil
import signal
from itertools import groupby
from operator import itemgetter

import pytest
from keystone_delivery import delivery, gate

# It may be run again, and its work is whole only if it has come to its end.
FIRST_HALF = "echo Ours > README"
SECOND_HALF = "echo Done > last"
COUNT = 'read -r count < "$TMPDIR/count"; count=$((count + 1)); echo $count > "$TMPDIR/count"'
# Notes each point, with a digest of what a kill there would leave on the disk. A reader touches SQLite's side files.
SURVEY = f"""{COUNT}
look() {{
  state=$(cd "$TMPDIR/.."; find home remote.git work -path "$UNSEEN" -prune -o \\
    -type f ! -name '*-shm' ! '(' -name '*-wal' -empty ')' -printf '%p %s %T@\\n' | cksum)
}}
note() {{ echo $count "$1" "$2" "${{state% *}}" >> "$TMPDIR/points"; }}
look; note before "$1"; "$GIT" "$@"; status=$?
# These only read, and a second look at every file would bring a busy machine near the time limit.
case $1 in rev-parse | rev-list | merge-base | ls-remote | remote | log | diff-tree | var) ;; *) look ;; esac
note after "$1"; exit $status"""
KILL = f"""{COUNT}
if [ "$count" = "$KILL_AT" ]; then
  [ "$KILL_WHEN" = before ] || "$GIT" "$@"
  kill -9 $PPID; exit 1
fi"""
# Most calls only read, so that a kill there leaves just what an earlier one does. Trying those too takes minutes.
EVERY_POINT = bool(os.environ.get("KSLATE_TEST_EVERY_KILL"))
CHECKOUTS = "home/*/reviews"
SHARES = 2


@pytest.fixture
def project(tmp_path_factory):
    project = delivery(tmp_path_factory)
    project.add("a", f"{FIRST_HALF}; {SECOND_HALF}")
    return project


def assert_merged_once(project, *other_files):
    assert (project.spends(), project.files()) == (1, sorted(["README", "last", *other_files]))
    assert project.remote_git("rev-list", "--count", "--grep=^Directive-Digest: ", "main") == "1"
    assert project.content("README") == "Ours"
    assert project.ok("verify")["ok"]
    [audit] = project.ok("audit", "--since", project.remote_git("rev-parse", "main^"))["targets"]
    assert audit["approved"] > 1
    assert project.remote_git("cat-file", "-t", f"refs/keystone/evidence:{project.head()}.json") == "blob"
    assert project.ok("dispatch", "show", "a")["state"] == "closed"
    assert (project.work_trees(), project.git("branch", "--list", "keystone/*")) == ([], "")


def finish_work(project, *other_files):
    assert project.do_work() == {"a": "ready"}
    project.land("a")
    assert_merged_once(project, *other_files)


def kill_everywhere(project, words, recover, share, unseen=""):
    """Kills the command before and after its calls of git, each time from the present state, and calls `recover`.

    Changes under the path `unseen` do not make a point worth trying.
    """
    (project.tmp / "count").write_text("0\n")
    saved = project.copy(project.folder.with_name(project.folder.name + "-saved"))
    project.text(*words, env=project.around_git(SURVEY) | {"UNSEEN": unseen})
    surveyed = [line.split() for line in (project.tmp / "points").read_text().splitlines()]
    points = surveyed if EVERY_POINT else [next(alike) for _, alike in groupby(surveyed, itemgetter(3))]
    killing = saved.around_git(KILL)
    assert len(points) > 10
    failures = []
    for number, when, call, _ in points[share::SHARES]:
        # The work trees are known by their full paths, so each copy takes the first one's place.
        shutil.rmtree(project.folder)
        saved.copy(project.folder)
        assert (
            project.keystone(*words, env=killing | {"KILL_AT": number, "KILL_WHEN": when}).returncode == -signal.SIGKILL
        )
        try:
            recover()
        except AssertionError as error:
            failures.append(f"killed {when} call {number}, git {call}: {error}")
    assert not failures, "\n".join(failures)


def finish_landing(project, landing, *other_files):
    project.ok(*landing)
    assert_merged_once(project, *other_files)


in_shares = pytest.mark.parametrize("share", range(SHARES))


@pytest.mark.heavy
@in_shares
def test_work_may_be_killed_at_every_call_of_git(project, share):
    kill_everywhere(project, ["work"], lambda: finish_work(project), share)


@pytest.mark.heavy
@in_shares
def test_work_on_a_conflict_may_be_killed_at_every_call_of_git(project, share):
    project.do_work()
    project.push_file("main", "README", "Theirs\n")
    kill_everywhere(project, ["work"], lambda: finish_work(project), share, CHECKOUTS)


@pytest.mark.heavy
@in_shares
def test_land_on_a_moved_target_may_be_killed_at_every_call_of_git(project, share):
    project.do_work()
    project.push_file("main", "news")
    landing = project.landing("a")
    kill_everywhere(project, landing, lambda: finish_landing(project, landing, "news"), share, CHECKOUTS)


@pytest.mark.parametrize("whole_group", [False, True], ids=["alone", "group"])
def test_work_may_be_killed_during_the_agent_and_during_the_check(project, whole_group):
    project.act("a", f"if [ ! -e $TMPDIR/agent.open ]; then {FIRST_HALF}; fi\n{gate('agent')}\n{SECOND_HALF}")
    project.check_with(gate("check"))
    project.kill_at_gate("agent", "work", whole_group=whole_group)
    assert project.show("a")["state"] == "died"
    project.kill_at_gate("check", "work", whole_group=whole_group)
    assert project.show("a")["state"] == "unchecked"
    finish_work(project)
    assert project.runs("a") == 2


def test_land_may_be_killed_during_the_check_of_the_merge(project):
    project.do_work()
    project.push_file("main", "news")
    project.check_with(gate("check"))
    landing = project.landing("a")
    project.kill_at_gate("check", *landing)
    assert (project.spends(), project.merges()) == (0, [])
    finish_landing(project, landing, "news")


def test_the_locks_of_a_git_that_was_killed_stop_neither_work_nor_land_nor_reject(project):
    killed_in_add = project.around_git(
        'if [ "$1" = add ]; then touch "$("$GIT" rev-parse --git-dir)/index.lock"; kill -9 $PPID; exit 1; fi'
    )
    project.add("b")
    for change in "ab":
        assert project.keystone("work", change, env=killed_in_add).returncode == -signal.SIGKILL
    project.ok("reject", "b")
    project.git("branch", "-D", "keystone/b")
    project.do_work()
    landing = project.landing("a")
    project.keystone(*landing, env=killed_in_add)
    finish_landing(project, landing)


def test_an_audit_after_a_killed_land_says_how_to_finish_it(project):
    project.do_work()
    killing = project.around_git('"$GIT" "$@" || exit; case "$*" in push*:refs/heads/main) kill -9 $PPID ;; esac; exit')
    assert project.keystone(*project.landing("a"), env=killing).returncode == -signal.SIGKILL
    audit = project.keystone("audit")
    assert audit.returncode == 1
    assert "`keystone land a` finishes it" in audit.stdout
    project.land("a")
    assert_merged_once(project)
