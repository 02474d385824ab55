"""Verifying an export from which a payload is missing."""

import json

from harness import failure, kslate, output


def verify_export(rows):
    return kslate("verify", "--file", "-", stdin="".join(json.dumps(row) + "\n" for row in rows))


def test_an_export_verifies_after_a_redaction(ticket):
    ticket.plan("hunter2", 0, invocation={"model": "m"}).ok()
    ticket.put("note", "kept").ok()
    ticket.redact(1).ok()
    output(verify_export(ticket.export()))


def test_a_refused_redaction_excuses_no_missing_payload(ticket):
    ticket.put("note", "kept").ok()
    ticket.by("worker/0").redact(1).refused("SCOPE_DENIED")
    ticket.redact(1, " ").refused("EVIDENCE_REQUIRED")
    first, *refusals = ticket.export()
    erased = {name: member for name, member in first.items() if name not in {"salt", "value", "evidence", "invocation"}}
    assert "CHAIN_BROKEN" in failure(verify_export([erased | {"redacted": True}, *refusals]))
