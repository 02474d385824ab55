"""The gRPC service: its messages, metadata, refusals, streams and life cycle."""

# Each lambda in a loop is called at once.
# ruff: noqa: B023

import itertools
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from grpc import StatusCode
from grpc_client import (
    WITH_GRPC,
    Stub,
    assert_shows,
    error_of,
    grpc_address,
    messages,
    methods,
    open_channel,
    refusal_in,
    text_field,
)
from harness import (
    KEYS,
    OWNERS,
    POLICY,
    ROOT,
    TIMEOUT,
    blocks,
    cite,
    class_yaml,
    environment,
    eventually,
    failure,
    fence,
    kslate,
    on,
    output,
    race,
    shared_gateway,
    sleep_past,
    tickets_yaml,
    token_of,
    while_waiting,
)

NUMBERS = itertools.count(1)
QUEUES = [f"queue-{number}" for number in range(8)]
BRIEF = class_yaml("brief", ttl="{ after: 1, onExpire: archive }")


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, empty_store):
    policy = POLICY + "---\n" + OWNERS + BRIEF + "".join(map(tickets_yaml, QUEUES))
    with shared_gateway(tmp_path_factory, empty_store, flags=WITH_GRPC, policy=policy) as shared:
        yield shared


@pytest.fixture
def connect(cleanup):
    return lambda gateway, *options: Stub(cleanup.enter_context(open_channel(gateway, *options)))


@pytest.fixture
def stub(gateway, connect):
    return connect(gateway)


@pytest.fixture
def queue(gateway):
    """An empty copy of the class in tickets.yaml."""
    return gateway.client().records(QUEUES.pop())


def refused(call):
    error = error_of(call)
    return refusal_in(error).error, error.code()


def parts(message, number):
    """The values of one field in a message's bytes."""
    return [field.data for field in UnknownFieldSet(Empty.FromString(message)) if field.field_number == number]


def test_every_http_operation_is_a_method(gateway):
    paths = gateway.client().get("/v1/openapi.json").ok()["paths"]
    operations = {spec["operationId"] for path in paths.values() for spec in path.values() if "operationId" in spec}
    assert {name.title().replace("_", "") for name in operations} == set(methods())


def test_every_method_needs_a_credential(stub):
    for method, name in itertools.product(methods(), [None, "nobody"]):
        error = error_of(lambda: next(stub.by(name).send(method, b"")))
        assert (refusal_in(error).error, error.code()) == ("UNAUTHENTICATED", StatusCode.UNAUTHENTICATED), method


def test_an_empty_request_gets_an_answer_or_a_refusal(stub):
    answered = {"Whoami", "ListClasses", "VerifyStore", "VerifyTree", "GetHead"}
    for method in methods():
        if method in answered:
            assert stub.send(method, b"").ByteSize() > 0
        else:
            error, _ = refused(lambda: next(stub.send(method, b"")))
            assert error in (["SCOPE_DENIED"] if method == "ListStops" else ["MALFORMED", "NOT_FOUND"]), method


