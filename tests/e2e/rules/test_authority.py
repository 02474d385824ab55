"""Permission for one action, once."""

from functools import partial

import pytest
from harness import (
    OWNERS,
    cite,
    class_yaml,
    column,
    fence,
    kslate,
    on,
    outcomes,
    output,
    pick,
    race,
    seconds_between,
    sleep_past,
    write,
)

pytestmark = pytest.mark.both_stores

ACTION = {"merge": "abc123", "into": ["main", 1]}
HOLDER = "apikey:worker/0"
TERMS = {"value": ACTION, "to": "apikey:both", "expires_seconds": 600}


@pytest.fixture
def holder(change):
    return change.by("worker/0")


def reason(reply):
    return reply.refused("AUTHORITY_INVALID")["reason"]


def standing(record, field="permit"):
    return pick(record.field(field).ok(), "state", "version")


def test_a_grant_is_spent_once_until_the_next(change, holder):
    assert change.grant(ACTION).status == 201
    shown = change.field("permit").ok()
    assert pick(shown, "state", "version", "to", "value") == ("granted", 1, HOLDER, ACTION)
    assert seconds_between(shown["at"], shown["grant_expires_at"]) == 600

    receipt = holder.spend(ACTION).ok()
    spent = change.field("permit").ok()
    assert pick(spent, "state", "version", "to", "grant_expires_at") == ("spent", 2, HOLDER, shown["grant_expires_at"])
    for reply in [
        holder.spend(ACTION),
        holder.spend(0),
        change.by("worker/1").spend(ACTION),
        *map(change.revoke, (1, 2)),
    ]:
        refusal = reply.refused("ALREADY_SPENT")
        assert pick(refusal, "author", "at", "digest") == (HOLDER, spent["at"], receipt["digest"])
    assert column(change.export(), "outcome") == ["APPLIED"] * 2 + ["ALREADY_SPENT"] * 5

    change.grant(ACTION, 1).refused("STALE")
    change.grant(ACTION, 2).ok()
    assert holder.spend(ACTION).ok()["version"] == 4
    assert [change.get(at=at).ok()["fields"]["permit"]["state"] for at in (1, 2, 3)] == ["granted", "spent", "granted"]
    change.verify().ok()


def test_each_invalid_spend_says_why_and_uses_nothing_up(change, holder):
    assert reason(holder.spend(ACTION)) == reason(change.revoke(0)) == "none"
    change.get().refused("NOT_FOUND")
    change.grant(ACTION).ok()
    assert reason(change.by("worker/1").spend(ACTION)) == "other_holder"
    for other in [None, ACTION | {"force": True}, ACTION | {"into": [1, "main"]}, ACTION | {"into": ["main", "1"]}]:
        assert reason(holder.spend(other)) == "other_action"
    assert standing(change) == ("granted", 1)
    assert column(change.history(outcome="refused"), "reason") == ["other_action"] * 4 + [
        "other_holder",
        "none",
        "none",
    ]
    holder.send("POST", "/fields/permit/spend", b'{"value": {"into": ["m\\u0061in", 1.0], "merge": "abc123"}}').ok()


def test_null_is_an_action_and_large_integers_are_exact(change, holder):
    change.grant(None).ok()
    assert reason(holder.spend(False)) == "other_action"
    holder.spend(None).ok()
    change.grant(2**53 + 1, 2).ok()
    assert reason(holder.spend(2**53)) == "other_action"


def test_the_holder_is_matched_exactly(change, holder):
    for version, to in enumerate(["apikey:worker", "apikey:worker/0/child", "apikey:Worker/0", "oidc:worker/0"]):
        change.grant(ACTION, version, to=to).ok()
        assert reason(holder.spend(ACTION)) == "other_holder"


def test_a_grant_expires(change, holder):
    sleep_past(change.grant(ACTION, expires_seconds=1).ok()["grant_expires_at"])
    assert reason(holder.spend(ACTION)) == "expired"
    change.grant(ACTION, 1).ok()
    holder.spend(ACTION).ok()


def test_a_grant_can_be_revoked_or_replaced(change, holder):
    change.grant(ACTION).ok()
    change.revoke(0).refused("STALE")
    change.revoke(1).ok()
    assert standing(change) == ("revoked", 2)
    assert reason(holder.spend(ACTION)) == reason(change.revoke(2)) == "revoked"
    assert change.grant(ACTION, 1).refused("STALE")["current_version"] == 2
    change.grant(ACTION, 2).ok()
    change.grant("another", 3).ok()
    assert change.grant(ACTION, 2).refused("STALE")["value"] == "another"
    assert reason(holder.spend(ACTION)) == "other_action"
    assert column(change.history(outcome="APPLIED"), "op") == ["grant", "grant", "revoke", "grant"]
    change.verify().ok()


