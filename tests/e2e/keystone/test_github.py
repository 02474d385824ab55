"""Ledger and reconcile through GitHub's pull-request API."""

import json
import shutil

import pytest
from harness import TIMEOUT, column, pick
from keystone_mocks import (
    ESCAPES,
    GITHUB_TOKEN,
    REPOSITORY,
    Answer,
    GitHub,
    Pause,
    break_off,
    hang_up,
    invalid_pull,
    is_inert,
    lose_answer,
    preceded_by,
    refuse,
    stored_bytes,
)
from keystone_support import prepared


@pytest.fixture
def project(tmp_path_factory):
    granted = prepared(tmp_path_factory, "granted")
    granted.settings["GITHUB_TOKEN"] = GITHUB_TOKEN
    return granted


@pytest.fixture
def github(project):
    with GitHub(project).running() as mock:
        yield mock


@pytest.fixture
def merge(github):
    return ["ledger", "merge", "d", "--github", REPOSITORY, "--github-api", github.url]


def permit_state(project):
    return project.ok("identity", "show", "d")["state"]


def differences(project):
    return " ".join(column(project.report("reconcile")["differences"], "difference"))


def assert_merged_once(project, github, record):
    [commit] = project.merges()
    reviewed = project.remote_git("rev-parse", f"{commit}^2")
    assert record["outcome"] == {"outcome": "merged", "commit": reviewed, "merge_commit": commit}
    assert [pull.merge_commit for pull in github.pulls] == [commit]


def test_a_change_is_merged_through_a_new_pull_request(project, github, merge):
    reviewed = project.head("work/d")
    record = project.ok(*merge)
    assert_merged_once(project, github, record)
    assert pick(record["proposal"]["forge"], "api", "repository", "pull") == (github.url, REPOSITORY, 1)
    assert project.ok("dispatch", "show", "d")["digest"] in github.pulls[0].body
    [request] = github.sent("PUT")
    assert pick(request.body, "sha", "merge_method") == (reviewed, "merge")
    assert request.headers["Accept"] == "application/vnd.github+json"
    assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"

    asked = len(github.requests)
    assert project.ok(*merge) == record
    assert len(github.requests) == asked

    project.remote_git("update-ref", "-d", "refs/heads/work/d")
    assert project.close()["state"] == "closed"
    assert project.ok("verify")["ok"]
    assert project.ok("reconcile") == {"ok": True, "compared": 1, "differences": []}
    assert GITHUB_TOKEN.encode() not in stored_bytes(project)


def test_the_branchs_open_pull_request_is_the_one_merged(project, github, merge):
    project.remote_git("branch", "release", "main")
    github.close(github.open())
    ours = github.open()
    github.open(base="release")
    github.open("release")
    github.undecided_answers = 2
    record = project.ok(*merge)
    assert record["proposal"]["forge"]["pull"] == ours.number
    assert project.merges() == [ours.merge_commit]
    assert github.sent("POST") == []


def test_no_pull_request_is_opened_without_a_good_permit(project, github, merge):
    project.push_file("work/d", "late")
    assert "STALE_BASIS" in project.refused(*merge)
    project.ok("identity", "revoke", "d")
    assert "revoked" in project.refused(*merge)
    assert github.requests == []


def test_no_pull_request_is_opened_for_another_commit(project, github, merge):
    assert "AUTHORITY_INVALID" in project.refused(*merge, "--commit", project.head())
    assert github.pulls == []
    assert_merged_once(project, github, project.ok(*merge, "--commit", project.head("work/d")))


def test_a_pull_request_that_is_not_the_permitted_merge_spends_nothing(project, github, merge):
    project.remote_git("branch", "release", "main")
    project.remote_git("branch", "other", "work/d")
    project.push_file("other", "unreviewed")
    github.open("other")
    github.open(base="release")
    github.close(github.open())
    for number, cause in enumerate(["not at the reviewed commit", "into release, not main", "is closed", "404"], 1):
        assert cause in project.refused(*merge, "--pull", number)
    project.push_file("main", "d.txt", "Something else.\n")
    assert "conflicts with main" in project.refused(*merge)
    assert permit_state(project) == "granted"
    assert github.sent("PUT") == []