@pytest.mark.both_stores
def test_reads_show_all_that_http_shows(gateway, stub, queue):
    client, ticket, other = gateway.client(), queue["a"], queue["b"]
    why = {"evidence": "an alert", "invocation": {"model": "m"}}
    ticket.plan("one", 0, invocation={"model": "m"}).ok()
    ticket.put("team", {"a": [1, None]}, based_on=[on("plan", 1)], **why).ok()
    leak = ticket.append("steps", "a secret", based_on=[on("plan", 1)]).ok()
    other.put("note", None, based_on=[ticket.at("team", 1)], **why).ok()
    ticket.claim(instance="pod-1").ok()
    ticket.checkpoint({"goal": "g"}).ok()
    ticket.plan("two", 1).ok()
    ticket.plan("late", 1).refused("STALE")
    ticket.append("steps", "late", based_on=[on("plan", 1)]).refused("STALE_PREMISE")
    ticket.scoped("turn").field("plan").ok()
    ticket.scoped("turn").append("steps", 2**63 - 1, **why).ok()
    ticket.redact(leak["seq"]).ok()

    a, field = {"record": ticket.name}, {"record": ticket.name, "field": "plan"}
    first_page = ticket.get("/history", limit=2)
    board, shown = {"class_name": queue.name, "field": "work"}, {"states": "free,done", "fields": "note", "limit": 1}
    for message, reply in [
        (stub.Whoami(), client.get("/v1/whoami")),
        (stub.ListClasses(), client.get("/v1/classes")),
        (stub.GetClass(class_name="jobs"), client.get("/v1/classes/jobs")),
        (stub.GetRecord(**a), ticket.get()),
        (stub.GetRecord(record=other.name), other.get()),
        (stub.GetRecord(**a, fields="plan,work", at=1), ticket.get(fields="plan,work", at=1)),
        (stub.GetField(**field), ticket.field("plan")),
        (stub.GetField(**a, field="work"), ticket.field("work")),
        (stub.GetField(**a, field="steps", after=0, limit=1), ticket.field("steps", after=0, limit=1)),
        (stub.ListRecords(class_name=queue.name, limit=1), queue.list(limit=1)),
        (stub.ListRecords(class_name=queue.name, where_json='{"plan": null}'), queue.list({"plan": None})),
        (stub.ListRecords(class_name=queue.name, task="work", state="held"), queue.list(task="work", state="held")),
        (stub.GetBoard(**board), client.get(f"/v1/boards/{queue.name}/work")),
        (stub.GetBoard(**board, **shown), client.get(f"/v1/boards/{queue.name}/work", **shown)),
        (stub.GetContention(class_name=queue.name), client.get(f"/v1/contention/{queue.name}")),
        (stub.Resume(**a, role="lead"), ticket.resume()),
        (stub.History(**a, **{"from": 2}), ticket.get("/history", **{"from": 2})),
        (stub.History(**field, version=1), ticket.get("/history", field="plan", version=1)),
        (stub.History(**a), ticket.get("/history")),
        (stub.History(**a, limit=2), first_page),
        (stub.History(**a, cursor=first_page.ok()["next"]), ticket.get("/history", cursor=first_page.ok()["next"])),
        (stub.History(**field, outcome="refused"), ticket.get("/history", field="plan", outcome="refused")),
        (stub.ClassHistory(class_name=queue.name, limit=3), client.get(f"/v1/history/{queue.name}", limit=3)),
        (stub.Blame(**field), ticket.blame("plan")),
        (stub.Impact(**field, version=1), ticket.impact("plan", 1)),
        (stub.Why(record=other.name, field="note", version=1), other.why("note", 1)),
        (stub.Verify(**a), ticket.verify()),
        (stub.VerifyStore(), client.get("/v1/verify")),
        (stub.VerifyTree(), client.get("/v1/verify/tree")),
        (stub.GetHead(), client.get("/v1/head")),
        (stub.GetHead(since=3), client.get("/v1/head", since=3)),
        (stub.Prove(**a, seq=2), ticket.get("/proof", seq=2)),
    ]:
        assert_shows(message, reply.ok(), message.DESCRIPTOR.name)


def test_an_archive_shows_all_that_http_shows(gateway, stub):
    record = gateway.client().record("brief/1")
    record.put("text", "last words").ok()
    assert_shows(stub.GetRecord(record=record.name), shown := record.get().ok())
    sleep_past(shown["expires_at"])
    assert_shows(stub.GetArchive(record=record.name, epoch=shown["epoch"]), record.archive().ok())
    ended = {"record": record.name, "field": "text", "epoch": shown["epoch"]}
    assert_shows(stub.History(**ended), record.get("/history", epoch=shown["epoch"]).ok())
    for method in ("Blame", "Impact", "Why"):
        reply = record.get(f"/fields/text/{method.lower()}", epoch=shown["epoch"])
        assert_shows(getattr(stub, method)(**ended), reply.ok(), method)


