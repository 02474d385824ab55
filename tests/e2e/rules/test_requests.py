"""One owner per fact, and how the others ask."""

from functools import partial

import pytest
from harness import (
    OWNERS,
    WORKERS,
    class_yaml,
    column,
    eventually,
    failure,
    kslate,
    outcomes,
    pick,
    race,
    sleep_past,
    while_waiting,
    write,
)

pytestmark = pytest.mark.both_stores


@pytest.fixture
def changes(serve):
    return serve(policy=OWNERS).client().records("changes")


def ask(record, field="note", value="please", name="worker/0", **members):
    return record.by(name).ask(field, value, **members).ok()["request"]


def state(record, seq):
    return record.answer(seq).ok()["state"]


def open_on(record, name="lead"):
    listed = record.by(name).client.records(record.name.partition("/")[0]).requests()
    return [row["seq"] for row in listed if row["record"] == record.name]


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("request: [note], spend", "write: [note], spend", "owner"),
        ("request: [note], spend", "claim: [work], spend", "owner"),
        ("request: [note], spend", 'write: ["*"], spend', "owner"),
        ("owner: lead", "owner: boss", "boss"),
        ("request: [note], spend", "request: [nothing], spend", "nothing"),
        ("request: [note], spend", "request: [work], spend", "task"),
        ("spend: [permit]", "spend: [plan]", "authority"),
        ("initial: [draft]", "initial: [fresh]", "fresh"),
        ("initial: [draft]", "initial: []", "initial"),
        ("{ draft: [review,", "{ fresh: [review,", "fresh"),
        ("{ draft: [review,", "{ draft: [fresh,", "fresh"),
        ("plan: { type: string }", "plan: { initial: [a] }", "enum"),
        ("plan: { type: string }", "plan: { transitions: { a: [b] } }", "enum"),
        ("plan: { type: string }", "plan: { mode: soft, enum: [a], initial: [a] }", "initial"),
        ("plan: { type: string }", "plan: { depends_on: [status] }", "depends_on"),
        ("plan: { type: string }", "plan: { basis: always }", "always"),
        ("depends_on: [plan, status]", "depends_on: [nothing]", "nothing"),
        ("depends_on: [plan, status]", "depends_on: [merge]", "merge"),
        ("permit: { mode: authority }", "permit: { mode: authority, index: true }", "index"),
    ],
)
def test_a_mistake_in_the_policy_is_reported_with_its_line(tmp_path, good, bad, cause):
    path, line = tmp_path / "policy.yaml", OWNERS[: OWNERS.index(good)].count("\n") + 1
    path.write_text(OWNERS.replace(good, bad, 1))
    assert cause in failure(kslate("validate", path)).partition(f"{path}:{line}: ")[2]


def test_only_the_owner_writes(change):
    worker = change.by("worker/0")
    for reply in [worker.put("note", 1), worker.append("log", 1), worker.claim(), worker.grant(1), worker.revoke(0)]:
        reply.refused("SCOPE_DENIED")
    change.put("note", 1).ok()
    assert worker.value("note") == 1


def test_a_request_is_a_row_that_changes_no_field(change):
    reply = change.by("worker/0").ask("plan", "mine", evidence="a hunch")
    assert (reply.status, reply.body["request"]) == (202, 1)
    change.get().refused("NOT_FOUND")
    [row] = change.history()
    assert pick(row, "op", "field", "value", "evidence", "outcome") == ("request", "plan", "mine", "a hunch", "APPLIED")
    assert "version" not in row
    assert pick(change.answer(1).ok(), "state", "answer") == ("open", None)

    assert change.put("note", 1).status == 201
    before = change.get().ok()
    assert ask(change) == 3
    assert change.get().ok() == before
    assert open_on(change) == [1, 3]


