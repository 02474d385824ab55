"""Keystone's goal, planner and dispatch."""

import json
import shutil

import pytest
from harness import column, kslate, output
from keystone_support import INSTRUCTIONS

GATED = """\
steps:
  first: {}
  saved: { needs: [first], checkpoint: true }
  signed: { needs: [first], signoff: true }
  last: { needs: [saved, signed] }
"""


def ready(project):
    return project.ok("planner", "ready", "pr")["ready"]


def test_a_goal_shows_all_that_cites_it_from_plan_to_merge(project_at):
    project = project_at("closed")
    project.ok("goal", "create", "other", "Something else")
    project.ok("dispatch", "create", "unrelated", "Do it.", "--goal", "other", "--branch", "elsewhere")
    shown = project.ok("goal", "show", "g")
    records = ["plans/p", "plan-runs/pr", "directives/d", "executions/d-run", "reviews/d-review", "actors/d-run"]
    assert column(shown["cited_by"], "record") == [*records, "permits/d", "merges/d"]
    assert shown["landed"] == [{"directive": "d", "merge_commit": project.head()}]
    assert "merges/d" in project.text("goal", "trace", "g")


def test_a_trace_says_when_it_is_incomplete(project_at):
    project = project_at("closed")
    shutil.rmtree(project.store("ledger"))
    assert column(project.report("goal", "trace", "g")["unread"], "owner") == ["ledger"]


def test_a_goal_ends_after_its_directives_and_then_takes_no_more(project_at):
    project = project_at("directed")
    assert "still open" in project.refused("goal", "close", "g")
    project.ok("dispatch", "drop", "d")
    assert project.ok("goal", "close", "g", "--drop")["state"] == "dropped"
    assert project.report("goal", "close", "g")["error"] == "ILLEGAL_TRANSITION"
    assert "is dropped" in project.refused("dispatch", "create", "e", "More", "--goal", "g", "--branch", "e")


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ("{ a: { needs: [a] } }", "cycle: a needs a"),
        ("{ z: {}, a: { needs: [z, b] }, b: { needs: [c] }, c: { needs: [a] } }", "cycle: a needs b needs c needs a"),
        ("{ a: { needs: [b] } }", "there is no step"),
        ("{ a: { sign_off: true } }", "sign_off"),
        ("{}", "from 1 to"),
    ],
)
def test_a_bad_graph_is_refused_as_plan_and_as_template(project_at, steps, complaint):
    project = project_at("planned")
    before = project.rows("planner")
    (project.work / "bad.yaml").write_text(f"steps: {steps}\n")
    assert complaint in project.refused("planner", "create", "bad", "bad.yaml", "--goal", "g")
    assert complaint in project.refused("planner", "template", "bad", "bad.yaml")
    assert project.rows("planner") == before


def test_steps_are_held_behind_their_needs_checkpoints_and_sign_offs(project_at):
    project = project_at()
    project.plan(GATED)
    assert ready(project) == ["first"]
    assert "it needs are done: first" in project.refused("planner", "signoff", "pr", "signed")
    project.ok("planner", "done", "pr", "first")
    assert project.ok("planner", "ready", "pr") == {
        "ready": [],
        "held": [{"step": "saved", "waits_for": ["checkpoint"]}, {"step": "signed", "waits_for": ["signoff"]}],
    }
    assert "signoff" in project.refused("planner", "done", "pr", "signed")
    assert "has no signoff" in project.refused("planner", "signoff", "pr", "saved")
    project.ok("planner", "checkpoint", "pr", "saved", "Halfway")
    assert ready(project) == ["saved"]
    for _ in range(2):
        project.ok("planner", "signoff", "pr", "signed")
    assert ready(project) == ["saved", "signed"]
    for step in ("saved", "signed", "signed"):
        project.ok("planner", "done", "pr", step)
    assert ready(project) == ["last"]
    events = project.ok("planner", "show", "--class", "plan-runs", "pr")["events"]
    assert column(events, "event") == ["done", "checkpoint", "signoff", "done", "done"]
    assert events[1]["note"] == "Halfway"