def test_receipts_show_all_that_http_shows(gateway, stub, queue):
    """A retry under one key is the same receipt on either transport."""
    ticket = queue["a"]
    a = {"record": ticket.name}
    ticket.claim("chore", lease_seconds=1, instance="gone").ok()

    def check(method, fields, over_http):
        key = f"key-{next(NUMBERS)}"
        answer = over_http(gateway.client().with_header("Idempotency-Key", key).with_header("X-Kslate-Scope", "s"))
        keyed = stub.with_metadata("idempotency-key", key).with_metadata("x-kslate-scope", "s")
        receipt = getattr(keyed, method)(**fields)
        assert receipt.replayed, method
        assert_shows(receipt, answer.ok(), method)

    def write(method, fields, action):
        check(method, a | fields, lambda client: action(client.record(ticket.name)))

    write("Put", {"field": "note", "value_json": '"n"'}, lambda it: it.put("note", "n"))
    premises = {"based_on": [on("note", 1), on("plan", 0)]}
    write("Append", {"field": "steps", "value_json": "1", **premises}, lambda it: it.append("steps", 1, **premises))
    write("Claim", {"field": "work"}, lambda it: it.claim())
    write("Claim", {"field": "work", "renew": True}, lambda it: it.claim(renew=True))
    write("Claim", {"field": "work", "lease_seconds": 0, "done": True}, lambda it: it.release(done=True))
    write("Checkpoint", {"document_json": '{"goal": 1}'}, lambda it: it.checkpoint({"goal": 1}))
    write("Redact", {"seq": 2, "evidence": "it leaked"}, lambda it: it.redact(2))
    item = {"op": "put", "field": "team", **a}
    check("Transaction", {"writes": [item | {"value_json": "7"}]}, lambda client: client.transact(item | {"value": 7}))
    sleep_past(ticket.field("chore").ok()["lease_expires_at"])
    wanted = {"class_name": queue.name, "field": "chore"}
    check("ClaimNext", wanted, lambda client: client.records(queue.name).claim_next("chore"))


def test_the_owners_methods_show_all_that_http_shows(gateway, stub):
    change, paper = map(gateway.client("both").record, ["changes/shown", "papers/shown"])
    stub, at, permit = stub.by("both"), {"record": change.name}, {"field": "permit", "value_json": "[1]"}
    source = cite(paper.put("note", 1).ok())
    grounds = {"cites": [source, source | {"store": "far"}], "basis": [source]}
    terms = {"to": "apikey:both", "expires_seconds": 60, **grounds}

    def check(method, fields, over_http):
        key = f"key-{next(NUMBERS)}"
        receipt = getattr(stub.with_metadata("idempotency-key", key), method)(**at, **fields)
        answer = over_http(change.keyed(key)).ok()
        assert answer.pop("replayed"), method
        assert_shows(receipt, answer, method)
        for message, reply in [
            (stub.History(**at), change.get("/history")),
            (stub.GetRequest(**at, request=1), change.answer(1)),
            (stub.ListRequests(class_name="changes", limit=1), change.client.get("/v1/requests/changes", limit=1)),
            (stub.ListReviews(class_name="changes", limit=1), change.client.get("/v1/reviews/changes", limit=1)),
            *([(stub.GetView(**at), change.view())] if change.get().status == 200 else []),
        ]:
            assert_shows(message, reply.ok(), f"{message.DESCRIPTOR.name} after {method}")

    for _ in range(2):
        check("Request", permit | grounds, lambda it: it.ask("permit", [1], **grounds))
    check("Decline", {"request": 2, "evidence": "no"}, lambda it: it.decline(2, "no"))
    check("Grant", permit | terms | {"expected_version": 0, "answers": 1}, lambda it: it.grant([1], answers=1, **terms))
    check("Spend", permit, lambda it: it.spend([1]))
    check("Grant", permit | terms | {"expected_version": 2}, lambda it: it.grant([1], 2, **terms))
    check("Revoke", {"field": "permit", "expected_version": 3}, lambda it: it.revoke(3))
    check("Append", {"field": "log", "value_json": "1", **grounds}, lambda it: it.append("log", 1, **grounds))
    writes = [{"op": "grant", **at, **permit, **terms, "expected_version": 4}, {"op": "spend", **at, **permit}]
    assert [receipt.state for receipt in stub.Transaction(writes=writes).receipts] == ["granted", "spent"]
    assert_shows(stub.Verify(**at), change.verify().ok())
    assert_shows(stub.VerifyStore(), gateway.client("both").get("/v1/verify").ok())