def test_a_request_is_validated_as_a_write_and_its_refusal_is_a_row(change):
    worker = change.by("worker/0")
    refusals = [
        (change.ask("note", 1), "SCOPE_DENIED"),
        (change.by("guest").ask("status", "no such value"), "SCOPE_DENIED"),
        (worker.ask("status", "no such value"), "MALFORMED"),
        (worker.ask("size", "large"), "MALFORMED"),
        (worker.ask("work", 1), "MALFORMED"),
        (worker.ask("size", 1, evidence=" "), "EVIDENCE_REQUIRED"),
    ]
    for reply, code in refusals:
        reply.refused(code)
    rows = change.export()
    assert column(rows, "outcome") == [code for _, code in refusals]
    assert "value" not in rows[0]
    assert open_on(change) == []
    change.answer(3).refused("NOT_FOUND")
    change.decline(3).refused("NOT_FOUND")


def test_a_misshapen_request_leaves_no_row(change):
    change.put("note", 1).ok()
    worker = change.by("worker/0")
    for body in [{}, {"field": "note"}, {"value": 1}, {"field": "nothing", "value": 1}, {"field": 7, "value": 1}]:
        worker.send("POST", "/requests", body).refused("MALFORMED")
    for extra in ("expected_version", "answers"):
        assert extra in worker.ask("note", 1, **{extra: 1}).refused("MALFORMED")["message"]
    for seq in ("first", "-1", "1.5", "9" * 30):
        assert {change.answer(seq).outcome, change.decline(seq).outcome} <= {"MALFORMED", "NOT_FOUND"}
    for seq in (1, 2):
        change.answer(seq).refused("NOT_FOUND")
        change.decline(seq).refused("NOT_FOUND")
    assert len(change.history()) == 1


def test_any_kind_of_write_accepts_with_a_value_of_its_own(change):
    for field, accept in [
        ("plan", partial(change.put, "plan", expected_version=0)),
        ("note", partial(change.put, "note")),
        ("log", partial(change.append, "log")),
        ("permit", change.grant),
    ]:
        seq = ask(change, field)
        receipt = accept("amended", answers=seq).ok()
        found = change.by("worker/0").answer(seq).ok()
        assert found["state"] == "accepted"
        assert pick(found["answer"], "digest", "value", "answers") == (receipt["digest"], "amended", seq)
    assert open_on(change) == []


def test_only_an_applied_write_that_names_the_request_answers_it(change):
    seq = ask(change, "plan")
    change.put("plan", "please", expected_version=0).ok()
    change.put("plan", "late", expected_version=0, answers=seq).refused("STALE")
    change.put("note", "another field", answers=seq).refused("MALFORMED")
    for other in (0, 2, 99):
        change.put("plan", "no request", expected_version=1, answers=other).refused("MALFORMED")
    change.by("worker/0").decline(seq).refused("SCOPE_DENIED")
    assert (state(change, seq), open_on(change)) == ("open", [seq])


def test_a_decline_gives_its_reason_and_changes_no_field(change):
    seq = ask(change, "size", 3, evidence="measured")
    change.decline(seq, "too large").ok()
    found = change.answer(seq).ok()
    assert found["state"] == "declined"
    assert pick(found["answer"], "op", "field", "evidence", "answers") == ("decline", "size", "too large", seq)
    change.get().refused("NOT_FOUND")
    assert open_on(change) == []


@pytest.mark.parametrize("accepted", [True, False])
def test_a_second_answer_is_refused_before_a_stale_version(change, accepted):
    seq = ask(change, "plan")
    (change.put("plan", "a", expected_version=0, answers=seq) if accepted else change.decline(seq)).ok()
    first = change.answer(seq).ok()
    change.decline(seq).refused("ALREADY_ANSWERED")
    change.put("plan", "b", expected_version=7, answers=seq).refused("ALREADY_ANSWERED")
    assert column(change.history(limit=2), "outcome") == ["ALREADY_ANSWERED"] * 2
    assert change.answer(seq).ok() == first


def test_without_an_owner_any_writer_of_that_field_answers(paper):
    note, log = ask(paper, "note", name="union"), ask(paper, "log", name="union")
    worker = paper.by("worker/0")
    worker.decline(log).refused("SCOPE_DENIED")
    worker.put("note", 1, answers=note).ok()
    assert (state(paper, note), state(paper, log)) == ("accepted", "open")