def test_a_grant_needs_all_its_terms(change):
    whole = TERMS | {"expected_version": 0}
    for name in whole:
        body = {key: value for key, value in whole.items() if key != name}
        assert name in change.send("POST", "/fields/permit/grant", body).refused("MALFORMED")["message"]
    for wrong in [0, -1, 1.5, "60", 366 * 86400 + 1, 2**63 - 1]:
        change.grant(ACTION, expires_seconds=wrong).refused("MALFORMED")
    for wrong in ["", "worker/0", 7, [HOLDER], "apikey:a\nb", "apikey:" + "a" * 600]:
        change.grant(ACTION, to=wrong).refused("MALFORMED")
    change.grant("no object", field="merge", evidence="e").refused("MALFORMED")
    change.grant(ACTION, expires_seconds=366 * 86400).ok()
    change.revoke(None).refused("MALFORMED")
    change.by("worker/0").send("POST", "/fields/permit/spend", {}).refused("MALFORMED")
    assert standing(change) == ("granted", 1)


def test_each_mode_takes_only_its_own_operations(change, holder):
    for reply in [
        change.put("permit", ACTION, expected_version=0),
        change.append("permit", ACTION),
        change.claim("permit"),
        *[change.grant("a", field=field) for field in ("plan", "note", "log", "work")],
        change.revoke(0, "plan"),
        holder.spend("a", "plan"),
    ]:
        reply.refused("MALFORMED")
    assert column(change.history(), "outcome") == ["MALFORMED"] * 9


def test_a_grant_does_not_stand_in_for_scope_or_strength(change, holder):
    change.grant(ACTION, to="apikey:lead").ok()
    change.spend(ACTION).refused("SCOPE_DENIED")
    change.by("stranger").spend(ACTION).refused("SCOPE_DENIED")
    change.by("guest").spend(ACTION, "merge").refused("SCOPE_DENIED")
    change.grant(ACTION, field="reboot").refused("WEAK_IDENTITY")
    holder.spend(ACTION, "reboot").refused("WEAK_IDENTITY")
    holder.ask("reboot", ACTION).ok()
    assert column(change.history(outcome="refused"), "value") == [None] * 5


def test_a_holder_need_not_read_the_grant_or_its_premises(change, paper):
    guest = change.by("guest")
    paper.put("secret", "classified").ok()
    change.grant("classified", to="apikey:guest", evidence="classified", based_on=[paper.at("secret", 1)]).ok()
    for reply in (guest.spend("a guess"), guest.spend("a guess", expected_version=0), guest.field("permit")):
        assert reply.status >= 400 and "classified" not in reply.text
    guest.spend("classified").ok()


def test_an_approval_needs_its_premises_and_lapses_when_they_move(change, holder):
    change.put("plan", "a", expected_version=0).ok()
    approve = partial(change.grant, ACTION, field="merge", evidence="reviewed")
    change.grant(ACTION, field="merge").refused("EVIDENCE_REQUIRED")
    elsewhere = on("status", 0, record="changes/another")
    for premises in [None, [on("plan", 1)], [on("status", 0), on("note", 0)], [on("plan", 1), elsewhere]]:
        approve(based_on=premises).refused("PREMISE_REQUIRED")
    approve(based_on=[on("plan", 0), on("status", 0)]).refused("STALE_PREMISE")
    approve(based_on=[on("plan", 1), on("status", 0)]).ok()

    change.put("plan", "b", expected_version=1).ok()
    [moved] = holder.spend(ACTION, "merge", based_on=[]).refused("STALE_PREMISE")["moved"]
    assert pick(moved, "field", "declared_version", "current_version") == ("plan", 1, 2)
    assert reason(holder.spend({}, "merge")) == "other_action"
    assert standing(change, "merge") == ("granted", 1)

    premises = [on("plan", 2), on("status", 0)]
    approve(1, based_on=premises).ok()
    change.put("note", "no premise").ok()
    assert holder.spend(ACTION, "merge").ok()["based_on"] == premises
    assert [item["version"] for item in change.impact("plan", 2).ok()["dependents"]] == [2, 3]


