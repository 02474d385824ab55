"""Keystone's assurance."""

from harness import column
from keystone_support import PAUSE

REVIEW = ("assurance", "review", "v", "--run", "d-run")


def test_checks_see_the_pushed_commit_and_nothing_else(project_at):
    project = project_at("ran")
    pushed = project.push_file("work/d", "late")
    (project.work / "untracked").touch()
    verdict = project.ok(*REVIEW, "--check", "git rev-parse HEAD", "--check", "ls; touch litter")["verdict"]
    assert column(verdict["checks"], "output") == [f"{pushed}\n", "README\nd.txt\nlate\n"]
    assert project.git("status", "--porcelain", "--branch") == "## main\n?? untracked"
    assert not any((project.folder / "tmp").iterdir())
    assert project.ok("assurance", "may-land", "d")["commit"] == verdict["commit"] == pushed


def test_a_review_from_a_git_hook_leaves_the_users_checkout_alone(project_at):
    project = project_at("ran")
    as_in_a_hook = {"GIT_DIR": project.work / ".git", "GIT_INDEX_FILE": project.work / ".git" / "index"}
    result = project.keystone(*REVIEW, "--check", "test -f README -a -f d.txt", env=as_in_a_hook)
    assert project.git("status", "--porcelain", "--branch") == "## main"
    assert result.returncode == 0, result.stderr


def test_a_failed_check_is_kept_and_stops_the_landing(project_at):
    project = project_at("ran")
    assert "no finished review" in project.obstacles()
    verdict = project.report(*REVIEW, "--check", "echo broken >&2; exit 4", "--check", "true")["verdict"]
    assert [(check["exit_status"], check["output"]) for check in verdict["checks"]] == [(4, "broken\n"), (0, "")]
    assert "a check failed" in project.obstacles()
    assert "differs" in project.refused(*REVIEW, "--check", "true")
    assert "--check" in project.refused(*REVIEW, status=2)


def test_a_blocking_finding_stands_until_it_is_resolved(project_at):
    project = project_at("reviewed")
    project.ok("assurance", "finding", "d-review", "A typo")
    assert project.ok("assurance", "may-land", "d")["may_land"]
    for _ in range(2):
        assert project.ok("assurance", "finding", "d-review", "It leaks", "--blocking")["number"] == 2
    project.review(review="second-opinion")
    assert project.obstacles() == "finding 2 of the review d-review blocks it"
    for number in (0, 3):
        assert "no finding" in project.refused("assurance", "resolve", "d-review", number, "Fine")
    project.ok("assurance", "resolve", "d-review", 2, "It is freed later")
    assert project.ok("assurance", "may-land", "d")["may_land"]
    findings = project.ok("assurance", "show", "d-review")["findings"]
    assert column(findings, "resolution") == [None, "It is freed later"]


def test_the_answer_is_about_the_branch_as_it_is_now(project_at):
    project = project_at("reviewed")
    pushed = project.push_file("work/d", "late")
    assert f"{pushed[:12]}, which has no finished review" in project.obstacles()
    assert "choose another id" in project.refused(*REVIEW[:2], "d-review", *REVIEW[3:], "--check", "test -f README")
    project.remote_git("update-ref", "refs/heads/work/d", project.head())
    assert "does not hold the work" in project.refused(*REVIEW, "--check", "true")
    project.remote_git("update-ref", "-d", "refs/heads/work/d")
    assert "no branch" in project.obstacles()
    assert "push it first" in project.refused(*REVIEW, "--check", "true")


def test_work_on_an_earlier_text_may_not_land(project_at):
    project = project_at("reviewed")
    project.ok("dispatch", "edit", "d", "Something else")
    assert "not approved" in project.obstacles()
    project.approve()
    project.review(review="again")
    assert "earlier text" in project.obstacles()


def test_no_store_is_locked_while_a_check_works_and_a_push_meanwhile_is_not_covered(project_at):
    project = project_at("ran")
    with project.paused(*REVIEW, "--check", PAUSE) as process:
        project.ok("init")
        project.ok("assurance", "finding", "v", "Seen while it ran")
        assert column(project.ok("vantage", "status")["in_flight"], "record") == ["reviews/v"]
        project.push_file("work/d", "late")
    assert process.returncode == 0
    assert "no finished review" in project.obstacles()


def test_a_review_that_was_killed_counts_for_nothing_until_it_is_run_again(project_at):
    project = project_at("ran")
    check = f'[ -e "$TMPDIR/once" ] && exit; touch "$TMPDIR/once"; {PAUSE}'
    with project.paused(*REVIEW, "--check", check) as process:
        process.kill()
    assert "no finished review" in project.obstacles()
    assert project.ok(*REVIEW, "--check", check)["verdict"]["passed"]
