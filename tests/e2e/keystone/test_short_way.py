"""Keystone's short way: init, add, plan, work, land, rework, reject, stop, logs and show."""

import json
from functools import partial

import pytest
from harness import TIMEOUT, column, eventually, pick, race
from keystone_delivery import AGENT, CHECK, EDIT, PERSON, delivery, gate, is_running, spending
from keystone_mocks import GITHUB_TOKEN, REPOSITORY, GitHub, stored_bytes

SECRET = "sk-0123456789abcdefghij"
COMMIT = f"{EDIT}; git add .; git commit -q -m 'By the agent'"


@pytest.fixture
def project(tmp_path_factory):
    return delivery(tmp_path_factory)


@pytest.fixture
def ready(project):
    project.add("a")
    assert project.do_work() == {"a": "ready"}
    return project


def assert_unmerged(project):
    assert (project.spends(), project.merges()) == (0, [])


def test_init_finds_the_default_branch_and_keeps_what_is_not_given_again(project):
    project.remote_git("branch", "trunk", "main")
    project.remote_git("symbolic-ref", "HEAD", "refs/heads/trunk")
    other = project.clone("other").set_up("--retries", "5")
    settings = other.work / ".git/keystone/settings.json"
    first = json.loads(settings.read_text())
    assert pick(first, "remote", "target", "agent", "checks", "retries") == ("origin", "trunk", AGENT, [CHECK], 5)
    project.push_file("trunk", "later")
    other.ok("init")
    assert json.loads(settings.read_text()) == first
    assert "no branch absent" in other.refused("init", "--target", "absent")
    other.refused("init", "--agent", " ", status=2)
    other.ok("init", "--check", "true", "--check", "false")
    last = json.loads(settings.read_text())
    assert pick(last, "checks", "agent", "retries", "since") == (["true", "false"], AGENT, 5, first["since"])
    assert other.git("status", "--porcelain") == ""


def test_work_needs_an_agent_and_a_check(project_at):
    assert "keystone init --agent CMD --check CMD" in project_at().refused("work")


def test_add_may_be_repeated_and_refuses_what_is_taken_or_unknown(project):
    project.add("a")
    project.remote_git("branch", "keystone/taken", "main")
    rows = project.all_rows()
    project.add("a")
    assert "a change a already" in project.refused("add", "a", "Something else")
    assert "a branch keystone/taken already" in project.refused("add", "taken", "Text")
    assert "absent" in project.refused("add", "b", "Text", "--goal", "absent")
    for bad in ("two words", "x" * 101):
        assert "cannot be an id" in project.refused("add", bad, "Text", status=2)
    assert "cannot name a branch" in project.refused("add", "b.lock", "Text")
    assert project.all_rows() == rows
    project.add("b", EDIT, "--goal", "a")
    assert pick(project.show("b"), "goal", "state", "instructions") == ("a", "queued", "Make b.")


def test_a_bad_plan_adds_nothing(project):
    project.add("taken")
    rows = project.all_rows()
    for text, complaint in [
        ("steps: {a: {description: A}, b: {}}", "needs a description"),
        ("steps: {a: {description: A, needs: [b]}, b: {description: B, needs: [a]}}", "cycle"),
        ("steps: {a: {description: A, needs: [c]}}", "no step"),
        ("steps: {a: {description: A}, taken: {description: B}}", "a change taken already"),
        ("steps: {a: {description: A, colour: red}}", "colour"),
        ("steps: [", "bad.yaml"),
        ("", "bad.yaml"),
    ]:
        (project.folder / "bad.yaml").write_text(text)
        result = project.keystone("plan", project.folder / "bad.yaml")
        assert result.returncode in (1, 2)
        assert complaint in result.stderr
    assert project.all_rows() == rows


def test_a_step_starts_from_the_landed_work_of_those_that_it_needs(project):
    assert project.add_plan(b=["a"], a=[])["changes"] == ["b", "a"]
    assert project.do_work("-j", 2) == {"a": "ready", "b": "waiting"}
    assert project.do_work("b") == {"b": "waiting"}
    project.land("a")
    rows = project.all_rows()
    project.add_plan(b=["a"], a=[])
    assert project.all_rows() == rows
    (project.folder / "p.yaml").write_text("steps: {c: {description: C}}")
    assert "another plan p" in project.refused("plan", project.folder / "p.yaml")
    project.act("b", "cp a.txt b.txt")
    assert project.do_work() == {"b": "ready"}
    assert project.runs("b") == 1