def test_a_draft_spends_nothing(project, github, merge):
    pull = github.open(draft=True)
    assert "draft" in project.refused(*merge)
    assert permit_state(project) == "granted"
    pull.draft = False
    assert_merged_once(project, github, project.ok(*merge))


def test_errors_before_the_spend_leave_the_permit_good(project, github, merge):
    for token, cause in [("ghp_wrong", "HTTP 401: Bad credentials"), ("", "HTTP 404: Not Found")]:
        complaint = project.refused(*merge, env={"GITHUB_TOKEN": token})
        assert cause in complaint
        assert "GITHUB_TOKEN" in complaint
    for method, fault, cause in [
        ("GET", refuse(403, {"message": "API rate limit exceeded"}), "HTTP 403: API rate limit exceeded"),
        ("GET", refuse(502, b"<html>Bad gateway</html>"), "HTTP 502"),
        ("GET", refuse(200, b"<html>Sign in to the proxy</html>"), "GitHub"),
        ("GET", hang_up, "GitHub"),
        ("POST", refuse(403, {"message": "Resource not accessible by integration"}), "not accessible"),
        ("POST", lose_answer, "GitHub"),
    ]:
        github.on_next(method, fault)
        assert cause in project.refused(*merge)
    assert permit_state(project) == "granted"
    assert_merged_once(project, github, project.ok(*merge))


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"code": "custom", "message": "No commits between main and work/d"}, "No commits between main and work/d"),
        ({"code": "invalid", "field": "head"}, "head"),
    ],
)
def test_a_failed_validation_is_told_with_its_cause(project, github, merge, error, cause):
    github.on_next("POST", lambda _: invalid_pull(**error))
    complaint = project.refused(*merge)
    assert "HTTP 422" in complaint
    assert cause in complaint


def test_refused_merges_are_kept_and_the_same_spend_finishes_the_work(project, github, merge):
    answers = {
        401: "Bad credentials",
        403: "Resource not accessible by personal access token",
        404: "Not Found",
        405: "At least 1 approving review is required by reviewers with write access.",
        422: "Validation Failed",
        500: "Server Error",
        503: "Service Unavailable",
    }
    for status, message in answers.items():
        github.on_next("PUT", refuse(status, {"message": message}))
        assert f"HTTP {status}: {message}" in project.refused(*merge)
    spent = project.ok("identity", "show", "d")
    assert spent["state"] == "spent"
    assert project.merges() == []
    assert "no merge" in project.refused("dispatch", "close", "d")
    assert "spent with no outcome, and the commit is not merged" in differences(project)

    # The proposal names the forge, so the flags are not needed again.
    assert_merged_once(project, github, project.merge())
    assert column(project.ok("ledger", "show", "d")["answers"], "merged") == [False] * len(answers) + [True]
    assert project.ok("identity", "show", "d") == spent


def test_a_push_just_before_the_merge_is_refused_by_github(project, github, merge):
    github.on_next("PUT", preceded_by(lambda: project.push_file("work/d", "late")))
    outcome = project.report(*merge)["outcome"]
    assert outcome["outcome"] == "failed"
    assert "not at the reviewed commit" in outcome["reason"]
    assert project.report(*merge)["outcome"] == outcome
    assert (project.merges(), len(github.sent("PUT"))) == ([], 1)

    project.review(review="second")
    project.grant()
    assert_merged_once(project, github, project.ok(*merge))
    project.close()
    assert project.ok("verify")["ok"]


def test_a_pull_request_closed_just_before_the_merge_ends_the_attempt(project, github, merge):
    github.on_next("PUT", preceded_by(lambda: github.close(github.pulls[0])))
    assert pick(project.report(*merge)["outcome"], "outcome", "reason") == ("failed", "pull request 1 is closed")
    assert project.ok("reconcile")["ok"]


def gateway_timeout(serve):
    serve()
    return refuse(504, b"<html>Gateway timeout</html>")(serve)