def test_a_premise_on_another_record_is_checked_again(change, holder, paper):
    change.grant(ACTION, based_on=[paper.at("note", 0)]).ok()
    paper.put("note", 1).ok()
    assert column(holder.spend(ACTION).refused("STALE_PREMISE")["moved"], "record") == [paper.name]
    change.grant(ACTION, 1, based_on=[paper.at("note", 1)]).ok()
    holder.spend(ACTION).ok()
    assert column(change.export(), "outcome") == ["APPLIED", "STALE_PREMISE", "APPLIED", "APPLIED"]


def test_the_grants_fence_basis_and_own_field_are_not_checked_again(change, holder):
    claim = change.claim().ok()
    grounds = {"based_on": [fence("work", claim["version"]), on("fenced", 0)], "basis": [cite(claim)]}
    for name, given in grounds.items():
        change.grant(ACTION, field="fenced", **{name: given}).refused("PREMISE_REQUIRED")
    change.grant(ACTION, field="fenced", **grounds).ok()
    change.release().ok()
    assert holder.spend(ACTION, "fenced").ok()["based_on"] == []


def test_a_spend_may_have_premises_and_a_basis_of_its_own(change, holder):
    basis = [cite(change.grant(ACTION).ok())]
    change.put("note", 1).ok()
    holder.spend(ACTION, based_on=[on("note", 0)]).refused("STALE_PREMISE")
    holder.spend(ACTION, basis=basis).refused("STALE_BASIS")
    holder.spend(ACTION, based_on=[on("note", 1)], basis=holder.view().ok()["basis"]).ok()


def test_a_replayed_receipt_is_no_new_permission(change, holder, paper):
    change.grant(ACTION, based_on=[paper.at("note", 0)]).ok()
    receipt = holder.keyed("k").spend(ACTION).ok()
    assert "replayed" not in receipt
    holder.keyed("another").spend(ACTION).refused("ALREADY_SPENT")
    change.grant(ACTION, 2, based_on=[paper.at("note", 0)]).ok()
    assert holder.keyed("k").spend(ACTION).ok() == receipt | {"replayed": True}
    assert standing(change) == ("granted", 3)


def test_redaction_voids_a_grant_and_does_not_undo_a_spend(change, holder):
    change.redact(change.grant(ACTION).ok()["seq"]).ok()
    for value in (ACTION, None):
        holder.spend(value).refused("AUTHORITY_INVALID")
    change.grant(ACTION, 1).ok()
    change.redact(holder.spend(ACTION).ok()["seq"]).ok()
    holder.spend(ACTION).refused("ALREADY_SPENT")
    change.verify().ok()


def test_a_transaction_grants_spends_and_revokes(change, paper):
    grant = partial(write, "grant", change, "permit", **TERMS, based_on=[paper.at("note", 0)])
    spend, transact = write("spend", change, "permit", value=ACTION), change.by("both").client.transact
    twice = transact(grant(expected_version=0), spend, spend).refused("ALREADY_SPENT")
    assert (twice["index"], twice.keys() & {"digest", "at"}) == (2, set())
    assert "none of its writes was applied" in twice["message"]
    assert column(change.export(), "outcome") == ["ABORTED", "ABORTED", "ALREADY_SPENT"]
    revoke = write("revoke", change, "permit", expected_version=3)
    receipts = transact(grant(expected_version=0), spend, grant(expected_version=2), revoke).ok()["receipts"]
    assert column(receipts, "state") == ["granted", "spent", "granted", "revoked"]
    change.verify().ok()


def test_a_spend_stands_or_falls_with_its_transaction(change, paper, new_paper):
    change.grant(**TERMS, based_on=[paper.at("note", 0), new_paper().at("note", 0)]).ok()
    writes = [write("append", change, "log", value=1), write("put", paper, "note", value=1)]
    writes.append(write("spend", change, "permit", value=ACTION))
    transact = change.by("both").client.transact
    transact(*writes, write("put", change, "plan", value="a", expected_version=9)).refused("STALE")
    assert standing(change) == ("granted", 1)
    transact(*writes).ok()
    assert (standing(change), change.field("log").ok()["version"]) == (("spent", 2), 1)


def one_use_wins(here, there):
    """Takes one unwritten record, through two gateways or the same."""
    here.grant(ACTION, based_on=[on("note", 0, record="papers/unwritten")]).ok()
    spends = [partial(record.by("worker/0").spend, ACTION) for record in (here, there)]
    assert outcomes(race(spends * 4)) == {"OK": 1, "ALREADY_SPENT": 7}
    here.grant(ACTION, 2).ok()
    assert outcomes(race([spends[0], partial(there.revoke, 3)])) in (
        {"OK": 1, "ALREADY_SPENT": 1},
        {"OK": 1, "AUTHORITY_INVALID": 1},
    )


