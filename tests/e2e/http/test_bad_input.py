"""Bytes that are not UTF-8, escapes in paths, and the size of a body."""

import pytest

MIB = 1 << 20


def put_literal(job, literal):
    return job.send("PUT", "/fields/memo", b'{"value":' + literal + b"}")


@pytest.mark.parametrize("literal", [b'"\xff"', b'"\xc0\xaf"'])
def test_a_body_that_is_not_utf_8_is_refused(job, literal):
    job.put("memo", "kept").ok()
    put_literal(job, literal).refused("MALFORMED")
    assert job.value("memo") == "kept"


def test_the_body_limit(job):
    text = b"a" * (MIB - len(b'{"value":""}'))
    put_literal(job, b'"' + text + b'"').ok()
    put_literal(job, b'"' + text + b'a"').refused("TOO_LARGE")
    assert job.value("memo") == text.decode()


@pytest.mark.parametrize("record_id", ["a%2Fb", "a%00b", "a%0Ab", "%FF", "%zz"])
def test_an_id_must_decode_to_plain_text_without_slashes(gateway, record_id):
    gateway.client().record(f"notes/{record_id}").put("text", 1).refused("MALFORMED")


def test_the_id_limit_counts_decoded_bytes(gateway):
    longest = "notes/" + "%C3%A9" * 128
    gateway.client().record(longest).put("text", 1).ok()
    gateway.client().record(longest + "a").put("text", 1).refused("TOO_LARGE")