def test_three_agents_work_at_once_from_the_target_and_leave_the_users_checkout_alone(project):
    project.git("checkout", "-q", "-b", "mine")
    project.git("commit", "-q", "--allow-empty", "-m", "Not pushed")
    (project.work / "README").write_text("Half written.\n")
    (project.work / "notes").write_text("Untracked.\n")
    checkout = partial(project.git, "status", "--porcelain=2", "--branch")
    before = checkout()
    base = project.push_file("main", "news")
    for change in "abcd":
        project.add(change, f"{EDIT}\n{gate(change)}")
    with project.started("work", "-j", 3) as work:
        for change in "abc":
            project.reached(change)
        assert project.show("d")["state"] == "queued"
        trees = [sorted(path.name for path in tree.glob("[!.]*")) for tree in project.work_trees()]
        assert sorted(trees) == [["README", f"{change}.txt", "news"] for change in "abc"]
        for change in "abcd":
            project.open(change)
        progress, _ = work.communicate(timeout=TIMEOUT)
    assert (work.returncode, progress.count("ready to land")) == (0, 4)
    assert {project.remote_git("rev-parse", f"keystone/{change}^") for change in "abcd"} == {base}
    project.land("a")
    assert checkout() == before
    assert (project.work / "README").read_text() == "Half written.\n"


@pytest.mark.heavy
def test_the_whole_work_is_pushed_however_the_agent_leaves_it(project):
    more = 'echo more > "$KEYSTONE_DIRECTIVE.more"'
    scripts = {
        "edits": f"{EDIT}; {more}",
        "commits": f"{COMMIT}; {more}",
        "pushes": f"{COMMIT}; git push -q origin HEAD; {more}",
        "switches": f"git checkout -q -b own; {COMMIT}; {more}",
        "detaches": f"git checkout -q --detach; {more}; {COMMIT}",
        "goes-back": f"{more}; {COMMIT}; git checkout -q --detach HEAD^",
        "wanders": f"{COMMIT}; git checkout -q --detach HEAD^; {more}",
    }
    for change, script in scripts.items():
        project.add(change, script)
    states = project.do_work("-j", 3)
    for change in scripts:
        files = project.files(f"keystone/{change}")
        assert (states[change], files) == ("ready", ["README", f"{change}.more", f"{change}.txt"])


def test_a_failed_or_idle_agent_stops_only_its_own_change_and_runs_again_only_when_asked(project):
    project.add("fails", f"{EDIT}; echo Out of luck >&2; exit 3")
    project.add("idles", "true")
    project.add("works")
    assert project.do_work("-j", 2, status=1) == {"fails": "failed", "idles": "empty", "works": "ready"}
    assert "exit status 3\n  | Out of luck" in project.text("logs", "fails")
    assert "may not land" in project.refused("land", "fails")
    assert "would change nothing" in project.refused("land", "idles")
    project.keystone("work")
    assert [project.runs(change) for change in ("fails", "idles", "works")] == [1, 1, 1]
    project.act("fails", "touch more")
    assert project.do_work("fails") == {"fails": "ready"}
    assert project.files("keystone/fails") == ["README", "fails.txt", "more"]
    assert_unmerged(project)


def test_an_agent_that_hangs_is_ended_at_the_time_limit(project):
    project.ok("init", "--timeout", "1s")
    project.add("a", f"echo Begun\n{gate('a')}")
    assert project.do_work(status=1) == {"a": "failed"}
    assert "time limit" in project.show("a")["obstacles"][0]


