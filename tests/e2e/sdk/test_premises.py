"""What a decision rests on besides the fields that it looks up: reads through a client, and a checkpoint."""

import asyncio
from contextlib import suppress

import kslate
import pytest
from harness import class_yaml, column, on, token_of
from kslate import Append, AsyncClient, Client, Grant, Put, Spend, no_premises, run
from sdk_support import agent, with_versions_from

QUOTES = class_yaml(
    "quotes",
    """{
    rate: { mode: soft }, price: { mode: soft }, log: { mode: append }, pulse: { mode: soft, infer: false },
    permit: { mode: authority }, work: { mode: task, reopen_on: [rate] } }""",
    roles="""{
    all: { identities: [apikey:lead, "apikey:worker/*"], read: ["*"], write: ["*"], claim: ["*"], spend: ["*"] } }""",
)
ONE, OTHER = "quotes/1", "quotes/other"
CLAIMED = {"record": ONE, "claim_field": "work"}
TERMS = {"to": "apikey:worker/0", "expires_seconds": 60}


@pytest.fixture
def server(serve):
    return serve(policy=QUOTES)


@pytest.fixture
def connect(server, cleanup):
    return lambda name, url=server.url: cleanup.enter_context(Client(url, apikey=token_of(name)))


@pytest.fixture
def lead(connect):
    """Has set the rates of ONE and OTHER to 1."""
    client = connect("lead")
    for record in (ONE, OTHER):
        client.put(record, "rate", 1)
    return client


@pytest.fixture
def worker(connect, lead):
    return connect("worker/0")


def once(action):
    """A function that does the action at its first call only."""
    actions = [action]
    return lambda: actions and actions.pop()()


def prices(client):
    """Each price that was sent for ONE, oldest first, and whether it was applied."""
    return [(row["value"], row["outcome"] == "APPLIED") for row in client.history(ONE, field="price")][::-1]


def premised(receipt):
    return {(premise.get("record", ONE), premise["field"]) for premise in receipt["based_on"]}


def append_all(client, values):
    for start in range(0, len(values), 60):
        client.transaction({"op": "append", "record": ONE, "field": "log", "value": v} for v in values[start:][:60])


READS = {
    "field": lambda client, name: client.get_field(name, "rate"),
    "record": lambda client, name: client.get_record(name)["fields"]["rate"],
    "view": lambda client, name: client.get_view(name)["record"]["fields"]["rate"],
    "listing": lambda client, name: {r["record"]: r for r in client.list_records("quotes")}[name]["fields"]["rate"],
}


@pytest.mark.parametrize(("read", "name"), [*((read, OTHER) for read in READS), ("field", ONE), ("record", ONE)])
def test_a_value_read_through_the_client_is_a_premise(lead, worker, read, name):
    move = once(lambda: lead.put(name, "rate", 2))

    def decide(_):
        rate = READS[read](worker, name)["value"]
        move()
        return Put("price", rate)

    assert run(agent(decide), worker, **CLAIMED)[-1]["done"]
    assert prices(lead) == [(1, False), (2, True)]


@pytest.mark.parametrize("in_thread", [False, True])
def test_an_async_decide_rests_on_any_client_with_its_credential(server, lead, worker, in_thread):
    move = once(lambda: lead.append(OTHER, "log", "new"))

    async def main():
        async def read():
            return [entry async for entry in client.entries(OTHER, "log")]

        async def decide(_):
            reading = asyncio.to_thread(list, worker.entries(OTHER, "log")) if in_thread else read()
            entries = await asyncio.create_task(reading)
            move()
            return Put("price", len(entries))

        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            await run(agent(decide), client, record=ONE)

    asyncio.run(main())
    assert prices(lead) == [(0, False), (1, True)]


@pytest.mark.parametrize("read", ["field", "record"])
def test_finding_no_record_is_a_premise(lead, worker, read):
    create = once(lambda: lead.put("quotes/new", "rate", 2))

    def decide(_):
        rate = None
        for name in ("nothing/1", "quotes/new"):
            with suppress(kslate.NotFound):
                rate = READS[read](worker, name)["value"]
        create()
        return Put("price", rate)

    run(agent(decide), worker, record=ONE)
    assert prices(lead) == [(None, False), (2, True)]


def test_reads_that_are_no_premises(lead, worker):
    lead.put(ONE, "pulse", 1, cites=[{"record": OTHER, "digest": lead.get_field(OTHER, "rate")["digest"]}])

    def decide(record):
        assert column(record.sources, "record") == [OTHER]
        worker.get_field(OTHER, "pulse")
        worker.get_record(OTHER, at=1)
        lead.get_record(OTHER)
        with no_premises():
            worker.get_record(OTHER)
        run(agent(lambda inner: Put("price", inner["rate"].value)), worker, record="quotes/inner")
        return Put("price", 1)

    assert column(run(agent(decide), worker, record=ONE), "based_on") == [[]]


def test_a_listing_does_not_rest_on_the_claims_of_other_workers(lead, worker):
    def decide(_):
        count = len(list(worker.list_records("quotes")))
        lead.claim(OTHER, "work")
        return Put("price", count)

    run(agent(decide), worker, **CLAIMED)
    assert prices(lead) == [(2, True)]


def test_reading_again_and_own_writes_replace_a_premise(lead, worker):
    def decide(_):
        worker.get_record(OTHER)
        lead.put(OTHER, "rate", 2)
        worker.put(OTHER, "price", worker.get_field(OTHER, "rate")["value"])
        worker.transaction({"op": "append", "record": OTHER, "field": "log", "value": n} for n in range(2))
        return Put("price", 2)

    run(agent(decide), worker, record=ONE, max_decisions=1)


