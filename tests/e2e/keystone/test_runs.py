"""Keystone's run."""

from functools import partial
from pathlib import Path

import pytest
from harness import column, eventually, pick, race
from keystone_support import AGENT, INSTRUCTIONS, PAUSE

START = ("run", "start", "r", "--directive", "d", "--")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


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


def test_a_run_ends_with_its_agent_whatever_that_leaves_behind(project_at):
    with project_at("approved").started(*START, "sh", "-c", "sleep 60 & echo done") as process:
        assert process.wait(10) == 0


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