def test_one_of_many_spends_wins(change):
    one_use_wins(change, change)


@pytest.mark.postgres
def test_one_of_many_spends_wins_across_gateways(owner_pair):
    for number in range(5):
        one_use_wins(*(changes[number] for changes in owner_pair))


@pytest.mark.postgres
def test_two_grants_that_rest_on_each_other_are_not_both_spent(owner_pair):
    for number in range(15):
        first, second = owner_pair[0][f"a{number}"], owner_pair[1][f"b{number}"]
        grants = [
            write("grant", record, "permit", **TERMS, expected_version=0, based_on=[other.at("note", 0)])
            for record, other in [(first, second), (second, first)]
        ]
        first.client.transact(*grants).ok()

        def use(record):
            writes = write("spend", record, "permit", value=ACTION), write("put", record, "note", value="done")
            return record.by("both").client.transact(*writes)

        assert outcomes(race([partial(use, first), partial(use, second)])) == {"OK": 1, "STALE_PREMISE": 1}


def test_a_grant_lapses_with_its_record_or_its_premises_record(serve):
    roles = '{ lead: { identities: [apikey:lead, apikey:worker/0], read: ["*"], write: ["*"], spend: ["*"] } }'
    brief = class_yaml("brief", "{ permit: { mode: authority } }", roles=roles, ttl="{ after: 700ms }")
    change, brief = map(serve(policy=OWNERS + brief).client().record, ["changes/1", "brief/1"])
    brief.grant(ACTION).ok()
    change.grant(ACTION, based_on=[brief.at("permit", 1)]).ok()
    sleep_past(brief.history()[0]["expires_at"])
    assert reason(brief.by("worker/0").spend(ACTION)) == "none"
    assert brief.grant(ACTION).ok()["version"] == 2
    change.by("worker/0").spend(ACTION).refused("STALE_PREMISE")


def fill(changes):
    """Leaves some of everything that has an owner's rules on it."""
    spent, granted, asked = changes["spent"], changes["granted"], changes["asked"]
    spent.grant(ACTION).ok()
    spend = spent.by("worker/0").keyed("k").spend(ACTION).ok()
    granted.grant(ACTION, based_on=[spent.at("permit", 2)], cites=[cite(spend)]).ok()
    for value in range(3):
        asked.by("worker/0").ask("note", value).ok()
    asked.decline(1).ok()
    asked.put("note", 1, answers=3).ok()
    changes["unwritten"].by("worker/0").ask("note", 1).ok()
    return picture(changes)


def picture(changes):
    views = [changes[name].view().ok() for name in ("spent", "granted", "asked")]
    return views, changes.requests(), [changes["asked"].answer(seq).ok() for seq in (1, 2, 3)]


def assert_carries_on(changes, before):
    assert picture(changes) == before
    spent = changes["spent"].by("worker/0")
    spent.spend(ACTION).refused("ALREADY_SPENT")
    assert spent.keyed("k").spend(ACTION).ok()["replayed"]
    changes["granted"].by("worker/0").spend(ACTION).ok()
    assert [changes["asked"].decline(seq).outcome for seq in (1, 2, 3)] == [
        "ALREADY_ANSWERED",
        "OK",
        "ALREADY_ANSWERED",
    ]
    assert column(changes.requests(), "record") == ["changes/unwritten"]
    assert "4 chains" in output(changes.client.cli("verify"))


def test_everything_survives_kill_9(serve):
    gateway = serve(policy=OWNERS)
    changes = gateway.client().records("changes")
    before = fill(changes)
    gateway.kill()
    gateway.start()
    assert_carries_on(changes, before)


@pytest.mark.postgres
def test_everything_survives_a_move_to_the_other_store_and_back(serve, new_store, tmp_path):
    source = serve(policy=OWNERS)
    before = fill(source.client().records("changes"))
    source.stop()
    folder, database = str(tmp_path / "data"), new_store()
    output(kslate("migrate", "--from", source.store, "--to", folder))
    output(kslate("migrate", "--from", folder, "--to", database))
    for store in (folder, database):
        assert_carries_on(serve(store=store, policy=OWNERS).client().records("changes"), before)