def test_an_own_append_does_not_hide_anothers(lead, worker):
    def decide(_):
        worker.get_field(OTHER, "log")
        lead.append(OTHER, "log", "unseen")
        worker.append(OTHER, "log", "own")
        return Put("price", 1)

    with pytest.raises(kslate.StalePremise):
        run(agent(decide), worker, record=ONE, max_decisions=1)


@pytest.mark.parametrize("moving", ["quotes/r0", "quotes/r119"])
def test_more_reads_than_a_write_can_name_are_all_checked(lead, worker, moving):
    for start in (0, 60):
        lead.transaction(
            {"op": "put", "record": f"quotes/r{start + n}", "field": "rate", "value": 1} for n in range(60)
        )
    move = once(lambda: lead.put(moving, "rate", 2))

    def decide(_):
        total = sum(item["fields"]["rate"]["value"] for item in worker.list_records("quotes"))
        move()
        return Put("price", total)

    run(agent(decide), worker, record=ONE)
    assert [price for price, applied in prices(lead) if applied] == [123]


def test_a_grant_rests_on_client_reads_but_not_on_what_its_decision_writes(lead, worker):
    def decide(_):
        lead.get_field(OTHER, "rate")
        lead.get_record(ONE, fields=["price", "rate"])
        return [Grant("permit", "sell", **TERMS), Put("price", 1)]

    grant, _ = run(agent(decide), lead, record=ONE)
    assert premised(grant) == {(OTHER, "rate"), (ONE, "rate")}


def test_a_spend_whose_client_read_has_moved_is_decided_again(lead, worker):
    lead.grant(ONE, "permit", "sell", expected_version=0, **TERMS)
    move, sold = once(lambda: lead.put(OTHER, "rate", 2)), []

    def decide(_):
        rate = worker.get_field(OTHER, "rate")["value"]
        move()
        return Spend("permit", "sell", then=lambda: sold.append(rate))

    run(agent(decide), worker, **CLAIMED)
    assert sold == [2]


def save_rate(worker):
    run(agent(lambda record: record.save_checkpoint({"rate": record["rate"].value})), worker, record=ONE)


def from_notes(record):
    return Put("price", record.checkpoint["rate"] if record.checkpoint else record["rate"].value)


@pytest.mark.parametrize("writer", ["lead", "worker/0"])
def test_a_trusted_checkpoint_that_is_older_than_the_record_is_withheld(connect, lead, worker, writer):
    save_rate(worker)
    connect(writer).transaction([{"op": "put", "record": ONE, "field": "rate", "value": 2}])
    run(agent(from_notes), worker, **CLAIMED, max_decisions=1)
    assert prices(lead) == [(2, True)]


def test_saving_outdated_notes_again_does_not_make_them_current(lead, worker):
    def save_and_die(record):
        record.save_checkpoint(record.checkpoint)
        raise RuntimeError

    save_rate(worker)
    lead.put(ONE, "rate", 2)
    with pytest.raises(RuntimeError):
        run(agent(save_and_die), worker, record=ONE)
    run(agent(from_notes), worker, record=ONE)
    assert prices(lead) == [(2, True)]


@pytest.mark.parametrize("checks", [False, True])
def test_a_decision_from_a_checkpoint_rests_on_the_record_being_unchanged(lead, worker, checks):
    save_rate(worker)
    move = once(lambda: lead.put(ONE, "rate", 2))

    def decide(record):
        decision = Put("price", record["rate"].value) if checks and record.changes else from_notes(record)
        move()
        return decision

    run(agent(decide), worker, record=ONE)
    assert prices(lead) == [(1, False), (2, True)]


@pytest.mark.parametrize("target", [CLAIMED, {"record": ONE}])
def test_a_checkpoint_outlasts_own_decisions_new_entries_and_uninferred_fields(lead, worker, target):
    def decide(record):
        done = (record.checkpoint or {"done": 0})["done"]
        record.save_checkpoint({"done": len(record["log"].value)})
        return Put("price", record["log"].value[done:])

    for entry in "ab":
        lead.append(ONE, "log", entry)
        lead.put(ONE, "pulse", entry)
        run(agent(decide), worker, **target)
    assert prices(lead) == [(["a"], True), (["b"], True)]


def test_an_agent_that_checks_the_changes_keeps_its_checkpoint(lead, worker):
    save_rate(worker)
    lead.append(ONE, "log", "unrelated")
    [receipt] = run(agent(lambda r: Append("log", ["rate" in r.changes, r.checkpoint])), worker, record=ONE)
    assert receipt["based_on"] == [on("rate", 1)]
    assert column(lead.entries(ONE, "log"), "value")[-1] == [False, {"rate": 1}]


@pytest.mark.parametrize("first", [0, 1_800_000_000_000_000])
def test_entries_and_changes_are_exact_whatever_the_versions(server, connect, lead, worker, first):
    append_all(lead, range(30))
    save_rate(worker)
    append_all(lead, range(30, 150))
    seen = []

    def append_after_the_read(path):
        if "after=0" in path:
            lead.append(ONE, "log", "later than the read")

    with with_versions_from(first, server, before=append_after_the_read) as url:
        run(
            agent(lambda r: seen.extend([r["log"].value, r.changes["log"].value])), connect("worker/0", url), record=ONE
        )
    assert seen == [list(range(150)), list(range(30, 150))]
