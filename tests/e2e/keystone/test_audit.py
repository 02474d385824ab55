"""Keystone's vantage and verify, and reconcile against git."""

import shlex
import shutil
import socket
from urllib.parse import urlsplit

import pytest
from harness import TIMEOUT, column, eventually, kslate, output, pick, sql
from keystone_support import AGENT, OWNERS, PATH_OWNERS, PAUSE


def status(project):
    return project.ok("vantage", "status")


def labels(project):
    return {source["source"]: source["state"] for source in status(project)["sources"]}


def problems(project):
    return "\n".join(project.report("verify")["problems"])


def differences(project):
    return "\n".join(column(project.report("reconcile")["differences"], "difference"))


def files(folder):
    """Without the index and the empty log that SQLite makes even for a reader."""
    found = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {
        path: held for path, held in found.items() if path.suffix != ".db-shm" and (held or path.suffix != ".db-wal")
    }


def test_following_vantage_takes_a_change_to_its_end(project_at):
    project = project_at("directed")
    taken = []
    for number in range(6):
        picture = status(project)
        [(waits, item)] = [(name, item) for name in ("waiting_for_a_person", "next") for item in picture[name]]
        assert (picture["in_flight"], picture["sources"]) == ([], [])
        assert item["command"] in project.text("vantage", "status")
        filled = {"NEW_ID": [f"id-{number}"], "COMMAND": AGENT if "run start" in item["command"] else ["true"]}
        words = [part for word in shlex.split(item["command"])[1:] for part in filled.get(word, [word])]
        project.text(*words)
        taken.append((words[1], waits == "waiting_for_a_person"))
    assert [verb for verb, _ in taken] == ["approve", "start", "review", "grant", "merge", "close"]
    assert [verb for verb, by_a_person in taken if by_a_person] == ["approve", "grant"]
    assert column(status(project)["next"], "what") == ["the step announce is ready"]


def test_vantage_shows_what_a_held_step_waits_for(project_at):
    project = project_at()
    project.plan("steps: { ship: { signoff: true, checkpoint: true } }")
    picture = status(project)
    assert column(picture["waiting_for_a_person"], "command") == ["keystone planner signoff pr ship"]
    assert column(picture["next"], "command") == ["keystone planner checkpoint pr ship TEXT"]


def test_looking_writes_nothing(project_at):
    project = project_at("granted")
    before = files(project.folder)
    for command in ("vantage status", "verify", "assurance may-land d", "goal trace g", "run list"):
        project.ok(*command.split())
        after = files(project.folder)
        assert [path for path in {*before, *after} if before.get(path) != after.get(path)] == [], command


def test_vantage_labels_what_is_stale(project_at):
    project = project_at("granted")
    project.ok("assurance", "finding", "d-review", "A doubt")
    assert labels(project) == {"permits/d": "stale"}
    assert column(status(project)["waiting_for_a_person"], "basis") == [project.basis()]
    project.push_file("work/d", "late")
    assert labels(project)["reviews/d-review"] == "stale"
    project.ok("dispatch", "edit", "d", "Something else")
    assert labels(project) == {"directives/d": "stale"}


def test_vantage_labels_what_is_missing_and_shows_the_rest(project_at):
    project = project_at("reviewed")
    shutil.rmtree(project.store("mem"))
    (project.store("scout") / "kslate.db").write_text("not a database" * 100)
    assert labels(project) == {"mem": "missing", "scout": "missing"}
    assert column(status(project)["waiting_for_a_person"], "basis") == [project.basis()]
    shutil.rmtree(project.remote)
    assert labels(project)["directives/d"] == "missing"
    assert status(project)["waiting_for_a_person"] == []


def test_a_slow_remote_does_not_make_vantage_hold_up_the_owners(project_at):
    project = project_at("reviewed")
    with project.started("vantage", "status", env=project.around_git(f'[ "$1" = ls-remote ] && {{ {PAUSE}; }}')):
        eventually((project.folder / "tmp" / "paused").exists)
        with project.started("goal", "create", "other", "Why") as writer:
            assert writer.wait(5) == 0


