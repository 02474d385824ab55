"""The limits on each identity: on all its calls, and on the rows that its refused writes leave."""

import time
from collections import Counter

import pytest
from callers import TRANSPORTS, Caller
from grpc_client import WITH_GRPC
from harness import column, eventually, failure, kslate, outcomes, race, token_of, write

RECORD = "jobs/job-1"
# Who is refused which field, and how.
DENIALS = [("worker/0", "count", "SCOPE_DENIED"), ("lead", "reboot", "WEAK_IDENTITY")]


class Allowance:
    """The most that a limit may have let through since now, however slowly the test runs."""

    def __init__(self, limit, period_seconds):
        self.limit = limit
        self.period_seconds = period_seconds
        self.start = time.monotonic()

    def covers(self, count):
        """The first burst is owed in full."""
        return self.limit <= count <= self.limit * (1 + (time.monotonic() - self.start) / self.period_seconds)


def until_overloaded(call):
    """The outcomes before the first OVERLOADED, which must say when to retry."""
    replies = []

    def overloaded():
        replies.append(call())
        return replies[-1].outcome == "OVERLOADED"

    eventually(overloaded)
    *before, last = replies
    last.refused("OVERLOADED")
    assert int(last.headers["Retry-After"]) >= 1
    return [reply.outcome for reply in before]


def put_over(transport, gateway, name, field):
    refusal = Caller(gateway, token_of(name)).put(transport, RECORD, field)
    return refusal["error"] if refusal else "OK"


def rows(gateway):
    """Read by an identity that no test limits."""
    return Counter(column(gateway.client("both").record(RECORD).export(), "outcome"))


@pytest.mark.parametrize("flags", [(), ("--rate-limit", "0")], ids=["by default", "at 0"])
def test_calls_are_not_limited(serve, flags):
    client = serve(*flags).client()
    assert outcomes(client.get("/v1/whoami") for _ in range(500)) == {"OK": 500}


def test_a_burst_is_served_and_then_writes_are_shed_without_a_row(serve):
    gateway = serve("--rate-limit", "5")
    job = gateway.client().record(RECORD)
    allowance = Allowance(5, 1)
    served = until_overloaded(lambda: job.append("steps", 1))
    assert set(served) == {"OK"}
    assert allowance.covers(len(served))
    assert len(job.by("both").export()) == len(served)
    assert gateway.metric("kslate_requests_total", outcome="OVERLOADED") == 1


def test_calls_that_race_do_not_pass_the_limit(serve):
    client = serve("--rate-limit", "10").client()
    allowance = Allowance(10, 1)
    seen = outcomes(race([lambda: client.get("/v1/classes")] * 64))
    assert seen.keys() <= {"OK", "OVERLOADED"}
    assert allowance.covers(seen["OK"])


def test_a_caller_that_keeps_retrying_is_served_again(serve):
    client = serve("--rate-limit", "2").client()
    until_overloaded(lambda: client.get("/v1/whoami"))
    eventually(lambda: client.get("/v1/whoami").outcome == "OK")


def test_a_pause_saves_up_no_more_than_one_burst(serve):
    client = serve("--rate-limit", "10").client()
    client.get("/v1/whoami").ok()
    time.sleep(2)
    allowance = Allowance(10, 1)
    assert allowance.covers(len(until_overloaded(lambda: client.get("/v1/whoami"))))


def test_other_identities_and_probes_are_not_held_back(serve):
    gateway = serve("--rate-limit", "2")
    client = gateway.client("worker/0")
    until_overloaded(lambda: client.get("/v1/whoami"))
    for name in ("worker/1", "worker/0/child", "lead"):
        assert outcomes(gateway.client(name).get("/v1/whoami") for _ in range(2)) == {"OK": 2}
    for path in ("/healthz", "/readyz", "/metrics"):
        assert {prober.get(path).status for prober in [client, gateway.client(None)] * 10} == {200}


def test_all_transports_draw_on_one_allowance(serve):
    gateway = serve("--rate-limit", "10", *WITH_GRPC)
    # The first gRPC call compiles the messages, which would stretch the allowance.
    assert put_over("grpc", gateway, "worker/0", "memo") == "OK"
    allowance = Allowance(10, 1)
    seen = Counter()

    def each_is_refused():
        seen.update((transport, put_over(transport, gateway, "lead", "memo")) for transport in TRANSPORTS)
        return all(seen[transport, "OVERLOADED"] for transport in TRANSPORTS)

    eventually(each_is_refused)
    assert seen.keys() == {(transport, outcome) for transport in TRANSPORTS for outcome in ("OK", "OVERLOADED")}
    assert allowance.covers(sum(seen[transport, "OK"] for transport in TRANSPORTS))


def test_a_write_that_was_shed_does_not_use_up_its_idempotency_key(serve):
    job = serve("--rate-limit", "2").client().record(RECORD)
    keys = []

    def append_with_a_new_key():
        keys.append(f"key-{len(keys)}")
        return job.keyed(keys[-1]).append("steps", 1)

    served = until_overloaded(append_with_a_new_key)
    eventually(lambda: job.keyed(keys[-1]).append("steps", 2).outcome == "OK")
    assert column(job.by("both").export(), "value") == [1] * len(served) + [2]


