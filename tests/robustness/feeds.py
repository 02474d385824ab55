"""Checks that each reader of the feed got each row once, unchanged, and a record's rows in order."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from .history import Event, History, Violation, digest_of


def check_feeds(history: History) -> Iterator[Violation]:
    stored = {
        record: [Event(record, row["seq"], digest_of(row)) for row in chain] for record, chain in history.chains.items()
    }
    first_sent = {
        write["evidence"]: request.attempts[0].called
        for request in history.requests
        if request.attempts
        for write in request.writes
    }
    for watch in history.watches:
        received = defaultdict(list)
        for event in watch.events:
            received[event.record].append(event)
        watched = {watch.record} if watch.record else stored.keys()
        for record in sorted(watched | received.keys()):
            due, got = stored.get(record, []) if record in watched else [], received[record]
            if watch.since is not None:
                # A reader that starts from now may begin anywhere up to the first row that was sent after that.
                sent = (first_sent.get(row.get("evidence"), 0) for row in history.chains.get(record, []))
                optional = next((index for index, called in enumerate(sent) if called > watch.since), len(due))
                due = due[min(optional, got[0].seq - 1) if got else optional :]
            for wanted, found in itertools.zip_longest(due, got):
                if wanted != found:
                    yield Violation("feed", f"{watch.name} got {_name(found)} where the store has {_name(wanted)}")
                    break


def _name(event: Event | None) -> str:
    return f"{event.record}#{event.seq} ({event.digest[:15]})" if event else "nothing"