def test_seven_owners_derive_the_same_final_state_without_git(project_at):
    project = project_at("closed")
    state = {
        "goal": "g",
        "directive_digest": project.ok("dispatch", "show", "d")["digest"],
        "reviewed_commit": project.head("work/d"),
        "spend": project.ok("identity", "show", "d")["digest"],
        "merge_commit": project.head(),
        "outcome": "merged",
    }
    shutil.rmtree(project.remote)
    [change] = project.ok("verify")["changes"]
    assert change == {"directive": "d", "agreed": True, "derived": dict.fromkeys(PATH_OWNERS, state)}
    assert "7 owners agree" in project.text("verify")


def test_the_engines_own_verify_accepts_the_stores(project_at):
    project = project_at("closed")
    others = [word for owner in PATH_OWNERS for word in ("--with", f"{owner}={project.store(owner)}")]
    assert "ok" in output(kslate("verify", "--store", project.store("ledger"), *others))


def test_verify_fails_if_any_store_is_missing(project_at):
    project = project_at("closed")
    for owner in OWNERS:
        away = project.store(owner).rename(project.folder / "away")
        assert f"{owner} is missing" in problems(project)
        away.rename(project.store(owner))


def test_verify_names_each_store_that_is_edited(project_at):
    project = project_at("closed")
    for owner in PATH_OWNERS:
        sql(project.store(owner), "UPDATE rows SET header = replace(header, 'local:', 'vocal:') WHERE position = 1")
    assert {line.partition(":")[0] for line in problems(project).splitlines()} == set(PATH_OWNERS)


def test_init_does_not_hide_that_a_store_was_lost(project_at):
    project = project_at("closed")
    shutil.rmtree(project.store("ledger"))
    assert "--recreate" in project.refused("init")
    project.ok("init", "--recreate")
    assert "ledger has no record of the merge" in problems(project)


def test_a_review_cannot_be_hidden_by_an_edit_of_the_index(project_at):
    project = project_at("reviewed")
    sql(project.store("assurance"), "DELETE FROM entries WHERE list = 'directive'")
    assert problems(project).startswith("assurance: ")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE rows SET payload = replace(payload, 'greeting', 'backdoor')",
        "UPDATE rows SET payload = NULL WHERE position = 1",
        "DELETE FROM rows WHERE position = (SELECT max(position) FROM rows)",
        "DELETE FROM chains",
        "UPDATE chains SET state = replace(state, 'local:', 'vocal:')",
        "UPDATE chains SET status = 'discarded'",
        "UPDATE classes SET spec = replace(spec, 'local:dispatch', 'local:*')",
        "DELETE FROM entries",
    ],
)
def test_verify_finds_an_edit_in_any_table(project_at, statement):
    project = project_at("closed")
    before = files(project.store("dispatch"))
    sql(project.store("dispatch"), statement)
    assert files(project.store("dispatch")) != before
    assert "dispatch" in problems(project)


@pytest.mark.parametrize(
    ("owner", "stage"),
    [
        ("dispatch", "directed"),
        ("run", "approved"),
        ("assurance", "ran"),
        ("identity", "granted"),
        ("ledger", "granted"),
    ],
)
def test_verify_fails_if_a_store_is_rolled_back(project_at, owner, stage):
    project = project_at("closed")
    project.restore(owner, project_at(stage))
    assert f"that {owner} does not have" in problems(project)


def test_verify_fails_if_an_owner_has_another_history_of_the_change(project_at):
    project, other = project_at("closed"), project_at("granted")
    other.push_file("main", "elsewhere")
    other.advance("closed", since="granted")
    project.restore("goal", other)
    report = project.report("verify")
    assert column(report["changes"], "agreed") == [False]
    assert "d: goal and ledger disagree on the merge_commit" in report["problems"]


def test_reconcile_agrees_with_git_until_the_merge_is_taken_back(project_at):
    project = project_at("closed")
    merge, base = project.head(), project.remote_git("rev-parse", "main^1")
    later = project.push_file("main", "later")
    project.remote_git("update-ref", "-d", "refs/heads/work/d")
    before = project.all_rows()
    assert pick(project.ok("reconcile", "--since", later), "compared", "differences") == (1, [])
    project.remote_git("update-ref", "refs/heads/main", base)
    assert f"Ledger has the merge {merge}, but the forge has none" in differences(project)
    shutil.rmtree(project.remote)
    assert "could not be compared" in differences(project)
    assert project.all_rows() == before