def test_the_owners_refusals_have_their_status_and_whole_body(gateway, stub):
    change = gateway.client("both").record("changes/refused")
    stub, at, note = stub.by("both"), {"record": change.name}, {"field": "note", "value_json": "1"}
    old = cite(change.grant(1, to="apikey:both").ok())
    change.spend(1).ok()
    seq = change.ask("note", 1).ok()["request"]
    declined = while_waiting(lambda: stub.GetRequest(**at, request=seq, wait_seconds=60), lambda: change.decline(seq))
    assert declined.state == "declined"
    gone = old | {"record": "changes/none"}
    for error, status, method, fields, reply in [
        ("BAD_CITATION", "INVALID_ARGUMENT", "Put", note | {"cites": [gone]}, change.put("note", 1, cites=[gone])),
        ("STALE_BASIS", "ABORTED", "Put", note | {"basis": [old, gone]}, change.put("note", 1, basis=[old, gone])),
        ("ALREADY_ANSWERED", "ABORTED", "Decline", {"request": seq}, change.decline(seq)),
        ("ALREADY_SPENT", "ABORTED", "Spend", note | {"field": "permit"}, change.spend(1)),
        ("AUTHORITY_INVALID", "ABORTED", "Spend", note | {"field": "merge"}, change.spend(1, "merge")),
        (
            "ILLEGAL_TRANSITION",
            "FAILED_PRECONDITION",
            "Put",
            {"field": "status", "value_json": '"merged"', "expected_version": 0},
            change.put("status", "merged", expected_version=0),
        ),
    ]:
        raised = error_of(lambda: getattr(stub, method)(**at, **fields))
        assert raised.code() == StatusCode[status], error
        assert_shows(refusal_in(raised), reply.refused(error), error)


def test_a_transaction_writes_and_releases_together(stub, job):
    stub, at = stub.by("worker/0"), {"record": job.name}
    version = stub.Claim(**at, field="work", instance="pod-1").version
    result = {"op": "put", **at, "field": "result", "value_json": '"ok"', "based_on": [fence("work", version)]}
    release = {"op": "claim", **at, "field": "work", "lease_seconds": 0, "done": True}
    refusal = refusal_in(error_of(lambda: stub.Transaction(writes=[result, release])))
    assert (refusal.error, refusal.index) == ("HELD", 1)
    answer = stub.Transaction(writes=[result, release | {"instance": "pod-1"}])
    assert [receipt.field for receipt in answer.receipts] == ["result", "work"]
    assert (job.value("result"), job.field("work").ok()["state"]) == ("ok", "done")


@pytest.mark.parametrize(
    "value", [2**63 - 1, -(2**63), 2**53 + 1, 0.1, None, "", "é\0😀", {"a": [2**62 + 1]}], ids=repr
)
def test_values_survive(stub, job, value):
    stub.Put(record=job.name, field="memo", value_json=json.dumps(value))
    assert job.value("memo") == json.loads(stub.GetField(record=job.name, field="memo").value_json) == value


def test_zero_differs_from_absent(stub, job):
    x = {"record": job.name, "field": "x", "value_json": "1"}
    assert refused(lambda: stub.Put(**x)) == ("MALFORMED", StatusCode.INVALID_ARGUMENT)
    assert stub.Put(**x, expected_version=0).version == 1
    assert stub.by("worker/0").Claim(record=job.name, field="work").op == "claim"
    assert stub.by("worker/0").Claim(record=job.name, field="work", lease_seconds=0).op == "release"


def test_the_scope_is_metadata_and_no_premises_overrides_it(stub, job):
    scoped, step = stub.with_metadata("x-kslate-scope", "turn"), {"record": job.name, "field": "steps"}
    job.plan("one", 0).ok()
    scoped.GetField(record=job.name, field="plan")
    [premise] = scoped.Append(**step, value_json="1").based_on
    assert (premise.field, premise.version, premise.inferred) == ("plan", 1, True)
    job.plan("two", 1).ok()
    [moved] = refusal_in(error_of(lambda: scoped.Append(**step, value_json="2"))).moved
    assert (moved.field, moved.declared_version, moved.current_version) == ("plan", 1, 2)
    assert not scoped.Append(**step, value_json="3", no_premises=True).based_on
    both = {"no_premises": True, "based_on": [on("plan", 2)]}
    assert refused(lambda: scoped.Append(**step, value_json="4", **both))[0] == "MALFORMED"


