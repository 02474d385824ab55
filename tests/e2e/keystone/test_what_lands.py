"""What reaches the target is one directive's work, whole, and has passed its checks as the target then has it."""

import signal

import pytest
from harness import column
from keystone_support import PAUSE, Project, agent

MERGE = ("ledger", "merge", "d")
# It passes on the change `d` and on a target that has the file `rival`, but not on their merge.
NOT_BOTH = "! ls d.txt rival"
COMMIT = 'git add -A; git commit -q -m Work; git push -q origin "HEAD:refs/heads/$KEYSTONE_BRANCH"'


def shell(script):
    return ["sh", "-ec", script]


def review(name, check=None, run="d-run"):
    return ["assurance", "review", name, "--run", run, *(["--check", check] if check else [])]


def stages(project, directive="d"):
    return {stage["owner"]: stage for stage in project.ok("vantage", "change", directive)["stages"]}


def test_two_changes_that_pass_alone_and_fail_together_do_not_both_land(project_at):
    project = project_at("ran")
    project.review(check=NOT_BOTH)
    project.grant()
    project.advance("approved", since="planned", directive="e").run("e", command=agent("touch rival"))
    project.advance("merged", since="ran", directive="e")
    assert "on the merge with the target" in project.refused(*MERGE)
    assert (project.landed(), project.spends()) == (["README", "rival"], 1)
    assert NOT_BOTH in project.obstacles()


def test_the_checks_run_again_on_the_merge_with_a_moved_target_before_the_spend(project_at):
    project = project_at("ran")
    note = '{ git rev-parse HEAD^{tree}; ksidentity list | grep -c spent; } >> "$TMPDIR/seen"; true'
    project.review(check=note)
    project.grant()
    project.push_file("main", "meanwhile")
    project.merge()
    trees = project.remote_git("rev-parse", "work/d^{tree}", "main^{tree}").split()
    assert (project.folder / "tmp" / "seen").read_text().split() == [trees[0], "0", trees[1], "0"]
    project.close()
    assert project.ok("verify")["ok"]


def test_a_target_that_moves_after_the_spend_is_checked_too(project_at):
    project = project_at("ran")
    project.review(check=NOT_BOTH)
    project.grant()
    killer = project.around_git('[ "$1" = push ] && { kill -9 $PPID; exit 1; }')
    assert (project.keystone(*MERGE, env=killer).returncode, project.spends()) == (-signal.SIGKILL, 1)
    project.push_file("main", "rival")
    outcome = project.report(*MERGE)["outcome"]
    assert (outcome["outcome"], NOT_BOTH in outcome["reason"], project.merges()) == ("failed", True, [])


def test_a_second_run_in_one_work_tree_is_refused_and_may_have_another(project_at):
    project = project_at("approved").advance("approved", since="planned", directive="e")
    project.git("worktree", "add", "-q", project.folder / "linked")
    second = ("run", "start", "second", "--directive", "e", "--", "true")
    with project.paused("run", "start", "first", "--directive", "d", "--", *shell(PAUSE)):
        assert "another run is using this work tree" in project.refused(*second)
        assert project.ok(*second, cwd=project.folder / "linked")["state"] == "finished"


@pytest.mark.parametrize("branch", ["work/e", "work/d"])
def test_dropped_work_does_not_land_with_the_next_directive(project_at, branch):
    project = project_at("ran")
    project.ok("dispatch", "drop", "d")
    project.git("checkout", "-q", "work/d")
    project.ok("dispatch", "create", "e", "Carry on.", "--goal", "g", "--branch", branch)
    project.advance("reviewed", since="directed", directive="e")
    assert "the work of the directive d" in project.obstacles("e")
    basis = project.ok("vantage", "change", "e")["basis"]
    assert "may not land" in project.refused("identity", "grant", "e", "--basis", basis)

    project.run("e", run="afresh", command=agent("touch wanted"))
    project.review("e", review="again", run="afresh")
    project.advance("merged", since="reviewed", directive="e")
    assert project.landed() == ["README", "wanted"]


