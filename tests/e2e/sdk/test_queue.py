"""The SDK on an ordered queue: how attempts end, what `until_idle` waits for, and an operator's calls."""

import asyncio
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import kslate
import pytest
from harness import TIMEOUT, class_yaml, column, eventually, shared_gateway, token_of
from kslate import Append, AsyncClient, Client, Postpone, Put, run
from sdk_support import Awaited, agent, http_server, proxy

FIELDS = """{
    title: { type: string }, rank: { type: integer }, after: { type: array }, due: { type: string },
    note: { mode: soft }, log: { mode: append },
    work: { mode: task, needs: after, priority: rank, not_before: due, max_lease: 1m },
    paced: { mode: task, backoff: { first: 200ms, most: 200ms }, max_attempts: 3 },
    brief: { mode: task, max_lease: 600ms } }"""
ROLES = """{
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"], claim: ["*"], control: ["*"], delete: true,
            stop: true },
    worker: { identities: ["apikey:worker/*"], read: ["*"], write: ["*"], claim: ["*"] } }"""
CLASSES = 16
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    policy = "".join(class_yaml(f"jobs-{number}", FIELDS, roles=ROLES) for number in range(CLASSES))
    with shared_gateway(tmp_path_factory, empty_store, policy=policy) as shared:
        yield shared


@pytest.fixture
def cls():
    """An empty class."""
    return f"jobs-{next(NUMBERS)}"


@pytest.fixture
def connect(server, cleanup):
    return lambda name, url=server.url: cleanup.enter_context(Client(url, apikey=token_of(name)))


@pytest.fixture
def lead(connect):
    return connect("lead")


@pytest.fixture
def worker(connect):
    return connect("worker/0")


@pytest.fixture(params=["blocking", "asyncio"])
def operator(request, server, lead, cleanup):
    if request.param == "blocking":
        return lead
    client = Awaited(AsyncClient(server.url, apikey=token_of("lead")), cleanup.enter_context(asyncio.Runner()))
    cleanup.callback(client.aclose)
    return client


@pytest.mark.both_stores
def test_a_task_takes_two_calls_and_an_idle_worker_writes_nothing(serve):
    gateway = serve(policy=class_yaml("jobs", FIELDS, roles=ROLES))
    stop = threading.Event()
    with Client(gateway.url, apikey=token_of("lead")) as client, ThreadPoolExecutor() as pool:
        for number in range(3):
            client.put(f"jobs/{number}", "title", "a job", expected_version=0)
        noting = agent(lambda record: [Put("note", record["title"].value)])
        finished = pool.submit(run, noting, client, cls="jobs", claim_field="work", stop=stop)
        try:
            eventually(lambda: gateway.metric("kslate_request_duration_seconds_count", operation="claim_next") >= 5)
        finally:
            stop.set()
        assert finished.result(TIMEOUT) == 3
    # Three puts, and a claim and a transaction for each task.
    assert gateway.metric("kslate_batch_writes_sum") == 9
    for read in ("get_record", "resume"):
        assert not gateway.metric("kslate_request_duration_seconds_count", operation=read)


@pytest.fixture
def add(lead, cls):
    def add_record(id, **values):
        put = {"op": "put", "record": f"{cls}/{id}", "expected_version": 0}
        lead.transaction(put | {"field": name, "value": value} for name, value in ({"title": id} | values).items())
        return put["record"]

    return add_record


def standing(client, record, field="work"):
    task = client.get_field(record, field)
    return task["state"], task["attempts"], task.get("error")


