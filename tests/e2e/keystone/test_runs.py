"""Keystone's run."""

import os
import signal
from functools import partial

import pytest
from harness import column, eventually, pick, race
from keystone_support import AGENT, INSTRUCTIONS, PAUSE, has_ended

START = ("run", "start", "r", "--directive", "d", "--")


def test_only_an_approved_open_directive_whose_step_is_ready_is_run(project_at):
    project = project_at("directed")
    assert "not approved" in project.refused(*START, "touch", "ran")
    project.approve()
    project.ok("dispatch", "drop", "d")
    assert "is dropped" in project.refused(*START, "touch", "ran")
    project.direct("e", "--plan-run", "pr", "--step", "announce")
    project.approve("e")
    assert "step build" in project.refused("run", "start", "r", "--directive", "e", "--", "touch", "ran")
    assert not (project.work / "ran").exists()
    assert project.rows("run") == []


def test_a_run_keeps_its_status_output_and_own_commits(project_at):
    project = project_at("ran")
    first = project.head("work/d")
    result = project.ok("run", "show", "d-run")["result"]
    assert result == {"exit_status": 0, "output": "worked\n", "head": first, "commits": [first]}
    assert project.remote_git("show", "work/d:d.txt") == INSTRUCTIONS
    twice = "git checkout -q work/d; for n in 1 2; do git commit -q --allow-empty -m $n; done"
    commits = project.run(run="second", command=["sh", "-ec", twice])["result"]["commits"]
    assert commits == project.git("rev-list", "--reverse", f"{first}..work/d").split()
    assert len(commits) == 2


def test_an_agent_may_work_in_a_clone_of_its_own(project_at):
    project = project_at("approved")
    elsewhere = f'git clone -q ../remote.git "$TMPDIR/own"; cd "$TMPDIR/own"; {AGENT[-1]}'
    assert project.run(command=["sh", "-ec", elsewhere])["result"]["commits"] == [project.head("work/d")]
    assert project.review()["verdict"]["passed"]


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        (["sh", "-c", "echo out; echo err >&2; exit 3"], 3, "out\nerr\n"),
        (["sh", "-c", "echo last; kill -9 $$"], 137, "last\n"),
        (["./no-such-agent"], 127, "not found"),
    ],
)
def test_a_failed_run_is_kept_and_cannot_be_reviewed(project_at, command, status, said):
    project = project_at("approved")
    result = project.report(*START, *command)["result"]
    assert (result["exit_status"], said in result["output"]) == (status, True)
    assert project.report(*START, *command)["result"] == result
    assert "exit status 0" in project.refused("assurance", "review", "v", "--run", "r", "--check", "true")


@pytest.mark.parametrize("byte", ["000", "377"])
def test_the_end_of_long_binary_output_is_kept(project_at, byte):
    project = project_at("approved")
    flood = f"head -c 400000 /dev/zero | tr '\\000' '\\{byte}'; echo the end"
    result = project.ok(*START, "sh", "-c", flood)["result"]
    assert result["output_truncated"]
    assert result["output"].endswith("the end\n")
    assert project.ok("verify")["ok"]


def test_a_run_that_died_is_noticed_and_a_second_attempt_finishes_it(project_at):
    project = project_at("approved")
    once = f'[ -e "$TMPDIR/pid" ] && exit; {AGENT[-1]}; echo $$ > "$TMPDIR/pid"; {PAUSE}'
    with project.paused(*START, "sh", "-c", once) as process:
        assert project.ok("run", "show", "r")["state"] == "running"
        assert project.ok("run", "reap") == {"died": []}
        process.kill()
        eventually(partial(has_ended, int((project.folder / "tmp" / "pid").read_text())))
    assert project.ok("run", "show", "r")["state"] == "died"
    assert "died" in project.ok("vantage", "status")["next"][0]["what"]
    assert [column(project.ok("run", "reap")["died"], "id") for _ in range(2)] == [["r"], []]
    again = project.ok(*START, "sh", "-c", once)
    assert (again["start"]["attempt"], again["result"]["commits"]) == (2, [project.head("work/d")])