def test_stop_ends_an_agent_or_a_check_and_work_goes_on_from_there(project):
    project.add("a", f"{EDIT}; echo Begun\n{gate('agent')}")
    project.check_with(gate("check"))
    assert project.ok("stop", "a")["stopped"] == []
    for name, state in [("agent", "failed"), ("check", "unchecked")]:
        with project.started("work", "a") as work:
            shell = project.reached(name)
            eventually(lambda: "| Begun" in project.text("logs", "a"))
            assert len(project.ok("stop", "a")["stopped"]) == 1
            assert not is_running(shell)
            assert work.wait(TIMEOUT) == 1
        assert project.show("a")["state"] == state
        project.open(name)
    assert project.do_work() == {"a": "ready"}
    assert project.runs("a") == 2


@pytest.mark.parametrize("moves", [False, True], ids=["still-target", "moved-target"])
@pytest.mark.heavy
def test_a_secret_in_a_file_is_not_pushed_until_the_agent_has_taken_it_out(project, moves):
    project.settings["SERVICE_API_KEY"] = SECRET
    project.add("a", 'echo "key = $SERVICE_API_KEY" | tee config')
    assert project.do_work(status=1) == {"a": "failed"}
    assert "SERVICE_API_KEY" in project.show("a")["obstacles"][0]
    assert "keystone/a" not in project.remote_git("branch")
    if moves:
        project.push_file("main", "news")
    project.act("a", "echo 'key = from the environment' > config")
    assert project.do_work("a") == {"a": "ready"}
    assert "SERVICE_API_KEY" in project.told("a", 2)
    assert SECRET not in project.remote_git("log", "--all", "--patch")
    assert SECRET.encode() not in stored_bytes(project)


def test_a_failed_check_goes_back_to_the_agent_with_its_output_a_set_number_of_times(project):
    project.ok("init", "--retries", "1")
    project.add("mends", "if [ -e state ]; then echo mended; else echo BROKEN wheel; fi > new; mv new state")
    project.add("never", "echo BROKEN >> state")
    assert project.do_work("-j", 2, status=1) == {"mends": "ready", "never": "check_failed"}
    assert project.told("mends") == "Make mends.\n"
    assert "./state:BROKEN wheel" in project.told("mends", 2)
    project.keystone("work")
    assert (project.runs("mends"), project.runs("never")) == (2, 2)
    assert "FAILED" in project.text("show", "never")
    assert "a check failed" in project.refused(*project.landing("never"))
    assert_unmerged(project)


def test_a_conflict_goes_back_to_the_agent_which_must_remove_its_marks(project):
    project.add("a", "echo Ours > README")
    project.do_work()
    project.push_file("main", "README", "Theirs\n")
    assert "conflicts with main, in: README" in project.refused("land", "a")
    project.act("a", "true")
    assert project.do_work(status=1) == {"a": "failed"}
    assert "conflicts" in project.told("a", 2)
    assert "marks of a conflict in: README" in project.show("a")["obstacles"][0]
    project.act("a", "echo Both > README")
    assert project.do_work("a") == {"a": "ready"}
    project.land("a")
    assert project.content("README") == "Both"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("rm README", "Theirs\n"), (r"printf 'Ours\0' > README", "Theirs\0")],
    ids=["deleted", "binary"],
)
@pytest.mark.heavy
def test_the_agent_is_told_of_a_conflict_that_leaves_no_marks(project, ours, theirs):
    project.add("a", f"{ours}; {EDIT}")
    project.do_work()
    project.push_file("main", "README", theirs)
    project.do_work()
    assert "README" in project.told("a", 2)


@pytest.mark.heavy
def test_a_watch_follows_landings_reworks_and_rejections_until_nothing_is_open(project):
    project.add_plan(a=[], b=["a"], c=[])
    with project.started("work", "-j", 3, "--watch") as work:
        project.await_state("a", "ready")
        project.land("a")
        project.await_state("b", "ready")
        project.act("b", "echo Better > b.txt")
        project.ok("rework", "b", "Make it better.")
        project.ok("reject", "c")
        project.await_state("b", "ready")
        project.land("b")
        assert work.wait(TIMEOUT) == 0
    assert (project.files(), project.content("b.txt")) == (["README", "a.txt", "b.txt"], "Better")
    assert project.work_trees() == []
    project.assert_sound()


