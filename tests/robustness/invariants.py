"""Checks that need no order across records, so they name their violation even if the history has none."""

from collections import defaultdict
from collections.abc import Iterator

from .history import APPLIED, NOT_MADE, REFUSALS, REPLAYED, UNKNOWN, History, Json, Violation, digest_of

PAYLOAD = frozenset({"salt", "value", "evidence", "invocation"})


def check_service(history: History) -> Iterator[Violation]:
    """No fault of this run excuses a crash, a stall or an error such as CHAIN_BROKEN."""
    yield from (Violation("service", incident) for incident in history.incidents)
    allowed = {APPLIED, REPLAYED, UNKNOWN} | NOT_MADE
    for request in history.requests:
        for attempt in request.attempts:
            if attempt.outcome not in allowed | REFUSALS:
                yield Violation("service", f"{request.kind} {request.name} was answered {attempt.answer}")
    for read in history.reads:
        if read.attempt.outcome not in allowed | {"NOT_FOUND"}:
            yield Violation("service", f"a read of {read.record} was answered {read.attempt.answer}")
    for head in history.heads:
        if head.outcome not in allowed:
            yield Violation("service", f"a call for the head was answered {head.answer}")


def check_chains(history: History) -> Iterator[Violation]:
    """The procedure of docs/reference/chain.md, for chains without erased payloads."""
    for record, chain in history.chains.items():
        previous: Json = {"seq": 0, "digest": None, "at": ""}
        for row in chain:
            payload = {name: row[name] for name in row.keys() & PAYLOAD}
            header = {name: row[name] for name in row.keys() - PAYLOAD - {"digest"}}
            for problem, found in (
                ("does not match its digest", digest_of(header) != row["digest"]),
                ("has another payload than its header names", digest_of(payload) != row["payload_digest"]),
                (
                    "does not follow the row before",
                    (row["seq"] - 1, row["prev"]) != (previous["seq"], previous["digest"]),
                ),
                ("is no later than the row before", row["at"] <= previous["at"]),
                ("belongs to another chain", (row["record"], row["epoch"]) != (record, chain[0]["epoch"])),
            ):
                if found:
                    yield Violation("chain", f"{record}#{row['seq']} {problem}")
            previous = row


def _acknowledged(history: History, kind: str) -> Iterator[tuple[str, Json, Json]]:
    """The request's name, the write and the receipt of each such write that a client knows was applied."""
    for request in history.requests:
        for attempt in request.attempts:
            for write, receipt in zip(request.writes, attempt.receipts, strict=False):
                if write["op"] == kind:
                    yield request.name, write, receipt


def check_fences(history: History) -> Iterator[Violation]:
    """No two claims get the same fence, and none serves after the next change of holder."""
    claimants = defaultdict(set)
    for name, write, receipt in _acknowledged(history, "claim"):
        if not write.get("renew"):
            claimants[write["record"], receipt["version"]].add(name)
    for (record, version), names in claimants.items():
        if len(names) > 1:
            yield Violation("fences", f"version {version} of the task of {record} went to each of {sorted(names)}")

    # Fences in transactions and on other records are left to the model.
    fences = {
        request.writes[0]["evidence"]: premise["version"]
        for request in history.requests
        for premise in request.writes[0].get("based_on", [])
        if "kind" in premise and "record" not in premise and not request.is_transaction
    }
    for record, chain in history.chains.items():
        valid = (0, None)
        for row in (row for row in chain if row["outcome"] == APPLIED):
            used = fences.get(row.get("evidence")), row["author"]
            if used[0] is not None and used != valid:
                yield Violation("fences", f"{record}#{row['seq']} was applied under {used} while {valid} was valid")
            if row["field"] == "work":
                valid = row["version"], row["owner"]


def check_authority(history: History) -> Iterator[Violation]:
    """Each grant is for an action of its own, so no action may be spent twice, in the answers or in the store."""
    spends = defaultdict(set)
    for _, write, _ in _acknowledged(history, "spend"):
        spends[write["value"]].add(write["evidence"])
    for row in (row for chain in history.chains.values() for row in chain):
        if (row["op"], row["outcome"]) == ("spend", APPLIED):
            spends[row["value"]].add(row["evidence"])
    for action, names in spends.items():
        if len(names) > 1:
            yield Violation("authority", f"the grant of {action} was spent by each of {sorted(names)}")