def test_a_refusal_has_its_status_and_its_whole_body(stub, job):
    job.plan("one", 0).ok()
    job.keyed(job.name).put("memo", "first").ok()
    job.by("worker/0").claim().ok()
    for error, status, name, field, members in [
        ("STALE", StatusCode.ABORTED, "lead", "plan", {"expected_version": 0, "evidence": "e"}),
        ("STALE_PREMISE", StatusCode.ABORTED, "lead", "memo", {"based_on": [on("plan", 0)]}),
        ("EVIDENCE_REQUIRED", StatusCode.INVALID_ARGUMENT, "lead", "plan", {"expected_version": 1}),
        ("PREMISE_REQUIRED", StatusCode.FAILED_PRECONDITION, "lead", "decision", {}),
        ("SCOPE_DENIED", StatusCode.PERMISSION_DENIED, "guest", "x", {"expected_version": 0}),
        ("WEAK_IDENTITY", StatusCode.PERMISSION_DENIED, "lead", "reboot", {}),
        ("MALFORMED", StatusCode.INVALID_ARGUMENT, "lead", "count", {}),
        ("TOO_LARGE", StatusCode.INVALID_ARGUMENT, "lead", "memo", {"evidence": "e" * 70_000}),
    ]:
        put = {"record": job.name, "field": field, "value_json": '"v"', **members}
        raised = error_of(lambda: stub.by(name).Put(**put))
        assert raised.code() == status, error
        assert_shows(refusal_in(raised), job.by(name).put(field, "v", **members).refused(error), error)
    keyed = stub.with_metadata("idempotency-key", job.name)
    reuse = {"record": job.name, "field": "memo", "value_json": "2"}
    assert refused(lambda: keyed.Put(**reuse)) == ("KEY_REUSED", StatusCode.INVALID_ARGUMENT)
    rival = stub.by("worker/1")
    assert refused(lambda: rival.Claim(record=job.name, field="work")) == ("HELD", StatusCode.ABORTED)
    assert refused(lambda: rival.Claim(record=job.name, field="chore", renew=True)) == (
        "NOT_HOLDER",
        StatusCode.ABORTED,
    )
    assert refused(lambda: stub.GetRecord(record="jobs/job-0")) == ("NOT_FOUND", StatusCode.NOT_FOUND)


def test_a_large_refusal_is_trimmed_unless_the_caller_has_room(gateway, connect, stub, job):
    job.plan("é line\n" * 20_000, 0).ok()
    whole = job.plan("late", 0).refused("STALE")
    put = {"record": job.name, "field": "plan", "value_json": '"late"', "expected_version": 0, "evidence": "an alert"}
    trimmed = refusal_in(error_of(lambda: stub.Put(**put)))
    assert sorted(trimmed.omitted) == ["diff", "value"]
    assert_shows(trimmed, {name: value for name, value in whole.items() if name not in trimmed.omitted})

    roomy = connect(gateway, ("grpc.max_metadata_size", 2 << 20)).with_metadata("x-kslate-refusal-bytes", str(1 << 20))
    refusal = refusal_in(error_of(lambda: roomy.Put(**put)))
    assert not refusal.omitted
    assert_shows(refusal, whole)


def test_a_refusal_that_quotes_long_text_reaches_a_default_client(stub, job):
    for fields in [{"record": "é" * 9000}, {"record": job.name, "field": "😀" * 9000}, {"record": "jobs/" + "é" * 128}]:
        error, status = refused(lambda: stub.Put(**{"field": "memo", "value_json": "1"} | fields))
        assert (error, status) == ("MALFORMED", StatusCode.INVALID_ARGUMENT)