@pytest.mark.heavy
def test_two_works_at_once_run_each_agent_once(project):
    for change in "abc":
        project.add(change)
    race([partial(project.do_work, "-j", 2)] * 2)
    assert [(project.show(change)["state"], project.runs(change)) for change in "abc"] == [("ready", 1)] * 3


def test_agents_share_their_goals_budget_and_their_usage_counts_against_it(project):
    project.add_plan(a=[], b=[])
    project.ok("budget", "set", "p", "--cost", "1")
    for change in "ab":
        project.act(change, f'echo "$KEYSTONE_MAX_COST" > {change}.txt\n{gate(change)}\n{spending(0.5)}')
    with project.started("work", "-j", 3) as work:
        for change in "ab":
            project.reached(change)
        assert project.ok("budget", "show", "p")["reserved"]["cost"] == 1
        for change in "ab":
            project.open(change)
        assert work.wait(TIMEOUT) == 0
    assert project.content("a.txt", "keystone/a") == "0.5"
    assert column(project.ok("hub", "list")["calls"], "goal") == ["p", "p"]
    assert project.ok("budget", "show", "p")["used"] == {
        "calls": 2,
        "input_tokens": 200,
        "output_tokens": 40,
        "cost": 1,
    }
    project.add("c", EDIT, "--goal", "p")
    assert "the budget of p is used up" in project.keystone("work", "c").stdout
    assert project.runs("c") == 0


@pytest.mark.heavy
def test_a_change_that_found_the_budget_reserved_runs_once_that_is_released(project):
    project.add("a", f"{EDIT}\n{gate('a')}\n{spending(0.1)}")
    project.ok("budget", "set", "a", "--cost", "1")
    with project.started("work", "-j", 2) as work:
        project.reached("a")
        project.add("b", EDIT, "--goal", "a")
        assert any(" b: " in line for line in work.stdout)
        project.open("a")
        work.wait(TIMEOUT)
    assert project.show("b")["state"] == "ready"


def test_land_shows_the_change_on_a_terminal_and_merges_only_on_a_yes(ready):
    for answer in ("n\n", "\n", "\x04"):
        status, screen = ready.land_on_terminal("a", answer)
        assert (status, "nothing was merged" in screen) == (1, True)
    assert ready.rows("identity") == []
    status, screen = ready.land_on_terminal("a", "y\n")
    shown = screen.partition("[y/N]")[0]
    assert (status, "+Work of a" in shown, f"passed  {CHECK}" in shown) == (0, True, True)
    assert f"Approved-by: {PERSON}" in ready.remote_git("log", "-1", "main")
    assert ready.show("a")["state"] == "closed"
    assert (ready.work_trees(), ready.git("branch", "--list", "keystone/*")) == ([], "")
    assert ready.ok("land", "a")["merge_commit"] == ready.head()
    assert (ready.spends(), len(ready.merges())) == (1, 1)
    ready.assert_sound()


def test_a_yes_does_not_cover_what_was_pushed_while_the_question_stood(ready):
    status, screen = ready.land_on_terminal("a", "y\n", lambda: ready.push_file("keystone/a", "late"))
    assert (status, "stale" in screen) == (1, True)
    assert_unmerged(ready)


def test_with_no_terminal_land_needs_the_present_basis(ready):
    assert "--basis" in ready.refused("land", "a", stdin="y\n", status=2)
    assert "not a basis" in ready.refused("land", "a", "--basis", "yes", status=2)
    landing = ready.landing("a")
    ready.push_file("keystone/a", "late")
    assert ready.report(*landing)["error"] == "STALE_BASIS"
    assert ready.do_work() == {"a": "ready"}
    assert ready.report(*landing)["error"] == "STALE_BASIS"
    assert_unmerged(ready)


@pytest.mark.parametrize("decision", ["rework", "reject"])
def test_a_verdict_on_work_that_has_changed_since_is_refused(ready, decision):
    seen = ready.show("a")["work_basis"]
    ready.push_file("keystone/a", "late")
    rows = ready.all_rows()
    assert ready.report(decision, "a", "Not like this.", "--basis", seen)["error"] == "STALE_BASIS"
    assert ready.all_rows() == rows
    ready.ok(decision, "a", "Not like this.", "--basis", ready.show("a")["work_basis"])
    assert ready.all_rows() != rows