def test_dropped_work_does_not_land_after_a_rebase(project_at):
    project = project_at("ran")
    project.ok("dispatch", "drop", "d")
    project.git("checkout", "-q", "work/d")
    project.push_file("main", "meanwhile")
    project.advance("approved", since="planned", directive="e")
    project.run("e", command=shell(f"git checkout -q -b work/e; git pull -q --rebase origin main; touch e; {COMMIT}"))
    project.review("e")
    assert "start again from main" in project.obstacles("e")


def test_the_dropped_work_of_a_killed_run_does_not_land_from_its_branch(project_at):
    project = project_at("approved")
    script = f"git checkout -q -b work/d; touch unwanted; {COMMIT}; {PAUSE}"
    with project.paused("run", "start", "r", "--directive", "d", "--", *shell(script)) as process:
        process.kill()
    project.ok("dispatch", "drop", "d")
    project.ok("dispatch", "create", "e", "Something else.", "--goal", "g", "--branch", "work/d")
    project.advance("reviewed", since="directed", directive="e")
    assert "start again from main" in project.obstacles("e")


def test_a_persons_unpushed_commit_does_not_land_with_an_agents_work(project_at):
    project = project_at("approved")
    project.git("commit", "-q", "--allow-empty", "-m", "Private")
    project.advance("reviewed", since="approved")
    assert "was there before its agent ran" in project.obstacles()


def test_uncommitted_and_unpushed_work_holds_a_change_back(project_at):
    project = project_at("approved")
    project.run(command=shell(f"git checkout -q -b work/d; touch one; {COMMIT}; touch two"))
    project.review()
    assert "left these uncommitted: two" in project.obstacles()
    project.run(run="second", command=shell("git add two; git commit -q -m Two"))
    assert "does not hold the work of the run second" in project.obstacles()
    project.git("push", "-q", "origin", "work/d")
    project.review(review="again", run="second")
    assert stages(project)["run"]["what"] == "made 2 commits in 2 runs"
    project.advance("merged", since="reviewed")
    assert project.landed() == ["README", "one", "two"]


def test_files_that_were_lying_about_are_blocked_or_called_out(project_at):
    project = project_at("approved")
    project.run(command=["touch", "dropped"])
    project.ok("dispatch", "drop", "d")
    (project.work / "notes").touch()
    project.advance("reviewed", since="planned", directive="e")
    answer = project.report("assurance", "may-land", "e")
    assert answer["obstacles"] == ["it holds dropped, which the directive d left uncommitted"]
    assert [warning.split()[0] for warning in answer["warnings"]] == ["notes"]


@pytest.mark.parametrize("commits", ["", "git commit -q --allow-empty -m Nothing;"], ids=["none", "empty"])
def test_an_empty_change_is_no_merge(project_at, commits):
    project = project_at("approved")
    project.run(command=shell(f"{commits} git push -q origin HEAD:refs/heads/work/d"))
    project.review()
    assert project.obstacles() == "it would change nothing in main"
    basis = project.ok("vantage", "change", "d")["basis"]
    assert "change nothing" in project.refused("identity", "grant", "d", "--basis", basis)


def test_a_blocking_finding_outlives_new_commits_and_a_new_text(project_at):
    project = project_at("reviewed")
    project.ok("assurance", "finding", "d-review", "It leaks", "--blocking")
    project.ok("dispatch", "edit", "d", "Greet them twice.")
    project.approve()
    project.run(run="second")
    project.review(review="again", run="second")
    assert project.obstacles() == "finding 1 of the review d-review blocks it"