def test_no_store_is_locked_while_an_agent_works(project_at):
    project = project_at("approved")
    with project.paused(*START, "sh", "-c", PAUSE) as process:
        # It takes every store's lock in turn.
        project.ok("init")
        assert column(project.ok("vantage", "status")["in_flight"], "record") == ["executions/r"]
        assert "still going" in project.refused(*START, "sh", "-c", PAUSE)
        project.ok("dispatch", "edit", "d", "Something else")
    assert process.returncode == 0


def test_an_agent_is_told_its_place_and_can_use_keystone(project_at):
    project = project_at("approved")
    script = (
        'cd /; ksrun show "$KEYSTONE_RUN" | grep ^state; echo $KEYSTONE_GOAL $KEYSTONE_TARGET $KEYSTONE_TOKEN_LEDGER'
    )
    result = project.ok(*START, "sh", "-ec", script, env={"KEYSTONE_TOKEN_LEDGER": "secret"})["result"]
    assert pick(result, "output", "commits") == ("state: running\ng main\n", [])


def test_one_run_started_many_times_at_once_runs_its_agent_once(project_at):
    project = project_at("approved")
    results = race([partial(project.keystone, *START, "sh", "-c", "echo ran >> tally")] * 5)
    assert all(result.returncode == 0 or "still going" in result.stderr for result in results)
    assert (project.work / "tally").read_text() == "ran\n"
    assert "another command" in project.refused(*START, "true")


# It starts three children that write their ids: a plain one, one in a session of its own, and one that ignores SIGTERM.
BROOD = """mkfifo "$TMPDIR/born"; exec 3<> "$TMPDIR/born"
    child='echo $$ >> "$TMPDIR/children"; echo >&3; exec sleep 60'
    sh -c "$child" & (setsid sh -c "$child" &); (trap '' TERM; sh -c "$child" &)
    for child in 1 2 3; do read -r _ <&3; done; echo begun"""


def children_have_ended(project):
    return [has_ended(pid) for pid in (project.folder / "tmp" / "children").read_text().split()] == [True] * 3


def test_a_run_leaves_no_child(project_at):
    project = project_at("approved")
    assert project.ok(*START, "sh", "-c", BROOD)["result"]["output"] == "begun\n"
    assert children_have_ended(project)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_run_keeps_its_output_and_leaves_no_child(project_at, kill):
    project = project_at("approved")
    with project.started(*START, "sh", "-c", f"{BROOD}; exec sleep 60") as process:
        assert process.stderr.readline() == "begun\n"
        [listed] = project.ok("run", "list")["executions"]
        assert (listed["pid"], "age_seconds" in listed) == (process.pid, True)
        kill(process.pid, signal.SIGKILL)
        eventually(partial(children_have_ended, project))
    assert project.ok("run", "show", "r")["result"]["output"] == "begun\n"
    assert project.ok("run", "reap")["died"][0]["result"]["output"] == "begun\n"


def test_a_run_and_a_check_end_at_their_time_limit(project_at):
    project = project_at("ran")
    project.ok("init", "--timeout", "1s")
    hang = "echo begun; sleep 60"
    run = partial(project.report, *START, "sh", "-c", hang)
    review = partial(project.report, "assurance", "review", "v", "--run", "d-run", "--check", hang)
    ran, reviewed = race([run, review])
    for result in (ran["result"], *reviewed["verdict"]["checks"]):
        assert pick(result, "output", "failure") == ("begun\n", "it ran past the time limit of 1s")


def test_no_run_starts_on_a_budget_that_is_used_up(project_at):
    project = project_at("approved")
    project.ok("budget", "set", "g", "--calls", "0")
    assert "the budget of g is used up" in project.refused(*START, "touch", "ran")
    assert project.rows("run") == []
    assert "run start" not in project.text("vantage", "status")
