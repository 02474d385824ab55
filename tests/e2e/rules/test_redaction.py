"""Erasing a payload, with the chain intact."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import TICKETS, class_yaml, column, eventually, failure, kslate, on, output, pick, tickets_yaml

PAYLOAD = {"salt", "value", "evidence", "invocation"}


def verify_export(rows):
    return kslate("verify", "--file", "-", stdin="".join(json.dumps(row) + "\n" for row in rows))


def erased(row):
    return {**{name: member for name, member in row.items() if name not in PAYLOAD}, "redacted": True}


def test_a_redaction_erases_one_payload_and_adds_a_row(ticket):
    ticket.plan("hunter2", 0, invocation={"model": "m"}).ok()
    ticket.put("note", "kept").ok()
    before = ticket.export()
    ticket.redact(1, "a password").ok()

    *rows, redaction = ticket.export()
    assert rows == [erased(before[0]), before[1]]
    assert pick(redaction, "op", "target", "field", "evidence") == ("redact", 1, "plan", "a password")
    field = ticket.field("plan").ok()
    assert (*pick(field, "redacted", "version"), PAYLOAD & set(field)) == (True, 1, set())
    assert ticket.get().ok()["record_version"] == 2
    assert ticket.verify().ok()["rows"] == 3
    output(verify_export(ticket.export()))
    ticket.plan("safe", 1).ok()
    assert "redacted" not in ticket.field("plan").ok()


def test_no_route_serves_the_text_afterwards(tickets, ticket):
    def answers():
        with tickets.watch(cursor="start") as feed:
            streamed = feed.take(3)
        replies = [ticket.get(), ticket.get(at=2), ticket.field("plan"), ticket.blame("plan"), ticket.resume()]
        replies += [ticket.why("note", 1), tickets.list(), ticket.plan("stale", 0), ticket.plan("stale", 9)]
        assert {reply.outcome for reply in replies} == {"OK", "STALE"}
        return [*map(str, (streamed, ticket.export(), ticket.history(), tickets.history())), *(r.text for r in replies)]

    ticket.put("status", "open").ok()
    ticket.checkpoint({"goal": "g"}).ok()
    seq = ticket.plan("hunter2", 0, evidence="hunter2").ok()["seq"]
    ticket.put("note", 1, based_on=[on("plan", 1)]).ok()
    assert all("hunter2" in text for text in answers())
    ticket.redact(seq).ok()
    assert [text for text in answers() if "hunter2" in text] == []


def test_any_row_can_be_redacted(ticket):
    ticket.append("steps", "hunter2").ok()
    ticket.plan("hunter2", 5).refused("STALE")
    ticket.claim(evidence="hunter2").ok()
    ticket.checkpoint({"goal": "hunter2"}).ok()
    ticket.redact(1, "the password hunter2 leaked").ok()
    for seq in range(1, 6):
        ticket.redact(seq).ok()
    assert "hunter2" not in str(ticket.export())
    assert column(ticket.field("steps").ok()["entries"], "redacted") == [True]
    assert ticket.field("work").ok()["state"] == "held"
    assert ticket.resume().ok()["redacted"]
    assert ticket.verify().ok()["ok"]


def test_a_redacted_value_matches_no_filter(tickets, ticket):
    for field in ("team", "note"):
        seq = ticket.put(field, "hunter2").ok()["seq"]
        assert tickets.ids({field: "hunter2"}) == ["a"]
        ticket.redact(seq).ok()
        for value in ("hunter2", None):
            assert (tickets.ids({field: value}), tickets.claim_next(where={field: value}).status) == ([], 204)


def test_a_refused_redaction_erases_nothing(tickets, ticket):
    ticket.put("note", "kept").ok()
    ticket.by("worker/0").redact(1).refused("SCOPE_DENIED")
    ticket.redact(1, " ").refused("EVIDENCE_REQUIRED")
    ticket.redact(None).refused("MALFORMED")
    for reply in (ticket.redact(99), ticket.redact(1, epoch="another"), tickets["missing"].redact(1)):
        reply.refused("NOT_FOUND")
    assert ticket.value("note") == "kept"
    rows = ticket.export()
    assert column(rows, "target") == [None, 1, 1]
    assert "CHAIN_BROKEN" in failure(verify_export([erased(rows[0]), *rows[1:]]))


@pytest.mark.both_stores
def test_a_missing_payload_cannot_hide_behind_the_redaction_of_another(serve):
    gateway = serve(policy=TICKETS)
    ticket = gateway.client().record("tickets/a")
    for value in ("redacted", "removed"):
        ticket.put("note", value).ok()
    ticket.redact(1).ok()
    assert ticket.verify().ok()["ok"]
    gateway.stop()
    gateway.sql("UPDATE rows SET payload = NULL WHERE seq = 2")
    gateway.start()
    assert pick(ticket.verify().refused("CHAIN_BROKEN"), "seq", "problem") == (2, "content")


def test_archives_and_tombstoned_classes_can_be_redacted(serve):
    brief = tickets_yaml("brief", ttl="{ after: 100ms, onExpire: archive }")
    gateway = serve("--worker-interval", "20ms", policy=brief + tickets_yaml("removed"))
    archived, orphan = map(gateway.client().record, ["brief/a", "removed/a"])
    epoch = archived.put("note", "hunter2").ok()["epoch"]
    orphan.put("note", "hunter2").ok()
    assert eventually(lambda: "hunter2" in archived.archive().text)
    gateway.reload(gateway.policy, tickets_yaml("brief") + class_yaml("other"))
    archived.put("note", "second life").ok()
    orphan.put("note", 1).refused("CLASS_GONE")

    archived.redact(1, epoch=epoch).ok()
    orphan.redact(1).ok()
    assert archived.archive().ok()["snapshot"]["fields"]["note"]["redacted"]
    assert "hunter2" not in archived.archive().text + str(archived.export(epoch=epoch)) + str(orphan.export())
    assert column(archived.export(), "value") == ["second life"]
    assert pick(gateway.client().get("/v1/verify").ok(), "ok", "chains") == (True, 3)


@pytest.mark.postgres
def test_another_gateway_stops_serving_the_text_at_once(pair):
    here, there = pair
    for number in range(10):
        here[number].put("team", "hunter2").ok()
        assert there[number].value("team") == "hunter2"
        here[number].redact(1).ok()
        assert "hunter2" not in there[number].get().text + there.list().text


def marks_in_files(folder):
    """The numbers of the marked values of which a piece is in some file."""
    found = (re.findall(rb"<leak(\d+)>", path.read_bytes()) for path in Path(folder).rglob("*") if path.is_file())
    return {int(number) for numbers in found for number in numbers}


@pytest.mark.embedded
def test_five_thousand_redacted_values_leave_nothing_in_the_files(serve):
    def leak(number):
        """The mark repeats, so that any piece of the text shows."""
        chance = random.Random(number)
        text = f"<leak{number}>" * chance.choices([1, 4, 40, 400, 4000], [40, 30, 20, 9, 1])[0]
        record = lead.record(f"{'brief' if number % 7 == 0 else 'tickets'}/{number % 300}")
        record = record.keyed(f"key-{number}") if number % 3 == 0 else record
        reply = chance.choice(
            [
                lambda: record.put("team", text),
                lambda: record.put("note", {"nested": [text]}),
                lambda: record.append("steps", text, invocation={"prompt": text[:500]}),
                lambda: record.put("status", "open", evidence=text),
            ]
        )()
        return reply.ok()

    def redact(number):
        name, seq, epoch = pick(receipts[number], "record", "seq", "epoch")
        lead.record(name).redact(seq, epoch=epoch).ok()

    policy = TICKETS + tickets_yaml("brief", ttl="{ after: 500ms, onExpire: archive }")
    gateway = serve("--worker-interval", "50ms", policy=policy)
    lead = gateway.client()
    numbers = set(range(5556))
    # Some stay, so that pages hold both kinds.
    kept = set(range(0, 5556, 10))
    with ThreadPoolExecutor(16) as pool:
        receipts = list(pool.map(leak, sorted(numbers)))
        eventually(lambda: lead.records("brief").ids() == [])
        # A lone mark can straddle two pages.
        assert len(marks_in_files(gateway.store) - kept) > 4950
        assert len(list(pool.map(redact, numbers - kept))) == 5000
    left = marks_in_files(gateway.store)
    assert left - kept == set()
    assert len(left) > 540
    assert all(page["ok"] for page in lead.pages("/v1/verify"))


def test_what_can_no_longer_be_redacted_is_no_longer_served(serve):
    brief = serve("--no-worker", policy=tickets_yaml("brief", ttl="{ after: 1s }")).client().records("brief")
    brief["a"].put("note", "leaked").ok()
    assert column(brief.history(), "value") == ["leaked"]
    eventually(lambda: brief["a"].get().outcome == "NOT_FOUND")
    assert brief.history() == []
    brief["b"].put("note", "fresh").ok()
    with brief.watch(cursor="start") as feed:
        assert next(iter(feed))["value"] == "fresh"