def test_a_decline_out_of_scope_keeps_little_of_its_evidence(paper):
    paper.by("worker/0").decline(ask(paper, "log", name="union"), "e" * 5000, invocation={"a": 1}).refused(
        "SCOPE_DENIED"
    )
    row = paper.history()[0]
    assert (len(row["evidence"]), row.get("invocation")) == (4096, None)


def test_a_decline_needs_the_strength_that_accepting_needs(serve):
    roles = '{ lead: { identities: [apikey:lead], read: ["*"], write: ["*"], request: ["*"] } }'
    fields = "{ weak: { minIdentityStrength: shared-secret }, strong: { minIdentityStrength: sa-bound } }"
    gateway = serve(policy=class_yaml("mixed", fields, roles=roles))
    record = gateway.client().record("mixed/1")
    weak, strong = (ask(record, field, name="lead") for field in ("weak", "strong"))
    record.decline(strong).refused("WEAK_IDENTITY")
    gateway.reload(gateway.policy, class_yaml("mixed", fields, roles=roles, minIdentityStrength="sa-bound"))
    record.ask("weak", 1).refused("WEAK_IDENTITY")
    record.decline(weak).ok()


def test_an_asker_who_cannot_read_the_field_learns_the_outcome_but_no_value(change):
    guest = change.by("guest")
    others, own = ask(change, value="not for guests"), ask(change, name="guest")
    guest.answer(others).refused("SCOPE_DENIED")
    assert open_on(change, "guest") == [own]
    change.put("note", "classified", evidence="classified", answers=own).ok()
    reply = guest.answer(own)
    assert reply.ok()["state"] == "accepted"
    assert "classified" not in reply.text
    change.by("stranger").answer(own).refused("SCOPE_DENIED")
    change.by("stranger").client.get("/v1/requests/changes").refused("SCOPE_DENIED")


def test_the_asker_can_wait(change):
    accepted, declined = ask(change), ask(change)
    worker = change.by("worker/0")
    for seq, answer, expected in [
        (declined, lambda: change.decline(declined).ok(), "declined"),
        (accepted, lambda: change.put("note", 1, answers=accepted).ok(), "accepted"),
    ]:
        assert while_waiting(partial(worker.answer, seq, wait_seconds=60), answer).ok()["state"] == expected
    assert worker.answer(accepted, wait_seconds=60).ok()["state"] == "accepted"
    assert worker.answer(ask(change), wait_seconds=1).ok()["state"] == "open"
    worker.answer(99, wait_seconds=60).refused("NOT_FOUND")
    worker.answer(accepted, wait_seconds=61).refused("MALFORMED")


def test_retries_neither_ask_nor_answer_twice(change):
    first, again = (change.by("worker/0").keyed("ask").ask("note", 1) for _ in range(2))
    assert (again.status, again.body) == (202, first.body | {"replayed": True})
    other, keyed = ask(change), change.keyed("no")
    receipt = keyed.decline(1).ok()
    assert keyed.decline(1).ok() == receipt | {"replayed": True}
    keyed.decline(other).refused("KEY_REUSED")
    assert open_on(change) == [other]


def test_a_transaction_answers_once_or_not_at_all(change):
    seq = ask(change)
    accept = write("put", change, "note", value=1, answers=seq)
    assert change.client.transact(accept, accept).refused("ALREADY_ANSWERED")["index"] == 1
    assert (state(change, seq), open_on(change)) == ("open", [seq])
    change.client.transact(write("request", change, "note", value=1)).refused("MALFORMED")
    change.client.transact(write("append", change, "log", value=1), accept).ok()
    assert (state(change, seq), open_on(change)) == ("accepted", [])