def test_bad_requests_are_refused(stub, job):
    def put(**fields):
        return messages().PutRequest(**{"record": job.name, "field": "memo"} | fields).SerializeToString()

    for request, error in [
        (put(), "MALFORMED"),
        (put(value_json="plain text"), "MALFORMED"),
        (put(value_json="[" * 5000), "MALFORMED"),
        (put(value_json="1", record="jobs"), "MALFORMED"),
        (put(value_json="1", invocation_json="[]"), "MALFORMED"),
        (put(value_json="1") + text_field(15, "a guard of a later version"), "MALFORMED"),
        (put(value_json="1") + b"\x2a\x01\xff", "MALFORMED"),
        (b"\xff\xff", "MALFORMED"),
        (put(value_json=json.dumps("x" * (1 << 20))), "TOO_LARGE"),
    ]:
        assert refused(lambda: stub.send("Put", request)) == (error, StatusCode.INVALID_ARGUMENT)
    job.get().refused("NOT_FOUND")
    assert error_of(lambda: stub.channel.unary_unary("/kslate.v1.Kslate/Erase")(b"")).code() == StatusCode.UNIMPLEMENTED


def test_one_of_many_racing_puts_wins(stub, job):
    def put():
        try:
            return stub.Put(record=job.name, field="x", value_json="1", expected_version=0).version
        except grpc.RpcError as error:
            return refusal_in(error).error

    results = race([put] * 16)
    assert (results.count(1), results.count("STALE")) == (1, 15)


def test_calls_wait_for_a_change_and_for_work(stub, queue):
    ticket, wanted = queue["a"], {"class_name": queue.name, "field": "work"}
    assert stub.ClaimNext(**wanted).ByteSize() == 0
    receipt = while_waiting(lambda: stub.ClaimNext(**wanted, wait_seconds=10), lambda: ticket.put("team", "db").ok())
    assert (receipt.record, receipt.owner) == (ticket.name, "apikey:lead")
    record = while_waiting(
        lambda: stub.GetRecord(record=ticket.name, after=receipt.record_version, wait_seconds=10),
        lambda: ticket.put("team", "net").ok(),
    )
    assert record.fields["team"].value_json == '"net"'


def test_a_call_past_its_deadline_takes_no_work(gateway, stub, queue):
    request = messages().ClaimNextRequest(class_name=queue.name, field="work", wait_seconds=10).SerializeToString()
    call = stub.channel.unary_unary("/kslate.v1.Kslate/ClaimNext")
    answered = gateway.metric("kslate_requests_total", operation="claim_next")
    error = error_of(lambda: call(request, timeout=0.3, metadata=[("authorization", f"Bearer {token_of('lead')}")]))
    assert error.code() == StatusCode.DEADLINE_EXCEEDED
    # The gateway learns of the deadline a moment after its caller. The work then wakes the wait.
    time.sleep(0.5)
    queue["a"].put("team", "db").ok()
    eventually(lambda: gateway.metric("kslate_requests_total", operation="claim_next") > answered)
    assert queue.by("worker/0").claim_next().ok()["attempts"] == 1


@pytest.mark.both_stores
def test_watch_streams_rows_and_resumes_from_a_cursor(stub, queue):
    events = stub.Watch(class_name=queue.name)
    start = next(events)
    assert start.cursor and not start.HasField("row")
    for name in "aba":
        queue[name].append("steps", "line one\nid: two\n\ndata: three").ok()
    seen = [next(events) for _ in range(3)]
    events.cancel()
    for event, row in zip(seen, reversed(queue.history()), strict=True):
        assert_shows(event.row, row)

    resumed = stub.Watch(class_name=queue.name, id="a", cursor=seen[0].cursor)
    assert next(event for event in resumed if event.HasField("row")) == seen[2]
    resumed.cancel()
    assert refused(lambda: next(stub.Watch(class_name=queue.name, cursor="nonsense")))[0] == "MALFORMED"
    assert refused(lambda: next(stub.by("stranger").Watch(class_name=queue.name)))[0] == "SCOPE_DENIED"


def test_export_streams_a_chain_that_verifies(stub, job):
    for size in [10] * 300 + [400_000] * 4:
        job.append("steps", "x" * size).ok()
    rows = list(itertools.islice(stub.Export(record=job.name), 400))
    for row, expected in zip(rows, job.export(), strict=True):
        assert_shows(row, expected)
    verified = kslate("verify", "--file", "-", stdin="".join(f"{row.json}\n" for row in rows))
    assert "304 rows" in verified.stdout, verified.stderr