@pytest.mark.parametrize("fault", [lose_answer, break_off, gateway_timeout])
def test_an_answer_lost_after_the_merge_is_found_again(project, github, merge, fault):
    github.on_next("PUT", fault)
    project.keystone(*merge)
    assert_merged_once(project, github, project.ok(*merge))
    assert len(github.sent("PUT")) == 1


@pytest.mark.parametrize(
    ("method", "after_work", "state"), [("POST", True, "granted"), ("PUT", False, "spent"), ("PUT", True, "spent")]
)
def test_a_killed_merge_is_finished_exactly_once(project, github, merge, method, after_work, state):
    pause = github.on_next(method, Pause(after_work))
    with project.started(*merge) as process:
        pause.kill(process)
    assert permit_state(project) == state
    if state == "spent":
        assert f"the commit is {'merged' if after_work else 'not merged'}" in differences(project)
    assert_merged_once(project, github, project.ok(*merge))
    project.close()
    assert project.ok("verify")["ok"]
    assert project.ok("reconcile")["ok"]


def test_no_store_is_locked_while_github_works_and_a_second_merge_waits(project, github, merge):
    pause = github.on_next("PUT", Pause())
    with project.started("--json", *merge) as first:
        pause.wait()
        with project.started("--json", *merge) as second:
            assert "outcome" not in project.ok("ledger", "show", "d")
            assert permit_state(project) == "spent"
            pause.resume()
            for process in (first, second):
                assert_merged_once(project, github, json.loads(process.communicate(timeout=TIMEOUT)[0]))
    assert len(github.sent("PUT")) == 1


@pytest.mark.parametrize("squash", [False, True])
def test_a_pull_request_that_a_person_merged_is_not_merged_again(project, github, merge, squash):
    commit = github.merge(github.open(), squash)
    assert project.ok(*merge)["outcome"]["merge_commit"] == commit
    assert (project.head(), len(github.pulls)) == (commit, 1)
    assert project.ok("reconcile")["ok"]


def test_a_squash_is_found_again_and_verifies(project, github, merge):
    github.on_next("PUT", lose_answer)
    project.keystone(*merge, "--merge-method", "squash")
    assert project.merge()["outcome"]["merge_commit"] == project.head() == github.pulls[0].merge_commit
    assert [request.body["merge_method"] for request in github.sent("PUT")] == ["squash"]
    project.close()
    assert project.ok("verify")["ok"]
    assert project.ok("reconcile")["ok"]


def test_abandoning_asks_github_first(project, github, merge):
    pause = github.on_next("PUT", Pause(after_work=True))
    with project.started(*merge) as process:
        pause.kill(process)
    github.on_next("GET", refuse(503, {"message": "Service Unavailable"}))
    assert "HTTP 503" in project.refused("ledger", "abandon", "d", "Too slow")
    assert_merged_once(project, github, project.report("ledger", "abandon", "d", "Too slow"))


def test_reconcile_finds_a_merge_made_after_ledger_gave_up(project, github, merge):
    github.on_next("PUT", refuse(405, {"message": "Required status check is expected."}))
    project.refused(*merge)
    assert project.ok("ledger", "abandon", "d", "No checks run")["outcome"]["outcome"] == "failed"
    assert project.ok("reconcile")["ok"]
    commit = github.merge(github.pulls[0])
    assert f"Ledger has no merge, but the forge has {commit}" in differences(project)


def test_reconcile_does_not_pass_what_it_cannot_see_or_what_was_rewound(project, github, merge):
    before = project.head()
    project.ok(*merge)
    github.on_next("GET", refuse(500, {"message": "Server Error"}))
    assert "could not be compared: GitHub answered HTTP 500" in differences(project)
    merged = project.head()
    project.remote_git("update-ref", "refs/heads/main", before)
    assert merged[:12] in differences(project)