def test_a_plan_keeps_the_template_as_it_was_and_its_runs_are_apart(project_at):
    project = project_at("planned")
    project.ok("planner", "template", "t", "-", stdin=GATED)
    project.ok("planner", "create", "copy", "--template", "t", "--goal", "g")
    project.ok("planner", "template", "t", "-", stdin="steps: { only: {} }")
    for run in ("one", "two"):
        project.ok("planner", "start", run, "--plan", "copy")
    project.ok("planner", "done", "one", "first")
    assert [project.ok("planner", "ready", run)["ready"] for run in ("one", "two")] == [[], ["first"]]


def test_a_step_is_done_when_its_last_directive_has_merged(project_at):
    project = project_at("merged")
    project.direct("e", "--plan-run", "pr", "--step", "build", text="Add more.")
    project.close()
    assert "closing it finishes the step" in project.refused("planner", "done", "pr", "build")
    assert ready(project) == ["build"]
    project.advance("closed", since="directed", directive="e")
    assert ready(project) == ["announce"]
    assert column(project.ok("verify")["changes"], "agreed") == [True, True]


def test_an_edit_voids_the_approval_even_if_it_is_undone(project_at):
    project = project_at("approved")
    assert project.ok("dispatch", "edit", "d", INSTRUCTIONS)["approved"]
    for text in ("Delete everything.", INSTRUCTIONS):
        assert not project.ok("dispatch", "edit", "d", text)["approved"]
        assert "edited after" in project.refused("run", "start", "r", "--directive", "d", "--", "true")
    assert project.approve()["approved"]


def test_an_approval_of_text_that_has_since_changed_is_stale(project_at):
    project = project_at("directed")
    seen = project.ok("dispatch", "show", "d")["basis"]
    project.ok("dispatch", "edit", "d", "Delete everything.")
    refusal = project.report("dispatch", "approve", "d", "--basis", seen)
    assert (refusal["error"], refusal["changed"]) == ("STALE_BASIS", ["directive"])
    for basis in ("", "yes", seen.partition(",")[0]):
        assert "basis" in project.refused("dispatch", "approve", "d", "--basis", basis, status=2)
    assert not project.ok("dispatch", "show", "d")["approved"]


def test_a_basis_is_good_for_one_directive_only(project_at):
    project = project_at("directed")
    twin = project.direct("twin")
    assert project.report("dispatch", "approve", "d", "--basis", twin["basis"])["error"] == "STALE_BASIS"


def test_a_directive_is_named_by_the_digest_of_its_content(project_at):
    project, elsewhere = project_at("directed"), project_at("planned")
    shown = project.ok("dispatch", "show", "d")
    assert shown["digest"] == output(kslate("digest", stdin=json.dumps(shown["content"], indent=2))).strip()
    assert elsewhere.direct("another")["digest"] == shown["digest"]
    assert project.ok("dispatch", "show", shown["digest"])["id"] == "d"
    project.direct("twin")
    assert "d, twin" in project.refused("dispatch", "show", shown["digest"])


def test_a_directive_closes_on_ledgers_word_and_not_on_gits(project_at):
    project = project_at("granted")
    project.remote_git("update-ref", "refs/heads/main", project.head("work/d"))
    before = project.all_rows()
    assert "has no merge" in project.refused("dispatch", "close", "d")
    assert project.all_rows() == before


def test_a_merged_directive_can_only_be_closed(project_at):
    project = project_at("merged")
    assert "spent" in project.refused("dispatch", "edit", "d", "Something else")
    assert "spent" in project.refused("dispatch", "drop", "d")
    assert project.close()["state"] == "closed"
    assert "is closed" in project.refused("run", "start", "r", "--directive", "d", "--", "true")


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        ("--goal nothing --branch b", 1, "there is no goal"),
        ("--goal g --branch main", 2, "must differ"),
        ("--goal g --branch b --remote nowhere", 1, "no remote"),
        ("--goal g --branch b --step build", 2, "together"),
        ("--goal g --branch b --plan-run pr --step nothing", 1, "has no step"),
    ],
)
def test_a_directive_must_name_things_that_exist(project_at, flags, status, complaint):
    project = project_at("planned")
    assert complaint in project.refused("dispatch", "create", "d", "Do it.", *flags.split(), status=status)
    assert project.rows("dispatch") == []