def test_a_failed_check_stands_until_that_check_passes(project_at):
    project = project_at("ran")
    project.report(*review("hard", "test -f mended"))
    project.ok(*review("easy", "true"))
    assert "test -f mended" in project.obstacles()
    project.push_file("work/d", "mended")
    project.ok(*review("easy-again", "true"))
    assert "test -f mended" in project.obstacles()
    assert "--check 'test -f mended'" in project.ok("vantage", "status")["next"][0]["command"]
    project.ok(*review("hard-again", "test -f mended"))
    assert project.basis()


def test_a_mistyped_check_can_be_withdrawn_and_a_required_one_cannot(project_at):
    project = project_at("ran")
    project.ok("init", "--check", "true")
    project.report(*review("v", "tset"))
    withdraw = ("assurance", "withdraw", "v", "A slip", "--check")
    assert "requires that check" in project.refused(*withdraw, "true")
    assert "no such check" in project.refused(*withdraw, "other")
    assert project.ok(*withdraw, "tset")["by"] == "Tester <tester@example.invalid>"
    project.advance("closed", since="reviewed")
    assert project.ok("verify")["ok"]
    assert project.ok("reconcile")["ok"]


def test_required_checks_come_from_the_settings_and_never_from_the_branch(project_at):
    project = project_at("granted")
    project.ok("init", "--check", "test -f required")
    assert "a required check has not run on it" in project.refused(*MERGE)
    project.push_file("work/d", ".keystone/settings.json", '{"checks": ["true"]}')
    checks = project.report(*review("v", "true"))["verdict"]["checks"]
    assert [(check["command"], check["exit_status"]) for check in checks] == [("test -f required", 1), ("true", 0)]
    project.push_file("work/d", "required")
    assert column(project.ok(*review("w"))["verdict"]["checks"], "exit_status") == [0]
    assert project.basis()
    assert project.spends() == 0


def test_a_change_to_a_file_that_a_check_names_is_called_out(project_at):
    project = project_at("ran")
    project.ok("init", "--check", "sh ./ci/check.sh", "--check", "true || make test", "--check", "test -f README")
    for name in ("ci/check.sh", "Makefile"):
        project.push_file("work/d", name, "true\n")
    project.ok(*review("v"))
    warnings = project.ok("assurance", "may-land", "d")["warnings"]
    assert [warning.rpartition(": ")[2] for warning in warnings] == ["ci/check.sh", "Makefile"]
    assert warnings[0] in project.text("vantage", "status")
    assert warnings[0] in project.text("vantage", "change", "d")


def test_the_target_is_the_remotes_default_branch(tmp_path):
    project = Project.create(tmp_path, init=False)
    project.remote_git("branch", "trunk", "main")
    project.remote_git("symbolic-ref", "HEAD", "refs/heads/trunk")
    assert project.ok("init")["target"] == "trunk"
    project.advance("merged")
    assert (project.remote_git("rev-parse", "trunk^2"), project.merges()) == (project.head("work/d"), [])


def test_a_permit_does_not_follow_the_remote_to_another_address(project_at):
    project = project_at("granted")
    project.git("clone", "-q", "--bare", project.remote, "../other.git")
    for change in ("remote.origin.pushurl", "remote.origin.url"):
        project.git("config", change, "../other.git")
        assert project.report(*MERGE)["reason"] == "other_address"
        project.git("config", change, "../remote.git")
    assert project.spends() == 0
    assert project.merge()["outcome"]["outcome"] == "merged"


def test_the_merge_is_signed_if_the_users_git_signs(project_at):
    project = project_at("granted")
    project.script(
        "remote.git/hooks/pre-receive",
        'while read -r old new ref; do git cat-file commit "$new" | grep -q ^gpgsig || exit 1; done',
    )
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "false")
    assert "sign" in project.refused(*MERGE)
    assert project.spends() == 0
    signer = r"""cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'"""
    project.git("config", "gpg.program", project.script("gpg", signer))
    assert project.merge()["outcome"]["merge_commit"] == project.head()
    assert project.remote_git("for-each-ref", "refs/keystone/evidence")
