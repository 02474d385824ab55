"""What a redaction leaves in the store's tables and files, and in other gateways."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import TICKETS, eventually, pick, tickets_yaml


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


@pytest.mark.heavy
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