def from_now(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_tasks_are_queried_released_and_controlled(operator, cls, add):
    a, b, c = add("a", rank=2), add("b", rank=1), add("c", rank=3, after=["a"])
    listed = list(operator.list_records(cls, where={"rank": {"gt": 1}}, order="-rank", fields=["rank"]))
    assert [(item["record"], list(item["fields"])) for item in listed] == [(c, ["rank"]), (a, ["rank"])]
    counts = operator.count_records(cls, where={"id": {"ne": "b"}})
    assert (counts["total"], counts["states"]["work"]) == (2, {"free": 1, "blocked": 1})
    with pytest.raises(kslate.Blocked) as blocked:
        operator.claim(c, "work")
    assert column(blocked.value.body["blocked_by"], "record") == [a]
    with pytest.raises(kslate.Cycle):
        operator.put(a, "after", ["c"], expected_version=0)

    assert operator.claim_next(cls, "work", read=True)["snapshot"]["fields"]["title"]["value"] == "b"
    operator.release(b, "work", error="no luck")
    operator.claim(b, "work")
    operator.release(b, "work", postpone_seconds=60)
    assert standing(operator, b) == ("delayed", 1, "no luck")
    operator.retry(b, "work", evidence="try now")
    operator.claim(b, "work")
    assert operator.force_release(b, "work", evidence="it hangs")["took_over_from"] == "apikey:lead"
    operator.cancel(b, "work", evidence="not needed")
    assert standing(operator, b)[0] == "cancelled"
    operator.delete(b, evidence="asked to")
    assert column(operator.list_records(cls), "record") == [a, c]


def test_an_authors_writes_are_traced_and_reverted(operator, worker, add):
    a, b = add("a"), add("b")
    since = datetime.now(UTC)
    for name in (a, b):
        worker.put(name, "title", "wrong", expected_version=1)
    operator.append(a, "log", "trusting", based_on=[{"field": "title", "version": 2}])
    writes = operator.author_impact("apikey:worker/0", since=since)["writes"]
    assert sorted((link["record"], link["depth"]) for link in writes) == [(a, 0), (a, 1), (b, 0)]

    plan = operator.revert_plan("apikey:worker/0", since=since)
    operator.put(b, "title", "mended", expected_version=2)
    steps = {step["record"]: step for step in operator.revert(plan, evidence="a bad prompt")["steps"]}
    assert (steps[a]["receipt"]["version"], steps[b]["refusal"]["error"]) == (3, "STALE")
    assert [operator.get_field(name, "title")["value"] for name in (a, b)] == ["a", "mended"]
    assert operator.get_field(a, "title")["evidence"].endswith(": a bad prompt")


def test_pages_are_added_up(connect):
    def answer(_method, path, *_):
        page = {"total": 2, "states": {"work": {"free": 2}}, "steps": [{}], "hidden": 1, "hidden_classes": 1}
        page["writes"] = [{"depth": 0}, {"depth": 1, "parent": 0}]
        return 200, json.dumps(page if "cursor" in path else page | {"next": "2", "truncated": True}).encode()

    with http_server(answer) as url:
        client = connect("lead", url)
        assert client.count_records("jobs") == {"total": 4, "states": {"work": {"free": 4}}}
        assert client.revert_plan("apikey:a") == {"steps": [{}, {}], "hidden_classes": 1}
        impact = client.author_impact("apikey:a")
    assert [link.get("parent") for link in impact.pop("writes")] == [None, 0, None, 2]
    assert impact == {"hidden": 2, "hidden_classes": 1, "truncated": True}


def test_an_exception_is_kept_as_one_short_line(lead, worker, add):
    def crash(_):
        raise RuntimeError("bad\n\udc80" + "x" * 10_000)

    a = add("a")
    with pytest.raises(RuntimeError):
        run(agent(crash), worker, record=a, claim_field="work")
    assert standing(lead, a) == ("free", 1, "RuntimeError: bad  ".ljust(497, "x") + "...")


def test_only_a_conflict_that_will_recur_uses_an_attempt(lead, worker, add):
    def overtaken(record):
        lead.put(a, "title", "newer", expected_version=record["title"].version)
        return Put("note", "late")

    a = add("a")
    with pytest.raises(kslate.StalePremise):
        run(agent(overtaken), worker, record=a, claim_field="work", max_decisions=2)
    assert standing(lead, a) == ("free", 0, None)
    with pytest.raises(kslate.Stale):
        run(agent(lambda _: worker.put(a, "title", "", expected_version=0)), worker, record=a, claim_field="work")
    assert standing(lead, a)[:2] == ("free", 1)


def test_work_is_put_off_along_with_the_writes(lead, worker, cls, add):
    a = add("a")
    waiter = agent(lambda _: [Append("log", "not yet"), Postpone(3600)])
    assert run(waiter, worker, cls=cls, claim_field="work", until_idle=True) == 0
    assert standing(lead, a) == ("delayed", 0, None)
    release, entry, *_ = lead.history(a)
    assert (entry["value"], entry["txn"]) == ("not yet", release["txn"])
    with pytest.raises(ValueError, match="claim_field"):
        run(waiter, worker, record=a)


def test_a_claim_that_arrives_after_the_stop_is_given_back(server, lead, connect, cls, add):
    def stop_on_claim(method, reply):
        if method == "POST":
            stop.set()
        return reply

    a, stop = add("a"), threading.Event()
    with proxy(server, stop_on_claim) as url:
        assert run(agent(lambda _: None), connect("worker/0", url), cls=cls, claim_field="work", stop=stop) == 0
    assert standing(lead, a) == ("free", 0, None)


def test_the_default_lease_fits_a_short_max_lease_and_is_renewed(lead, worker, add):
    def decide(_):
        eventually(lambda: column(lead.history(a), "op").count("renew") >= 2)

    a = add("a")
    assert run(agent(decide), worker, record=a, claim_field="brief")[-1]["done"]


def test_until_idle_waits_out_backoffs_and_short_delays(lead, worker, cls, add):
    def decide(record):
        if record.id == "hopeless" or not record["paced"].error:
            raise OSError("down")

    add("flaky")
    hopeless = add("hopeless")
    assert run(agent(decide), worker, cls=cls, claim_field="paced", until_idle=True) == 1
    assert standing(lead, hopeless, "paced") == ("parked", 3, "OSError: down")

    add("soon", due=from_now(0.3))
    later = add("later", due=from_now(3600))
    assert run(agent(lambda _: None), worker, cls=cls, claim_field="work", until_idle=True) == 3
    assert standing(lead, later)[0] == "delayed"


def test_until_idle_waits_only_for_needs_that_are_under_way(server, lead, connect, cls, add):
    def note_listing(_method, reply):
        if b'"records"' in reply[1]:
            has_looked.set()
        return reply

    first, unrelated, has_looked = add("first"), add("unrelated"), threading.Event()
    add("third", after=["second"])
    add("second", after=["first"])
    add("orphan", after=["nothing"])
    add("orphans-child", after=["orphan", "unrelated"])
    for name in (first, unrelated):
        lead.claim(name, "work")
    with proxy(server, note_listing) as url, ThreadPoolExecutor() as pool:
        options = {"cls": cls, "claim_field": "work", "until_idle": True}
        running = pool.submit(run, agent(lambda _: None), connect("worker/0", url), **options)
        assert has_looked.wait(TIMEOUT)
        lead.release(first, "work", done=True)
        assert running.result(TIMEOUT) == 2


def test_a_failing_task_of_high_priority_starves_no_other(lead, worker, cls, add):
    def decide(record):
        assert record.id != "urgent"

    urgent = add("urgent", rank=1)
    add("other", rank=2)
    assert run(agent(decide), worker, cls=cls, claim_field="work", until_idle=True) == 1
    assert standing(lead, urgent)[:2] == ("free", 3)


@pytest.mark.parametrize(("instance", "reason"), [(None, "stopped"), ("blue", "lease_lost")])
def test_an_operators_stop_ends_the_worker(lead, connect, cls, add, instance, reason):
    def decide(record):
        freed = lead.stop("apikey:worker/1", instance=instance, evidence="it misbehaves")["freed"]
        seen.extend([column(freed, "record"), eventually(lambda: record.cancelled)])
        return Put("note", "too late")

    a, seen, stopped = add("a"), [], connect("worker/1")
    options = {"cls": cls, "claim_field": "work", "instance": "blue"}
    with pytest.raises(kslate.Stopped):
        run(agent(decide), stopped, **options)
    assert seen == [[a], reason]
    assert standing(lead, a) == ("free", 0, None)
    assert lead.get_record(a)["fields"]["note"]["version"] == 0
    with pytest.raises(kslate.Stopped):
        run(agent(decide), stopped, **options)
    assert column(lead.list_stops()["stops"], "identity") == ["apikey:worker/1"]

    lead.unstop("apikey:worker/1", instance=instance, evidence="it is mended")
    assert run(agent(lambda _: None), stopped, **options, until_idle=True) == 1


def test_deleting_the_record_cancels_the_decision(lead, worker, add, monkeypatch):
    def decide(record):
        lead.delete(a, evidence="asked to")
        seen.append(eventually(lambda: record.cancelled))

    monkeypatch.setattr("kslate._reading.WATCH_WAIT_SECONDS", 0)
    a, seen = add("a"), []
    with pytest.raises(kslate.Conflict):
        run(agent(decide), worker, record=a, claim_field="work")
    assert seen == ["lease_lost"]
