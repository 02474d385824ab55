"""What a watch serves of text that was redacted, or no longer can be."""

import pytest
from harness import eventually, tickets_yaml

pytestmark = pytest.mark.both_stores


def test_a_watch_serves_the_text_only_until_it_is_redacted(tickets, ticket):
    def streamed():
        with tickets.watch(cursor="start") as feed:
            return str(feed.take(1))

    ticket.plan("hunter2", 0, evidence="hunter2").ok()
    assert "hunter2" in streamed()
    ticket.redact(1).ok()
    assert "hunter2" not in streamed()


def test_what_can_no_longer_be_redacted_is_no_longer_served(serve):
    brief = serve("--no-worker", policy=tickets_yaml("brief", ttl="{ after: 1s }")).client().records("brief")
    brief["a"].put("note", "leaked").ok()
    eventually(lambda: brief["a"].get().outcome == "NOT_FOUND")
    brief["b"].put("note", "fresh").ok()
    with brief.watch(cursor="start") as feed:
        assert next(iter(feed))["value"] == "fresh"
