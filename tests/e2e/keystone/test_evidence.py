"""The evidence that landing publishes, and `why` and `audit` in clones that have nothing else."""

import json

import pytest
from harness import column, pick
from keystone_delivery import AGENT, CHECK, EDIT, EVIDENCE, PERSON, delivery
from keystone_mocks import GITHUB_TOKEN, REPOSITORY, GitHub, preceded_by

# On one worker, so that `history` is made once.
pytestmark = pytest.mark.xdist_group("evidence")

SECRET = "sk-0123456789abcdefghij"
TWO_COMMITS = f"{EDIT}; git add .; git commit -q -m First; echo Second > second.txt"


@pytest.fixture
def project(tmp_path_factory):
    return delivery(tmp_path_factory)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    project = delivery(tmp_path_factory)
    project.add_plan(a=[], b=[])
    project.do_work("-j", 2)
    project.ok("rework", "b", "Add a line.")
    project.act("b", "echo More >> b.txt")
    project.do_work()
    for change in "ab":
        project.land(change)
    return project


@pytest.fixture
def landed(history, tmp_path_factory):
    """The steps `a` and `b` are on the target, `b` after a rework."""
    return history.copy(tmp_path_factory.mktemp("landed"))


def faults(clone, *flags):
    """The commits that a failing audit names, and its other complaints."""
    [target] = clone.report("audit", *flags)["targets"]
    return set(column(target["unapproved"], "commit")), target["problems"]


def change_behind(clone, place, **options):
    return clone.ok("why", place, **options)["evidence"]["directive"]


@pytest.mark.parametrize(
    "flags",
    [[], ["--depth=1"], ["--filter=blob:none"], ["--filter=tree:0"], ["--origin=upstream"]],
    ids=["whole", "shallow", "blobless", "treeless", "other-remote"],
)
def test_any_clone_can_explain_a_line_and_audit_with_no_init(landed, flags):
    landed.remote_git("config", "uploadpack.allowFilter", "true")
    clone = landed.clone("fresh", *flags)
    evidence = clone.ok("why", "b.txt:2")["evidence"]
    assert pick(evidence, "purpose", "instructions", "reworks") == ("Greet the users", "Make b.", ["Add a line."])
    assert pick(evidence, "agent", "approver", "merge_commit") == (AGENT, PERSON, landed.head())
    assert evidence["checks"] == [{"command": CHECK, "passed": True}]
    assert change_behind(clone, "a.txt:1") == "a"
    assert "before Keystone" in clone.report("why", "README:1")["reason"]
    assert clone.ok("audit")["targets"][0]["approved"] == 5
    direct = landed.push_file("main", "direct")
    assert faults(clone) == ({direct}, [])
    assert "nobody approved" in clone.report("why", "direct:1")["reason"]
    assert not list(clone.work.rglob("*keystone"))


@pytest.mark.heavy
def test_a_shallow_clone_that_reaches_the_start_by_a_branch_still_sees_the_whole_target(project):
    for change in "abc":
        project.add(change)
    project.do_work("-j", 3)
    direct = project.push_file("main", "direct")
    for change in "abc":
        project.land(change)
    assert faults(project.clone("fresh", "--depth=3")) == ({direct}, [])


def test_why_follows_the_users_own_file_and_refuses_a_place_that_is_none(landed):
    clone = landed.clone("fresh")
    (clone.work / "inner").mkdir()
    assert change_behind(clone, "../a.txt:1", cwd=clone.work / "inner") == "a"
    (clone.work / "a.txt").write_text("Mine\nWork of a\n")
    assert "not yet on main" in clone.report("why", "a.txt:1")["reason"]
    assert change_behind(clone, "a.txt:2") == "a"
    for place in ("a.txt", "a.txt:0", ":1"):
        assert "FILE:LINE" in clone.refused("why", place, status=2)
    assert "a.txt" in clone.refused("why", "a.txt:9")
    assert "absent" in clone.refused("why", "absent:1")


def test_a_revert_and_the_merge_of_a_pull_are_not_approved(landed):
    landed.git("commit", "-q", "--allow-empty", "-m", "Mine")
    landed.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    landed.git("revert", "--no-edit", "-m", "1", landed.head())
    landed.git("push", "-q", "origin", "main")
    clone = landed.clone("fresh")
    assert faults(clone) == (set(landed.git("rev-list", "--first-parent", "-3", "main").split()), [])
    assert change_behind(clone, "a.txt:1") == "a"
    assert clone.ok("audit", "--since", landed.head())["ok"]