def test_githubs_words_stay_text_and_the_token_stays_out_of_them(project, github, merge):
    github.on_next("PUT", refuse(403, {"message": f"{ESCAPES} {GITHUB_TOKEN} may not merge"}))
    printed = project.refused(*merge) + project.text("ledger", "show", "d")
    assert printed.count("may not merge") == 2
    assert is_inert(printed)
    assert GITHUB_TOKEN not in printed
    assert GITHUB_TOKEN.encode() not in stored_bytes(project)


def test_bad_flags_are_refused_before_any_request(project, github):
    api = ["--github-api", github.url]
    for name in ["widgets", "acme/", "acme/..", "acme/widgets/pulls", "acme/widgets?x", "acme/wid gets"]:
        assert "OWNER/REPOSITORY" in project.refused("ledger", "merge", "d", "--github", name, *api, status=2)
    assert "--github" in project.refused("ledger", "merge", "d", *api, status=2)
    assert "--pull" in project.refused("ledger", "merge", "d", "--github", REPOSITORY, *api, "--pull", "x", status=2)
    with_password = github.url.replace("//", "//me:hunter2@")
    complaint = project.refused("ledger", "merge", "d", "--github", REPOSITORY, "--github-api", with_password, status=2)
    assert "hunter2" not in complaint
    assert (github.requests, project.merges()) == ([], [])


def test_a_method_that_the_repository_allows_is_used(project, github, merge):
    github.methods = ["squash"]
    assert "allows only these merge methods: squash" in project.refused(*merge, "--merge-method", "merge")
    assert permit_state(project) == "granted"
    assert project.ok(*merge)["outcome"]["merge_commit"] == project.head()
    assert [request.body["merge_method"] for request in github.sent("PUT")] == ["squash"]


def test_the_method_can_be_changed_after_the_spend(project, github, merge):
    github.on_next("PUT", preceded_by(lambda: github.methods.remove("merge")))
    assert "HTTP 405" in project.refused(*merge)
    assert project.ok(*merge, "--merge-method", "squash")["outcome"]["merge_commit"] == project.head()
    project.close()
    assert project.ok("verify")["ok"]


def test_the_targets_rules_are_heeded_before_the_spend(project, github, merge):
    github.rules = [{"type": "merge_queue", "parameters": {"merge_method": "MERGE"}}]
    assert "merge queue" in project.refused(*merge)
    github.rules = [
        {"type": "required_linear_history"},
        {"type": "pull_request", "parameters": {"allowed_merge_methods": ["merge", "squash"]}},
    ]
    github.undecided_answers, github.mergeable_state = 2, "blocked"
    assert "--bypass-rules" in project.refused(*merge)
    assert (permit_state(project), github.sent("PUT")) == ("granted", [])
    assert project.ok(*merge, "--bypass-rules")["proposal"]["forge"]["method"] == "squash"


def test_a_renamed_repository_is_followed(project, github, merge):
    github.name = "other/gadgets"
    github.open()
    assert_merged_once(project, github, project.ok(*merge))
    assert project.ok("reconcile")["ok"]


def test_the_token_does_not_follow_a_redirect_out_of_the_api(project, github, merge):
    with GitHub(project).running() as elsewhere:
        github.on_next("GET", lambda _: Answer(301, {}, location=f"{elsewhere.url}/repos/{REPOSITORY}"))
        assert "HTTP 301" in project.refused(*merge)
    assert elsewhere.requests == []


def test_a_target_that_moves_as_github_merges_is_checked_afterwards(tmp_path_factory):
    project = prepared(tmp_path_factory, "ran")
    project.settings["GITHUB_TOKEN"] = GITHUB_TOKEN
    project.review(check="test ! -f rival")
    project.grant()
    with GitHub(project).running() as github:
        github.on_next("PUT", preceded_by(lambda: project.push_file("main", "rival")))
        complaint = project.refused("ledger", "merge", "d", "--github", REPOSITORY, "--github-api", github.url)
    assert "now fails: test ! -f rival" in complaint


def test_verify_says_that_the_records_of_a_merge_through_github_are_missing(project, merge):
    project.ok(*merge, "--merge-method", "squash")
    shutil.rmtree(project.stores)
    project.ok("init")
    assert "missing" in project.keystone("verify").stdout
