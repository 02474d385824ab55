"""Keystone's identity, and its ledger on a git remote."""

import json
import signal
from functools import partial

import pytest
from harness import column, pick, race, sleep_past
from keystone_support import AGENT, STAGES

MERGE = ("ledger", "merge", "d")
KILL = "kill -9 $PPID; exit 1"


def permit(project):
    return project.ok("identity", "show", "d")


def assert_untouched(project):
    assert (project.spends(), project.merges()) == (0, [])


def assert_merged_once(project, commit, unapproved=()):
    [merge] = project.merges()
    assert project.remote_git("rev-parse", f"{merge}^2") == commit
    outcome = project.ok("ledger", "show", "d")["outcome"]
    assert outcome == {"outcome": "merged", "commit": commit, "merge_commit": merge}
    project.close()
    assert project.ok("verify")["ok"]
    differences = column(json.loads(project.keystone("reconcile", "--json").stdout)["differences"], "difference")
    assert [text.partition(" by ")[0] for text in differences] == [f"nobody approved {one[:12]}" for one in unapproved]


def kill_merge(project, script):
    assert project.keystone(*MERGE, env=project.around_git(script)).returncode == -signal.SIGKILL


def once(text):
    return f'if [ ! -e "$TMPDIR/once" ]; then touch "$TMPDIR/once"; {text}; fi'


def test_a_permit_is_for_one_exact_merge_and_records_its_spend(project_at):
    project = project_at("granted")
    commit, base = project.head("work/d"), project.head()
    granted = permit(project)
    assert pick(granted, "state", "to") == ("granted", "local:ledger")
    assert pick(granted["merge"], "commit", "review", "remote", "target") == (commit, "d-review", "origin", "main")
    assert project.ok("identity", "show", "--class", "actors", "d-run")["execution"]["command"] == AGENT
    project.merge()
    assert permit(project)["state"] == "spent"
    authors = {row["op"]: row["author"] for row in project.rows("identity")}
    assert pick(authors, "grant", "spend") == ("local:identity", "local:ledger")
    assert project.remote_git("rev-parse", "main^1") == base
    assert project.git("status", "--porcelain", "--branch") == "## main"
    assert_merged_once(project, commit)


def test_a_push_after_the_review_makes_the_grant_stale(project_at):
    project = project_at("reviewed")
    seen = project.basis()
    pushed = project.push_file("work/d", "late")
    refusal = project.report("identity", "grant", "d", "--basis", seen)
    assert pick(refusal, "error", "changed") == ("STALE_BASIS", ["branch"])
    patched = f"{seen.rpartition('=')[0]}={pushed}"
    assert "no finished review" in project.refused("identity", "grant", "d", "--basis", patched)
    assert project.rows("identity") == []


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda project: project.push_file("work/d", "late"), "branch"),
        (lambda project: project.remote_git("update-ref", "-d", "refs/heads/work/d"), "branch"),
        (lambda project: project.ok("dispatch", "edit", "d", "Something else"), "directive"),
        (lambda project: project.ok("dispatch", "drop", "d"), "directive"),
        (lambda project: project.ok("assurance", "finding", "d-review", "A doubt"), "reviews"),
        (lambda project: project.run(run="more", command=["true"]), "runs"),
    ],
    ids=["push", "deletion", "edit", "drop", "finding", "run"],
)
def test_a_change_after_the_grant_makes_the_merge_stale(project_at, change, part):
    project = project_at("granted")
    change(project)
    assert pick(project.report(*MERGE), "error", "changed") == ("STALE_BASIS", [part])
    assert_untouched(project)


def test_a_new_review_and_grant_let_the_later_push_land(project_at):
    project = project_at("granted")
    pushed = project.push_file("work/d", "late")
    project.review(review="again")
    assert project.report(*MERGE)["error"] == "STALE_BASIS"
    project.grant()
    project.merge()
    assert_merged_once(project, pushed)


def test_without_a_live_permit_nothing_is_merged(project_at):
    project = project_at("reviewed")

    def reason():
        return pick(project.report(*MERGE), "error", "reason")

    assert reason() == ("AUTHORITY_INVALID", "none")
    project.grant("d", "--to", "local:someone")
    assert reason() == ("AUTHORITY_INVALID", "other_holder")
    for basis in ("sha256:of-another", ""):
        assert project.report("identity", "revoke", "d", "--basis", basis)["error"] == "STALE_BASIS"
    for _ in range(2):
        assert project.ok("identity", "revoke", "d")["state"] == "revoked"
    assert reason() == ("AUTHORITY_INVALID", "revoked")
    sleep_past(project.grant("d", "--expires", "1s")["expires_at"])
    assert reason() == ("AUTHORITY_INVALID", "expired")
    assert_untouched(project)
    project.advance("merged", since="reviewed")
    assert_merged_once(project, project.head("work/d"))


