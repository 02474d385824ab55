"""Trying a changed policy on a store's history."""

import json

import pytest
from control_support import STEPS, delete, finish
from harness import OWNERS, POLICY, cite, failure, fence, kslate, on, output, pick, shared_gateway, write

CURRENT = "---\n".join([POLICY, OWNERS, STEPS])


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, empty_store):
    """Has a history with many kinds of row."""
    with shared_gateway(tmp_path_factory, empty_store, policy=CURRENT) as shared:
        lead = shared.client()
        job, steps = lead.record("jobs/job-1"), lead.records("steps")
        planned = job.plan("one", 0).ok()
        job.by("worker/0").checkpoint({"goal": "g"}).ok()
        job.plan("late", 0).refused("STALE")
        job.put("answer", "no", cites=[cite(planned)]).ok()
        job.put("answer", "maybe").refused("MALFORMED")
        job.put("config", {"replicas": 2}, based_on=[on("plan", 1)]).ok()
        worker = job.by("worker/0").scoped("turn")
        worker.claim().ok()
        worker.get().ok()
        worker.put("result", "found", based_on=[fence("work", 1)]).ok()
        worker.put("count", 1).refused("SCOPE_DENIED")
        change = lead.record("changes/1")
        change.grant("merge").ok()
        change.by("worker/0").spend("merge").ok()
        lead.transact(write("put", steps["b"], "after", value=["a"]), write("put", steps["c"], "rank", value=1)).ok()
        assert steps["b"].claim().outcome == "BLOCKED"
        assert steps["a"].put("after", ["b"]).outcome == "CYCLE"
        finish(steps["a"])
        finish(steps["b"])
        delete(steps["c"]).ok()
        yield shared


@pytest.fixture
def rehearse(gateway, tmp_path):
    """Runs the command on the current policy, with one piece of its text replaced."""

    def run(old="", new="", *flags):
        assert old in CURRENT
        (tmp_path / "changed.yaml").write_text(CURRENT.replace(old, new, 1))
        return kslate("rehearse", tmp_path / "changed.yaml", "--store", gateway.store, *flags)

    return run


@pytest.mark.both_stores
def test_an_unchanged_policy_judges_every_write_as_it_was_judged(rehearse):
    report = json.loads(output(rehearse("", "", "--json")))
    assert pick(report, "loads", "writes", "differences", "removed_classes") == (True, 20, [], [])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "write: [steps, memo, result]",
            "write: [count]",
            [("result", "APPLIED", "SCOPE_DENIED"), ("count", "SCOPE_DENIED", "PERMITTED")],
        ),
        (
            "[yes, no, 1.10]",
            "[yes, maybe]",
            [("answer", "APPLIED", "MALFORMED"), ("answer", "MALFORMED", "APPLIED")],
        ),
        ("minimum: 1", "minimum: 3", [("config", "APPLIED", "MALFORMED")]),
        ("needs: after", "", [("work", "BLOCKED", "APPLIED"), ("after", "CYCLE", "APPLIED")]),
    ],
    ids=["rights", "enum", "schema", "needs"],
)
def test_each_write_that_would_be_judged_otherwise_is_named(rehearse, old, new, expected):
    report = json.loads(output(rehearse(old, new, "--json")))
    assert [pick(found, "field", "was", "would_be") for found in report["differences"]] == expected


def test_a_policy_that_would_not_load_fails(rehearse):
    assert "changed.yaml:" in failure(rehearse("idPattern:", "bogus:"))
    result = rehearse("result: { mode: soft,", "result: { mode: append,", "--json")
    assert "would not load" in failure(result)
    assert json.loads(result.stdout)["loads"] is False


@pytest.mark.both_stores
def test_a_rehearsal_changes_nothing(rehearse, gateway):
    def seen():
        lead = gateway.client()
        return gateway.classes(), lead.get("/v1/classes/steps").ok(), lead.records("steps").history()

    before = seen()
    report = output(rehearse("name: steps }", "name: stages }"))
    assert "it would remove the class steps" in report and "would be CLASS_GONE" in report
    gateway.restart()
    assert seen() == before
    gateway.client().record("steps/a").get().ok()
    assert gateway.client().get("/v1/classes/stages").outcome == "NOT_FOUND"
