"""The commands for ordered work, for queries and for an operator who steps in."""

import json

import pytest
from control_support import STEPS, finish, task
from harness import column, failure, output, pick

WHY = ("--evidence", "it went wrong")


@pytest.fixture
def steps(serve):
    return serve(policy=STEPS).client().records("steps")


@pytest.fixture
def cli(steps):
    return steps.client.cli


def test_a_task_shows_what_it_waits_for_and_why_it_failed(cli, steps):
    writes = [
        {"op": "put", "record": "steps/a", "field": "title", "value": "lay the floor"},
        {"op": "put", "record": "steps/b", "field": "after", "value": ["a"]},
    ]
    assert "steps/b: after v1" in output(cli("transaction", "-", stdin=json.dumps(writes)))
    assert "needs steps/a (open)" in output(cli("get", "steps/b"))
    assert "BLOCKED" in failure(cli("claim", "steps/b", "work"))
    assert "lay the floor" in output(cli("claim", "steps", "work", "--next", "--read"))
    output(cli("release", "steps/a", "work", "--postpone-seconds", 0))
    assert steps["a"].claim().ok()["attempts"] == 1
    assert "on offer again at" in output(cli("release", "steps/a", "work", "--error", "no boards"))
    shown = output(cli("get", "steps/a"))
    assert "delayed" in shown and "last error: no boards" in shown
    assert "error: no boards" in output(cli("history", "steps/a"))


def test_ls_and_count_take_tests(cli, steps):
    def listed(*flags):
        return [line.split()[0] for line in output(cli("ls", "steps", *flags)).splitlines()]

    for name, rank in [("a", 9), ("b", 20), ("c", 10)]:
        steps[name].put("rank", rank).ok()
    steps["b"].put("after", ["a"]).ok()
    assert listed("--where", "rank>=9", "--where", "rank<20", "--order=-rank") == ["steps/c", "steps/a"]
    assert listed("--where", "work=blocked") == ["steps/b"]
    assert listed("--where", '{"id": {"in": ["a", "b"]}}', "--where", "id!=a") == ["steps/b"]
    assert output(cli("ls", "steps", "--where", "id^=c", "--fields", "rank")).split()[-1] == "rank=10"
    assert output(cli("count", "steps")).splitlines() == ["3 records", "work  blocked:1  free:2"]
    assert json.loads(output(cli("count", "steps", "--where", "rank>9", "--json")))["total"] == 2


def test_an_operator_steps_in_on_a_task_and_deletes_a_record(cli, steps):
    step = steps["a"]
    step.by("worker/0").claim().ok()
    assert "--evidence" in failure(cli("cancel", "steps/a", "work"), 2)
    assert "taken from apikey:worker/0" in output(cli("force-release", "steps/a", "work", *WHY))
    assert "cancelled" in output(cli("cancel", "steps/a", "work", *WHY))
    assert "open again" in output(cli("retry", "steps/a", "work", *WHY))
    assert column(step.export(), "op") == ["claim", "force_release", "cancel", "retry"]
    finish(step)
    steps["b"].put("after", ["a"]).ok()
    finish(steps["b"])
    output(cli("retry", "steps/a", "work", *WHY))
    assert "outdated: steps/a" in output(cli("get", "steps/b"))
    assert "steps/a: deleted" in output(cli("delete", "steps/a", *WHY))
    step.get().refused("NOT_FOUND")
    assert "it went wrong" in output(cli("history", "steps"))


def test_an_agent_is_stopped_and_let_back_in(cli, steps):
    worker = steps.by("worker/0")
    worker["a"].claim(instance="pod").ok()
    assert "freed steps/a work" in output(cli("stop", "apikey:worker/0", *WHY))
    assert pick(task(steps["a"]), "state", "attempts") == ("free", 0)
    assert "STOPPED" in failure(worker.client.cli("get", "steps/a"))
    listed = output(cli("stops"))
    assert "apikey:worker/0 stopped" in listed and "it went wrong" in listed
    assert "let back in" in output(cli("unstop", "apikey:worker/0", *WHY))
    assert output(cli("stops")) == "nobody is stopped\n"
    assert "let back in" in output(cli("stops", "--all"))
    worker["a"].get().ok()


def test_revert_shows_its_plan_and_writes_only_when_told_to(cli, steps):
    whose = ("--author", "apikey:worker/0", "--since", "1h")
    steps["a"].put("title", "good").ok()
    steps["a"].by("worker/0").put("title", "bad").ok()
    steps["b"].put("title", "misled", based_on=[steps["a"].at("title", 2)]).ok()
    impact = output(cli("impact", *whose))
    assert impact.index("steps/a") < impact.index("steps/b")
    plan = output(cli("revert", *whose))
    assert 'steps/a title@2  back to v1: "good"' in plan and "--yes" in plan
    assert steps["a"].value("title") == "bad"
    output(cli("revert", *whose, "--yes", *WHY))
    field = steps["a"].field("title").ok()
    assert pick(field, "value", "author") == ("good", "apikey:lead")
    assert "it went wrong" in field["evidence"]
    assert "nothing to write back" in output(cli("revert", *whose, "--yes"))