def test_a_merge_that_was_rewritten_or_pushed_away_fails_the_audit(landed):
    merge = landed.head()
    message = landed.remote_git("log", "-1", "--format=%B", merge)
    copy = landed.remote_git("commit-tree", f"{merge}^^{{tree}}", "-p", f"{merge}^", "-m", message)
    clone = landed.clone("fresh")
    lost = [f"main no longer has the merge {merge[:12]} of b"]
    for head, unapproved in [(copy, {copy}), (f"{merge}^", set())]:
        landed.remote_git("update-ref", "refs/heads/main", head)
        assert faults(clone) == (unapproved, lost)
    landed.remote_git("update-ref", "refs/heads/main", landed.remote_git("commit-tree", "main^{tree}", "-m", "Anew"))
    assert "where its audit starts" in faults(clone)[1][0]


def test_an_agents_own_push_to_the_target_fails_the_audit_before_anything_has_landed(project):
    project.add("a", f"{EDIT}; git add .; git commit -q -m Mine; git push -q origin HEAD:main")
    assert project.do_work(status=1) == {"a": "empty"}
    assert faults(project) == ({project.head()}, [])
    assert EVIDENCE in project.clone("fresh").refused("audit")


@pytest.mark.parametrize("method", ["squash", "rebase"])
@pytest.mark.parametrize("is_overtaken", [False, True], ids=["alone", "overtaken"])
@pytest.mark.heavy
def test_a_squash_or_a_rebase_approves_its_own_commits_and_no_others(project, method, is_overtaken):
    project.settings["GITHUB_TOKEN"] = GITHUB_TOKEN
    direct = set()
    with GitHub(project).running() as github:
        if is_overtaken:
            github.on_next("PUT", preceded_by(lambda: direct.add(project.push_file("main", "direct"))))
        project.deliver("a", TWO_COMMITS, "--github", REPOSITORY, "--github-api", github.url, "--merge-method", method)
    clone = project.clone("fresh")
    assert [change_behind(clone, place) for place in ("a.txt:1", "second.txt:1")] == ["a", "a"]
    assert faults(clone) == (direct, []) if is_overtaken else clone.ok("audit")["ok"]


def test_evidence_that_the_remote_refused_is_published_by_landing_again(project):
    hook = project.script("remote.git/hooks/update", f'test "$1" != {EVIDENCE}')
    project.add("a")
    project.do_work()
    answer = project.report(*project.landing("a"))
    assert (answer["merge_commit"], "not published" in answer["remarks"][0]) == (project.head(), True)
    assert project.ok("audit")["unpublished"] == ["a"]
    clone = project.clone("fresh")
    clone.refused("audit")
    hook.unlink()
    project.ok("land", "a")
    assert (change_behind(clone, "a.txt:1"), len(project.merges())) == ("a", 1)


def test_evidence_that_was_deleted_fails_the_audit_until_it_is_published_again(landed):
    landed.remote_git("update-ref", "-d", EVIDENCE)
    clone = landed.clone("fresh")
    assert EVIDENCE in clone.refused("audit")
    landed.ok("land", "a")
    assert clone.ok("audit")["ok"]


@pytest.mark.heavy
def test_two_clones_land_in_turn(project):
    other = project.clone("other").set_up()
    other.git("config", "user.name", "Other")
    for clone, change in [(project, "a"), (other, "b"), (project, "c")]:
        clone.deliver(change)
    fresh = project.clone("fresh")
    approvers = [fresh.ok("why", f"{change}.txt:1")["evidence"]["approver"].split()[0] for change in "abc"]
    assert approvers == ["Tester", "Other", "Tester"]
    assert fresh.ok("audit")["ok"]
    for clone in (project, other):
        clone.assert_sound()


@pytest.mark.heavy
def test_a_clone_that_was_set_up_later_and_lands_first_hides_no_commit_from_the_earlier_one(project):
    direct = project.push_file("main", "direct")
    project.clone("other").set_up().deliver("a")
    assert faults(project) == ({direct}, [])


def test_the_evidence_holds_no_output_no_path_and_no_secret(project):
    project.settings["SERVICE_API_KEY"] = SECRET
    project.ok("init", "--agent", f"KEY={SECRET}; {AGENT}", "--check", f"{CHECK} --token {SECRET}")
    project.check_with("echo Said by the check; pwd")
    project.act("a", f"{EDIT}; echo Said by the agent; pwd")
    project.ok("add", "a", f"Call the service with {SECRET}.")
    project.ok("rework", "a", f"Use {SECRET}.")
    project.do_work()
    # The shell in which a person lands need not be the one that has the agents' keys.
    del project.settings["SERVICE_API_KEY"]
    project.land("a")
    published = project.remote_git("log", "--patch", EVIDENCE, "main")
    assert "Call the service with" in published
    assert [text for text in ("Said by", str(project.folder), SECRET) if text in published] == []
    evidence = json.loads(project.content(f"{project.head()}.json", EVIDENCE))
    assert evidence["digests"]["directive"] in project.text("verify")
