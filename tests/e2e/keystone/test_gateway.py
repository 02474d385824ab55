"""Owners whose records are at a gateway, where each has a token of its own."""

import pytest
from harness import Client, pick, token_of
from keystone_support import GATEWAY_KEYS, GATEWAY_TOKENS, OWNERS, PATH_OWNERS


@pytest.fixture
def hosted(project_at, serve):
    """Makes a project that keeps these owners at a new gateway, and returns both."""

    def make(*owners, stage="empty"):
        project = project_at(stage)
        some = () if list(owners) == OWNERS else owners
        gateway = serve(policy=project.text("policy", *some), keys=GATEWAY_KEYS)
        project.settings.update(GATEWAY_TOKENS)
        project.ok("init", *(f"--gateway={owner}={gateway.url}" for owner in owners))
        return project, gateway

    return make


@pytest.mark.both_stores
def test_a_change_is_delivered_with_all_owners_at_a_gateway(hosted):
    project, gateway = hosted(*OWNERS)
    project.advance("closed")
    [change] = project.ok("verify")["changes"]
    assert {state["merge_commit"] for state in change["derived"].values()} == set(project.merges())
    assert list(change["derived"]) == PATH_OWNERS
    assert not any(project.all_rows().values())
    rows = gateway.client("vantage").record("permits/d").history()
    authors = {row["op"]: row["author"] for row in rows}
    assert pick(authors, "grant", "spend") == ("apikey:keystone/identity", "apikey:keystone/ledger")


def test_the_gateway_lets_only_identity_grant_and_only_ledger_spend(hosted):
    project, gateway = hosted("identity", stage="reviewed")
    grant = ("identity", "grant", "d", "--basis", project.basis())
    assert project.report(*grant, env={"KEYSTONE_TOKEN_IDENTITY": token_of("ledger")})["error"] == "SCOPE_DENIED"
    assert project.report(*grant, env={"KEYSTONE_TOKEN_IDENTITY": "wrong"})["error"] == "UNAUTHENTICATED"
    action = project.ok(*grant)["merge"]
    for name in ("identity", "run"):
        refusal = project.report("ledger", "merge", "d", env={"KEYSTONE_TOKEN_LEDGER": token_of(name)})
        assert refusal["error"] == "SCOPE_DENIED"
    assert project.merges() == []

    def spend(value):
        return Client(gateway, token_of("ledger")).record("permits/d").send("POST", "/fields/merge/spend", value)

    assert spend({"value": {**action, "commit": project.head()}}).body["reason"] == "other_action"
    project.advance("closed", since="granted")
    assert spend({"value": action}).outcome == "ALREADY_SPENT"
    assert project.ok("verify")["ok"]


def test_verify_fails_if_an_owner_writes_what_its_citations_do_not_bear_out(hosted):
    project, gateway = hosted("goal")
    project.advance("merged")
    merged = project.ok("ledger", "show", "d")["outcome"]["merge_commit"]
    project.close()
    goal = gateway.client("goal").record("goals/g")
    cites = next(row["cites"] for row in goal.history() if row["field"] == "landed")
    goal.append("landed", {"directive": "d", "merge_commit": merged[::-1]}, cites=cites).ok()
    assert "d: goal has two merges of it" in project.report("verify")["problems"]


def test_a_gateway_that_is_away_is_a_missing_source_and_stops_the_merge(hosted):
    project, gateway = hosted("identity", stage="reviewed")
    project.grant()
    gateway.stop()
    assert project.ok("vantage", "status")["sources"][0]["source"] == "identity"
    assert project.report("verify")["problems"][0].startswith("identity: ")
    assert gateway.url in project.refused("ledger", "merge", "d")
    assert project.merges() == []


def test_a_gateway_without_the_class_is_not_taken_for_an_empty_store(hosted):
    project, gateway = hosted("mem", stage="reviewed")
    project.ok("init", "--gateway", f"ledger={gateway.url}")
    assert project.report("assurance", "may-land", "d")["error"] == "NOT_FOUND"
    assert project.report("verify")["problems"][0].startswith("ledger: ")


def test_an_owner_with_records_moves_to_a_gateway_only_with_its_store(project_at, serve):
    project = project_at("closed")
    gateway = serve(
        policy=project.text("policy", "ledger"), keys=GATEWAY_KEYS, store=project_at("closed").store("ledger")
    )
    project.settings["KSLATE_APIKEY"] = token_of("vantage")
    assert "--moved" in project.refused("init", "--gateway", f"ledger={gateway.url}")
    project.ok("init", "--gateway", f"ledger={gateway.url}", "--moved")
    (project.store("ledger") / "kslate.db").unlink()
    assert project.ok("verify")["ok"]


def test_policy_prints_the_classes_of_the_owners_that_are_named(project_at):
    project = project_at()
    assert project.text("policy", "goal", "ledger") == project.text("policy", "goal") + project.text("policy", "ledger")


@pytest.mark.parametrize("pair", ["ledger", "ledger=", "ledger=elsewhere", "nobody=http://127.0.0.1"])
def test_a_bad_gateway_setting_changes_nothing(project_at, pair):
    project = project_at()
    assert project.keystone("init", "--gateway", pair).returncode in (1, 2)
    assert not list(project.work.glob(".keystone/*/gateway"))


def test_a_redacted_run_is_shown_as_redacted(hosted):
    project, gateway = hosted("run")
    project.advance("reviewed")
    run = gateway.client("run").record("executions/d-run")
    for field in ("result", "start"):
        [row] = [row for row in run.history() if row.get("field") == field]
        run.redact(row["seq"]).ok()
        stages = project.ok("vantage", "change", "d")["stages"]
        assert [stage["what"] for stage in stages if stage["owner"] == "run"] == ["redacted"]
    project.advance("merged", since="reviewed")