def test_a_page_of_the_greatest_size_reaches_a_default_client(stub, job):
    for _ in range(6):
        job.append("steps", "x" * 900_000).ok()
    pages = [stub.History(record=job.name)]
    while pages[-1].next:
        pages.append(stub.History(record=job.name, cursor=pages[-1].next))
    assert [row.seq for page in pages for row in page.rows] == [6, 5, 4, 3, 2, 1]


def test_a_watch_ends_with_its_credential(serve, connect):
    own = serve(*WITH_GRPC)
    events = connect(own).by("both").Watch(class_name="jobs")
    next(events)
    own.reload(own.keys, KEYS.replace(token_of("both"), "another.s3cret.token"), "keys_loaded")
    own.client().record("jobs/job-1").put("memo", "secret").ok()
    error = error_of(lambda: [pytest.fail("it saw a row") for event in events if event.HasField("row")])
    assert error.code() in (StatusCode.UNAUTHENTICATED, StatusCode.UNAVAILABLE)


def test_stopping_ends_watches_and_waiting_calls(serve, connect):
    own = serve(*WITH_GRPC)
    stub = connect(own)
    own.client().record("jobs/job-1").put("memo", 1).ok()
    cancelled, events = (stub.Watch(class_name="jobs") for _ in range(2))
    assert next(cancelled) == next(events)
    cancelled.cancel()
    with ThreadPoolExecutor(1) as pool:
        rest = pool.submit(error_of, lambda: list(events))
        wait = {"record": "jobs/job-1", "after": 1, "wait_seconds": 60}
        record = while_waiting(lambda: stub.GetRecord(**wait), own.process.terminate)
        assert rest.result().code() == StatusCode.UNAVAILABLE
    stub.channel.close()
    assert (record.record_version, own.process.wait(TIMEOUT)) == (1, 0)
    assert {entry["level"] for entry in own.events()} == {"info"}


def test_calls_are_counted_and_refusals_logged(gateway, stub, job):
    counted = gateway.metric("kslate_requests_total", operation="append", outcome="OK")
    stub.Append(record=job.name, field="steps", value_json="1")
    assert gateway.metric("kslate_requests_total", operation="append", outcome="OK") == counted + 1
    error_of(lambda: stub.by("guest").Append(record=job.name, field="steps", value_json="1"))
    entry = gateway.events("refused")[-1]
    assert (entry["error"], entry["identity"], entry["record"]) == ("SCOPE_DENIED", "apikey:guest", job.name)


def test_reflection_describes_the_service(stub):
    reflect = stub.channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    listing, found = reflect(iter([text_field(7, "*"), text_field(4, "kslate.v1.Kslate")]), timeout=TIMEOUT)
    services = [parts(service, 1)[0] for service in parts(parts(listing, 6)[0], 1)]
    assert services.count(b"kslate.v1.Kslate") == 1
    described = FileDescriptorProto.FromString(parts(parts(found, 4)[0], 1)[0])
    assert [method.name for method in described.service[0].method] == list(methods())


def test_the_program_in_the_docs(serve, tmp_path):
    output(kslate("init", tmp_path))
    files = {name: (tmp_path / f"{name}.yaml").read_text() for name in ("policy", "keys")}
    own, page = serve(*WITH_GRPC, **files), (ROOT / "docs/reference/grpc.md").read_text()
    (tmp_path / "proto").symlink_to(ROOT / "proto")
    env = environment({"KSLATE_APIKEY": re.search(r"token: (\w+)", files["keys"])[1], "no_grpc_proxy": "127.0.0.1"})
    options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True, "timeout": TIMEOUT}
    output(subprocess.run(re.search("`(protoc .*?)`", page)[1].split(), **options))
    program = blocks(page, "python")[0].replace("127.0.0.1:9090", grpc_address(own))
    assert output(subprocess.run([sys.executable, "-c", program], **options)) == blocks(page, "text")[0]


def test_grpc_is_off_by_default(serve):
    assert grpc_address(serve()) is None


def test_a_port_in_use_stops_the_start(gateway, new_gateway):
    address = grpc_address(gateway)
    assert f"cannot listen on {address}" in failure(kslate(*new_gateway("--grpc-listen", address).arguments))