def test_the_permit_is_spent_once_and_on_no_other_commit(project_at):
    project = project_at("granted")
    commit, other = project.head("work/d"), project.head()
    assert pick(project.report(*MERGE, "--commit", other), "error", "reason") == ("AUTHORITY_INVALID", "other_action")
    assert_untouched(project)
    merged = project.ok(*MERGE, "--commit", commit)
    pushed = project.push_file("work/d", "late")
    project.review(review="again")
    assert project.merge() == merged
    assert project.report(*MERGE, "--commit", pushed)["error"] == "ALREADY_SPENT"
    assert project.report("identity", "revoke", "d")["error"] == "ALREADY_SPENT"
    assert "it is merged" in project.obstacles()
    basis = project.ok("vantage", "change", "d")["basis"].replace(commit, pushed)
    assert project.report("identity", "grant", "d", "--basis", basis)["error"] == "ALREADY_SPENT"
    assert project.spends() == 1
    assert_merged_once(project, commit)


def test_an_old_copy_of_identitys_store_does_not_bring_the_permit_back(project_at):
    project = project_at("merged")
    project.restore("identity", project_at("granted"))
    before = project.rows("ledger")
    assert "verify" in project.refused(*MERGE)
    assert (project.spends(), project.rows("ledger")) == (0, before)


@pytest.mark.parametrize(
    ("script", "spends", "merges"),
    [
        (f'[ "$1" = commit-tree ] && {{ {KILL}; }}', 0, 0),
        (f'[ "$1" = push ] && {{ {KILL}; }}', 1, 0),
        (f'[ "$1" = push ] && {{ "$GIT" "$@"; {KILL}; }}', 1, 1),
    ],
    ids=["before the spend", "after the spend", "after the push"],
)
def test_a_killed_merge_is_finished_by_running_it_again(project_at, script, spends, merges):
    project = project_at("granted")
    commit = project.head("work/d")
    kill_merge(project, script)
    assert (project.spends(), len(project.merges())) == (spends, merges)
    assert "has no merge" in project.refused("dispatch", "close", "d")
    assert project.ok("vantage", "status")["next"][0]["command"] == "keystone ledger merge d"
    meanwhile = project.push_file("main", "meanwhile")
    if spends:
        assert "spent with no outcome" in project.report("reconcile")["differences"][0]["difference"]
        project.push_file("work/d", "unreviewed")
    project.merge()
    assert project.spends() == 1
    assert project.remote_git("ls-tree", "--name-only", "main").split() == ["README", "d.txt", "meanwhile"]
    assert_merged_once(project, commit, [meanwhile])


def test_a_merge_killed_at_each_call_of_git_in_turn_happens_once(project_at):
    project = project_at("granted")
    count = 'echo >> "$TMPDIR/calls"; [ $(wc -l < "$TMPDIR/calls") = $FATAL ] && { "$GIT" "$@"; ' + KILL + "; }"
    shim = project.around_git(count)
    for fatal in range(1, 100):
        (project.folder / "tmp" / "calls").write_text("")
        if (status := project.keystone(*MERGE, env={**shim, "FATAL": fatal}).returncode) != -signal.SIGKILL:
            break
    assert (status, fatal > 5, project.spends()) == (0, True, 1)
    assert_merged_once(project, project.head("work/d"))


def test_a_push_whose_answer_was_lost_is_found(project_at):
    project = project_at("granted")
    project.ok(*MERGE, env=project.around_git('[ "$1" = push ] && { "$GIT" "$@"; exit 1; }'))
    assert_merged_once(project, project.head("work/d"))


@pytest.mark.parametrize("rewound", [False, True])
def test_a_target_that_moves_just_before_the_push_is_not_overwritten(project_at, rewound):
    project = project_at("granted")
    earlier, later = project.head(), project.push_file("main", "rival")
    before, after = (later, earlier) if rewound else (earlier, later)
    project.remote_git("update-ref", "refs/heads/main", before)
    move = once(f'"$GIT" --git-dir ../remote.git update-ref refs/heads/main {after}')
    project.ok(*MERGE, env=project.around_git(f'[ "$1" = push ] && {move}'))
    assert project.remote_git("rev-parse", "main^1") == after
    assert_merged_once(project, project.head("work/d"), [] if rewound else [later])


def test_a_merge_pushes_nothing_but_the_target_and_its_evidence(project_at):
    project = project_at("granted")
    project.git("tag", "-a", "-m", "Not for others", "private", "work/d")
    project.git("config", "push.followTags", "true")
    project.merge()
    refs = project.remote_git("for-each-ref", "--format=%(refname)").split()
    assert refs == ["refs/heads/main", "refs/heads/work/d", "refs/keystone/evidence"]


def test_a_conflict_is_found_before_the_spend(project_at):
    project = project_at("granted")
    project.push_file("main", "d.txt", "A rival greeting.\n")
    assert "conflicts with main" in project.refused(*MERGE)
    assert_untouched(project)