@pytest.mark.both_stores
@pytest.mark.parametrize(("name", "field", "code"), DENIALS)
def test_denials_past_the_limit_leave_no_row_and_permitted_calls_go_on(serve, name, field, code):
    gateway = serve("--denial-limit", "3")
    job = gateway.client(name).record(RECORD)
    allowance = Allowance(3, 60)
    denied = until_overloaded(lambda: job.put(field, 1))
    assert allowance.covers(len(denied))
    assert rows(gateway) == Counter(denied) == {code: len(denied)}

    job.put("memo", "permitted").ok()
    assert job.value("memo") == "permitted"
    job.by("worker/1").put("count", 1).refused("SCOPE_DENIED")


def test_both_denials_and_all_transports_draw_on_one_allowance(serve):
    gateway = serve("--denial-limit", "3", *WITH_GRPC)
    allowance = Allowance(3, 60)
    seen = Counter(put_over(transport, gateway, "lead", "reboot") for transport in TRANSPORTS * 3)
    # `lead` may write every field, but claim none.
    seen += outcomes(gateway.client().record(RECORD).claim() for _ in range(3))
    assert seen.keys() <= {"WEAK_IDENTITY", "SCOPE_DENIED", "OVERLOADED"}
    assert allowance.covers(seen.total() - seen.pop("OVERLOADED"))
    assert rows(gateway) == seen


@pytest.mark.both_stores
def test_denials_that_race_do_not_pass_the_limit(serve):
    gateway = serve("--denial-limit", "5")
    job = gateway.client("worker/0").record(RECORD)
    allowance = Allowance(5, 60)
    seen = outcomes(race([lambda: job.put("count", 1)] * 64))
    assert seen.keys() == {"SCOPE_DENIED", "OVERLOADED"}
    assert allowance.covers(seen["SCOPE_DENIED"])
    assert rows(gateway) == {"SCOPE_DENIED": seen["SCOPE_DENIED"]}


def test_a_denied_transaction_is_charged_only_for_the_rows_that_it_leaves(serve):
    job = serve("--denial-limit", "3").client("worker/0").record(RECORD)
    for _ in range(3):
        job.client.transact(*[write("put", job, "count", value=1)] * 20).refused("SCOPE_DENIED")


def test_every_row_of_a_denied_transaction_counts(serve):
    gateway = serve("--denial-limit", "3")
    job = gateway.client("worker/0").record(RECORD)
    writes = [*[write("put", job, "memo", value=1)] * 20, write("put", job, "count", value=1)]
    job.client.transact(*writes).refused("SCOPE_DENIED")
    job.client.transact(*writes).refused("OVERLOADED")
    job.put("count", 1).refused("OVERLOADED")
    assert rows(gateway).total() == len(writes)
    job.client.transact(writes[0]).ok()


def test_other_refusals_neither_count_as_denials_nor_are_shed(serve):
    gateway = serve("--denial-limit", "1")
    job = gateway.client().record(RECORD)
    for _ in range(3):
        job.plan("late", 7).refused("STALE")
        job.by("guest").field("memo").refused("SCOPE_DENIED")
    job.by("guest").put("count", 1).refused("SCOPE_DENIED")
    assert until_overloaded(lambda: job.put("reboot", True)) == ["WEAK_IDENTITY"]
    job.plan("late", 7).refused("STALE")
    assert rows(gateway) == {"STALE": 4, "SCOPE_DENIED": 1, "WEAK_IDENTITY": 1}


def test_the_allowance_of_denials_comes_back_over_the_minute(serve):
    job = serve("--denial-limit", "30").client("worker/0").record(RECORD)
    allowance = Allowance(30, 60)
    denied = until_overloaded(lambda: job.put("count", 1))
    eventually(lambda: job.put("count", 1).outcome == "SCOPE_DENIED")
    assert allowance.covers(len(denied) + 1)


@pytest.mark.heavy
def test_a_denial_limit_of_0_records_more_denials_than_the_default_would(serve):
    gateway = serve("--denial-limit", "0")
    job = gateway.client("worker/0").record(RECORD)
    assert outcomes(job.put("count", 1) for _ in range(1300)) == {"SCOPE_DENIED": 1300}
    assert rows(gateway) == {"SCOPE_DENIED": 1300}


@pytest.mark.postgres
def test_each_gateway_keeps_its_own_count(serve):
    flags = ("--rate-limit", "2", "--denial-limit", "1")
    first = serve(*flags)
    second = serve(*flags, store=first.store)
    job = first.client("worker/0").record(RECORD)
    job.put("count", 1).refused("SCOPE_DENIED")
    until_overloaded(lambda: job.put("memo", 1))
    job.through(second).put("count", 1).refused("SCOPE_DENIED")
    job.through(second).put("memo", 1).ok()


@pytest.mark.parametrize("flag", ["--rate-limit", "--denial-limit"])
@pytest.mark.parametrize("value", ["-1", "many"])
def test_a_limit_must_be_a_count(new_gateway, flag, value):
    message = failure(kslate(*new_gateway(f"{flag}={value}").arguments), status=2)
    assert flag in message
    assert "not expected" not in message