def test_the_checks_run_again_on_the_merge_with_a_target_that_has_moved(ready):
    landing = ready.landing("a")
    ready.push_file("main", "news")
    ready.check_with('git rev-parse HEAD^{tree} > "$TMPDIR/checked"')
    ready.ok(*landing)
    assert (ready.tmp / "checked").read_text().strip() == ready.remote_git("rev-parse", "main^{tree}")
    assert ready.files() == ["README", "a.txt", "news"]


@pytest.mark.heavy
def test_a_merge_that_fails_the_checks_spends_nothing_and_goes_back_to_the_agent(ready):
    ready.push_file("main", "news", "BROKEN by a\n")
    assert "on the merge with the target" in ready.refused(*ready.landing("a"))
    assert_unmerged(ready)
    ready.act("a", "echo Mended > news")
    assert ready.do_work() == {"a": "ready"}
    assert "BROKEN by a" in ready.told("a", 2)
    ready.land("a")
    assert (ready.content("news"), ready.content("a.txt")) == ("Mended", "Work of a")


@pytest.mark.heavy
def test_lands_at_once_merge_each_change_once(project):
    for change in "ab":
        project.add(change)
    project.do_work("-j", 2)
    answers = race([partial(project.ok, *project.landing(change)) for change in "aab"])
    assert set(column(answers, "merge_commit")) == set(project.merges())
    assert (project.spends(), len(project.merges()), project.files()) == (2, 2, ["README", "a.txt", "b.txt"])
    project.assert_sound()


def test_land_merges_through_a_pull_request(ready):
    ready.settings["GITHUB_TOKEN"] = GITHUB_TOKEN
    with GitHub(ready).running() as github:
        landed = ready.land("a", "--github", REPOSITORY, "--github-api", github.url)
    assert [(pull.branch, pull.merge_commit) for pull in github.pulls] == [("keystone/a", landed["merge_commit"])]
    ready.assert_sound()


def test_rework_gives_the_agent_the_reason_and_the_findings(ready):
    landing = ready.landing("a")
    ready.ok("assurance", "finding", "a-check-1", "It shouts.")
    for _ in range(2):
        ready.ok("rework", "a", "Say it softly.")
    assert ready.show("a")["state"] == "queued"
    ready.refused(*landing)
    ready.act("a", "echo softly >> a.txt")
    assert ready.do_work() == {"a": "ready"}
    told = ready.told("a", 2)
    assert [told.count(text) for text in ("Make a.", "Say it softly.", "It shouts.")] == [1, 1, 1]
    assert ready.report(*landing)["error"] == "STALE_BASIS"
    ready.land("a")
    assert ready.content("a.txt") == "Work of a\nsoftly"
    assert "closed" in ready.refused("rework", "a", "Too late.")
    assert "closed" in ready.refused("reject", "a")


def test_reject_ends_the_agent_keeps_its_work_and_holds_back_the_steps_that_need_it(project):
    project.add_plan(a=[], b=["a"])
    project.act("a", f"{EDIT}\n{gate('a')}")
    with project.started("work") as work:
        shell = project.reached("a")
        assert "keystone planner done p a" in project.text("reject", "a", "Not wanted.")
        assert not is_running(shell)
        assert work.wait(TIMEOUT) == 0
    assert (project.git("show", "keystone/a:a.txt"), project.work_trees()) == ("Work of a", [])
    project.ok("reject", "a")
    assert "dropped" in project.refused("land", "a")
    assert project.do_work() == {"b": "waiting"}
    project.ok("planner", "done", "p", "a")
    assert project.do_work() == {"b": "ready"}
    assert project.files("keystone/b") == ["README", "b.txt"]


def test_a_command_on_an_unknown_change_says_so(project):
    for words in (["work"], ["land"], ["show"], ["logs"], ["stop"], ["reject"]):
        assert "absent" in project.refused(*words, "absent")
    assert "absent" in project.refused("rework", "absent", "Why")
    assert "--jobs" in project.refused("work", "-j", 0, status=2)
    assert project.do_work("--watch") == {}