def test_a_conflict_after_the_spend_fails_the_merge_and_needs_a_new_permit(project_at):
    project = project_at("granted")
    kill_merge(project, f'[ "$1" = push ] && {{ {KILL}; }}')
    rival = project.push_file("main", "d.txt", "A rival greeting.\n")
    for _ in range(2):
        assert project.report(*MERGE)["outcome"]["outcome"] == "failed"
    assert "has no merge" in project.refused("dispatch", "close", "d")
    project.push_file("work/d", "d.txt", "A rival greeting.\n")
    mended = project.push_file("work/d", "another.txt")
    project.review(review="again")
    assert project.report(*MERGE)["outcome"]["outcome"] == "failed"
    project.advance("merged", since="reviewed")
    assert project.spends() == 2
    assert_merged_once(project, mended, [rival])


@pytest.mark.parametrize("abandoned", [False, True])
def test_a_hooks_refusal_is_kept_and_the_merge_can_be_tried_again_or_abandoned(project_at, abandoned):
    project = project_at("granted")
    hook = project.script("remote.git/hooks/pre-receive", "echo main is frozen; exit 1")
    assert "main is frozen" in project.refused(*MERGE)
    [answer] = project.ok("ledger", "show", "d")["answers"]
    assert (answer["merged"], "main is frozen" in answer["message"], project.merges()) == (False, True, [])
    hook.unlink()
    if abandoned:
        for _ in range(2):
            assert project.ok("ledger", "abandon", "d", "Frozen")["outcome"]["reason"] == "abandoned: Frozen"
        assert project.report(*MERGE)["outcome"]["outcome"] == "failed"
        project.grant()
    project.merge()
    assert project.spends() == 1 + abandoned
    assert_merged_once(project, project.head("work/d"))


def test_a_merge_that_happened_cannot_be_abandoned(project_at):
    project = project_at("granted")
    assert "no permit is spent" in project.refused("ledger", "abandon", "d", "Too slow")
    kill_merge(project, f'[ "$1" = push ] && {{ "$GIT" "$@"; {KILL}; }}')
    assert project.report("ledger", "abandon", "d", "Too slow")["outcome"]["outcome"] == "merged"
    assert_merged_once(project, project.head("work/d"))


def test_a_remote_that_is_away_costs_no_permit(project_at):
    project = project_at("granted")
    away = project.remote.rename(project.folder / "away")
    assert "git ls-remote failed" in project.refused(*MERGE)
    away.rename(project.remote)
    assert_untouched(project)


def test_merges_of_one_change_at_once_make_one(project_at):
    project = project_at("granted")
    looks = [partial(project.ok, "vantage", "status"), partial(project.ok, "goal", "show", "g")]
    results = race([project.merge] * 4 + looks)
    assert results[1:4] == results[:3]
    assert project.spends() == 1
    assert column(race([project.close] * 4), "state") == ["closed"] * 4
    assert_merged_once(project, project.head("work/d"))


def test_changes_merged_at_once_all_land(project_at):
    project = project_at("granted")
    project.advance("granted", since="planned", directive="e")
    race([partial(project.advance, "closed", "granted", name) for name in "de"])
    assert project.remote_git("ls-tree", "--name-only", "main").split() == ["README", "d.txt", "e.txt"]
    assert len(project.merges()) == project.spends() == 2
    assert column(project.ok("verify")["changes"], "agreed") == [True, True]


def test_of_a_merge_and_a_revocation_at_once_one_wins(project_at):
    project = project_at("granted")
    merge, revoke = race([partial(project.keystone, *MERGE), partial(project.keystone, "identity", "revoke", "d")])
    assert (merge.returncode, revoke.returncode, len(project.merges())) in [(0, 1, 1), (1, 0, 0)]


@pytest.mark.parametrize("stage", STAGES[1:])
def test_a_step_that_is_repeated_writes_nothing(project_at, stage):
    project = project_at(stage)
    before = project.all_rows(), project.remote_git("show-ref")
    project.advance(stage, since=STAGES[STAGES.index(stage) - 1])
    assert (project.all_rows(), project.remote_git("show-ref")) == before


def test_all_steps_can_be_repeated_after_the_branch_is_deleted(project_at):
    project = project_at("closed")
    basis = project_at("reviewed").basis()
    project.remote_git("update-ref", "-d", "refs/heads/work/d")
    before = project.all_rows()
    project.advance("reviewed")
    assert project.ok("identity", "grant", "d", "--basis", basis)["state"] == "spent"
    project.advance("closed", since="granted")
    assert project.all_rows() == before


@pytest.mark.parametrize("owner", ["planner", "dispatch"])
def test_a_closing_that_stopped_short_of_an_owner_is_finished_by_another(project_at, owner):
    project = project_at("closed")
    project.restore(owner, project_at("merged"))
    assert f"{owner} has no record of the merge" in " ".join(project.report("verify")["problems"])
    assert_merged_once(project, project.head("work/d"))