def test_reconcile_finds_work_that_went_around_ledger(project_at):
    project = project_at("reviewed")
    assert project.ok("reconcile")["ok"]
    project.remote_git("update-ref", "refs/heads/main", project.head("work/d"))
    assert "Ledger merged nothing" in differences(project)


def test_reconcile_reports_a_spend_that_ledger_has_lost(project_at):
    project = project_at("merged")
    project.restore("ledger", project_at("granted"))
    assert "Ledger" in differences(project)
    assert "verify" in project.refused("ledger", "merge", "d")


def test_reconcile_lists_a_direct_commit_a_squash_and_a_revert(project_at):
    project = project_at("closed").advance("ran", since="planned", directive="e")
    project.git("pull", "-q", "origin", "main")
    project.git("revert", "--no-edit", "-m", "1", "HEAD")
    project.git("merge", "-q", "--squash", "work/e")
    project.git("commit", "-q", "-m", "Squashed")
    project.git("push", "-q", "origin", "main")
    project.push_file("main", "direct")
    commits = project.remote_git("rev-list", "--reverse", "-3", "main").split()
    listed = [line.split()[:3] for line in differences(project).splitlines()]
    assert listed == [["nobody", "approved", commit[:12]] for commit in commits]
    assert len(project.report("reconcile", "--since", commits[1])["differences"]) == 1


def test_reconcile_says_which_merge_brought_a_runs_work(project_at):
    project = project_at("granted").advance("approved", since="planned", directive="e")
    project.run("e", command=["git", "push", "-q", "origin", "work/d:work/e"])
    project.merge()
    said = project.keystone("reconcile").stdout
    assert "merged nothing" not in said
    assert "came with the merge of d" in said or "no differences" in said


def stage(project, owner):
    [found] = [stage for stage in project.ok("vantage", "change", "d")["stages"] if stage["owner"] == owner]
    return found


@pytest.mark.parametrize("then_an_easier_one", [False, True])
def test_a_dropped_change_that_failed_a_check_is_not_shown_as_passed(project_at, then_an_easier_one):
    project = project_at("ran")
    project.report("assurance", "review", "v", "--run", "d-run", "--check", "false")
    if then_an_easier_one:
        project.review()
    project.ok("dispatch", "drop", "d")
    assert stage(project, "assurance")["state"] == "failed"


def test_a_merged_change_shows_its_permits_review_even_without_the_remote(project_at):
    project = project_at("merged")
    project.report("assurance", "review", "later", "--run", "d-run", "--check", "false")
    shutil.rmtree(project.remote)
    assert pick(stage(project, "assurance"), "record", "state") == ("reviews/d-review", "done")
    shown = project.ok("vantage", "change", "d")
    assert (column(shown["checks"], "exit_status"), column(shown["files"], "path")) == ([0], ["d.txt"])


def test_vantage_offers_no_grant_for_a_branch_that_conflicts(project_at):
    project = project_at("reviewed")
    project.push_file("main", "d.txt", "A rival greeting.\n")
    [item] = status(project)["waiting_for_a_person"]
    assert ("conflicts with main" in item["what"], "command" in item) == (True, False)


def test_vantage_shows_the_running_agent_of_a_dropped_directive(project_at):
    project = project_at("approved")
    with project.paused("run", "start", "r", "--directive", "d", "--", "sh", "-c", PAUSE) as process:
        project.ok("dispatch", "drop", "d")
        [item] = status(project)["in_flight"]
    assert (item["record"], f"process {process.pid}" in item["what"]) == ("executions/r", True)


def test_studio_can_be_restarted_on_its_port_at_once(project_at):
    project = project_at()
    port = 0
    for _ in range(2):
        with project.started("studio", "--port", port) as studio:
            address = studio.stdout.readline()
            assert address, studio.stderr.read()
            port = urlsplit(address).port
            # The side that closes first keeps the port in TIME_WAIT.
            with socket.create_connection(("127.0.0.1", port), TIMEOUT) as connection:
                connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert connection.makefile("rb").read().startswith(b"HTTP/1.1 ")