def test_open_requests_are_paged_oldest_first(changes):
    asked = [(changes[name].name, ask(changes[name])) for name in "cabacba"]
    changes["a"].put("note", 1, answers=1).ok()
    changes["b"].decline(2).ok()
    left = [asked[index] for index in (0, 2, 3, 4, 6)]
    for limit in (1, 2, 5, 100):
        assert [pick(row, "record", "seq") for row in changes.requests(limit=limit)] == left
    first = changes.client.get("/v1/requests/changes", limit=2).ok()
    assert first["requests"][0] == changes["c"].export()[0]
    changes["b"].decline(1).ok()
    rest = changes.client.get("/v1/requests/changes", cursor=first["next"]).ok()
    assert [pick(row, "record", "seq") for row in rest["requests"]] == left[2:]
    for query in [{"cursor": "nonsense"}, {"cursor": "1.x.y"}, {"limit": 0}]:
        changes.client.get("/v1/requests/changes", **query).refused("MALFORMED")
    changes.client.get("/v1/requests/nothing").refused("NOT_FOUND")


def test_paging_loses_none_of_the_requests_that_came_together(changes):
    seqs = race([partial(ask, changes["a"], name=name) for name in WORKERS * 3])
    assert column(changes.requests(limit=1), "seq") == sorted(seqs)


def test_one_of_many_answers_wins(change):
    seq = ask(change)
    replies = race([partial(change.decline, seq), partial(change.put, "note", 1, answers=seq)] * 6)
    assert outcomes(replies) == {"OK": 1, "ALREADY_ANSWERED": 11}


@pytest.mark.postgres
def test_two_gateways_give_one_answer_and_wake_the_asker(owner_pair):
    for number in range(5):
        here, there = (changes[number] for changes in owner_pair)
        seq = ask(here)
        answers = [partial(here.decline, seq), partial(there.decline, seq), partial(there.put, "note", 1, answers=seq)]
        assert outcomes(race(answers * 2)) == {"OK": 1, "ALREADY_ANSWERED": 5}
    seq = ask(here)
    woken = while_waiting(lambda: here.answer(seq, wait_seconds=60), lambda: there.decline(seq).ok())
    assert (woken.ok()["state"], owner_pair[0].requests()) == ("declined", [])


def test_redaction_erases_a_request_and_leaves_it_open(change):
    seq = ask(change, value="hunter2")
    change.redact(seq).ok()
    for reply in (change.answer(seq), change.client.get("/v1/requests/changes")):
        assert reply.status == 200 and "hunter2" not in reply.text
    assert open_on(change) == [seq]
    change.redact(change.decline(seq, "hunter2").ok()["seq"]).ok()
    found = change.answer(seq).ok()
    assert (found["state"], found["answer"]["redacted"]) == ("declined", True)
    change.verify().ok()


@pytest.mark.parametrize("flags", [("--no-worker",), ("--worker-interval", "50ms")], ids=["no worker", "worker"])
def test_requests_and_answers_expire_with_their_record(serve, flags):
    roles = '{ lead: { identities: [apikey:lead], read: ["*"], write: ["*"], request: ["*"] } }'
    gateway = serve(*flags, policy=class_yaml("brief", roles=roles, ttl="{ after: 700ms, onExpire: archive }"))
    brief = gateway.client().records("brief")
    record = brief["a"]
    record.put("text", 1, answers=ask(record, "text", name="lead")).ok()
    left_open = ask(record, "text", name="lead")
    ask(brief["never-written"], "text", name="lead")
    sleep_past(brief["never-written"].history()[0]["expires_at"])
    if "--no-worker" not in flags:
        eventually(lambda: gateway.metric("kslate_expired_records_total"))
    assert brief.requests() == []
    record.answer(left_open).refused("NOT_FOUND")
    record.decline(left_open).refused("NOT_FOUND")

    assert ask(record, "text", name="lead") == 1
    assert (state(record, 1), open_on(record)) == ("open", [1])
    record.decline(1).ok()


def test_requests_outlast_a_change_of_the_indexes(changes):
    gateway, record = changes.client.gateway, changes["a"]
    record.put("note", 1).ok()
    seq = ask(record)
    gateway.reload(gateway.policy, OWNERS.replace("note: { mode: soft }", "note: { mode: soft, index: true }"))
    assert changes.ids({"note": 1}) == ["a"]
    assert open_on(record) == [seq]
