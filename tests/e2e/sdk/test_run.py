"""The SDK's decide loop, on one record and on a class."""

import asyncio
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import kslate
import pytest
from harness import ROOT, TIMEOUT, column, eventually, fence, freeze, on, token_of
from kslate import Append, AsyncClient, Client, Put, run
from postgres_server import free_port
from sdk_support import REVIEWS, agent, proxy

ONE = "reviews/1"
QUEUE = {"cls": "reviews", "claim_field": "review"}


@pytest.fixture
def server(serve):
    return serve(policy=REVIEWS, port=free_port())


@pytest.fixture
def connect(server, cleanup):
    return lambda name, url=server.url, **options: cleanup.enter_context(Client(url, apikey=token_of(name), **options))


@pytest.fixture
def lead(connect):
    """Has written the diff of ONE."""
    client = connect("lead")
    client.put(ONE, "diff", "a", expected_version=0)
    return client


@pytest.fixture
def worker(connect):
    return connect("worker/0")


@pytest.fixture
def halfway_reviewer(server, lead, cleanup):
    """A process that holds the review of ONE, and has saved a checkpoint."""
    settings = {"KSLATE_SERVER": server.url, "KSLATE_APIKEY": token_of("worker/0")}
    process = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("reviewer.py")],
        env=os.environ | settings | {"PYTHONPATH": str(ROOT / "sdk/python/src")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    assert process.stdout.readline() == "halfway\n"
    return process


@contextmanager
def working(*pairs, **options):
    """Runs each agent with its client on the queue. After the block, the list holds how many each finished."""
    stop, finished = threading.Event(), []
    with ThreadPoolExecutor(len(pairs)) as pool:
        runs = [pool.submit(run, agent(decide), client, **QUEUE, **options, stop=stop) for decide, client in pairs]
        try:
            yield finished
        finally:
            stop.set()
        finished += [one.result() for one in runs]


def task(client, record=ONE):
    return client.get_field(record, "review")


def refusals(client, record=ONE):
    return [row["outcome"] for row in client.history(record, outcome="refused") if row["outcome"] != "ABORTED"]


def approve(record):
    return Put("verdict", f"approve {record['diff'].value}")


def crash(record):
    raise RuntimeError(f"cannot review {record.id}")


def test_premises_are_the_fields_that_were_looked_at(lead, worker):
    def decide(record):
        assert "title" in record and "nothing" not in record and repr(record) == "<Record reviews/1>"
        lead.put(ONE, "title", "not looked at", expected_version=0)
        return Put("verdict", record["diff"].value, evidence="read it", invocation={"model": "m"})

    (receipt,) = run(agent(decide), worker.scoped("ignored"), record=ONE)
    assert receipt["based_on"] == [on("diff", 1)]
    row = next(lead.history(ONE))
    assert (row["expected_version"], row["evidence"], row["invocation"]) == (0, "read it", {"model": "m"})


def test_a_missing_record_reads_as_unwritten_within_the_callers_scope(connect):
    def decide(record):
        return Put("verdict", str({name: (field.version, field.value) for name, field in record.items()}))

    (receipt,) = run(agent(decide), connect("guest"), record=ONE)
    assert receipt["based_on"] == [on("title", 0)]
    assert connect("lead").get_field(ONE, "verdict")["value"] == "{'title': (0, None)}"


def test_a_value_that_cannot_be_read_is_not_overwritten(lead, connect):
    lead.put(ONE, "verdict", "unseen", expected_version=0)
    with pytest.raises(kslate.Stale):
        run(agent(lambda _: [Put("note", "soft"), Put("verdict", "blind")]), connect("guest"), record=ONE)
    assert refusals(lead) == ["STALE"]


def test_own_writes_do_not_make_later_ones_stale(lead, worker):
    lead.append(ONE, "findings", "first")

    def decide(record):
        count = len(record["findings"].value)
        yield from (Append("findings", count + 1), Append("findings", count + 2))
        yield from (Put("diff", record["diff"].value + "b"), Put("diff", "abc"), Put("note", None))

    assert column(run(agent(decide), worker, record=ONE), "version") == [2, 3, 2, 3, 1]
    assert column(lead.entries(ONE, "findings"), "value") == ["first", 2, 3]
    assert refusals(lead) == []


def test_decide_is_shown_every_entry(lead, worker):
    for start in (0, 60):
        lead.transaction({"op": "append", "record": ONE, "field": "findings", "value": start + n} for n in range(60))
    run(agent(lambda record: Put("note", record["findings"].value)), worker, record=ONE)
    assert lead.get_field(ONE, "note")["value"] == list(range(120))


def test_an_overtaken_decision_is_made_again_a_bounded_number_of_times(lead, worker):
    pushes = ["b", "c", "d"]

    def decide(record):
        if pushes:
            lead.put(ONE, "diff", pushes.pop(0), expected_version=record["diff"].version)
        return approve(record)

    with pytest.raises(kslate.StalePremise):
        run(agent(decide), worker, record=ONE, max_decisions=2)
    assert pushes == ["d"]
    run(agent(decide), worker, record=ONE)
    assert column(lead.history(ONE, field="verdict"), "value") == [f"approve {diff}" for diff in "dcba"]
    assert refusals(lead) == ["STALE_PREMISE"] * 3


def test_other_refusals_and_mistakes_reach_the_caller(lead, worker):
    with pytest.raises(kslate.Malformed):
        run(agent(lambda _: Put("verdict", 7)), worker, record=ONE)
    assert refusals(lead) == ["MALFORMED"]
    with pytest.raises(TypeError, match="decide must return"):
        run(agent(lambda _: "approve"), worker, record=ONE)
    with pytest.raises(kslate.NotFound):
        run(agent(approve), worker, record="nothing/1")
    with pytest.raises(ValueError, match="claim_field"):
        run(agent(approve), worker, cls="reviews")
    with pytest.raises(ValueError, match="no task named"):
        run(agent(approve), worker, cls="reviews", claim_field="diff")


def test_several_roles_matter_only_to_checkpoints(lead, connect):
    both, saver = connect("both"), agent(lambda record: record.save_checkpoint({"had": record.checkpoint}))
    run(agent(approve), both, record=ONE)
    with pytest.raises(kslate.Malformed, match="name a role"):
        run(saver, both, record=ONE)
    assert run(saver, both, record=ONE, role="reviewer") == []
    assert both.resume(ONE, role="reviewer")["document"] == {"had": None}


@pytest.mark.parametrize("client_is_async", [False, True])
@pytest.mark.parametrize("decide_is_async", [False, True])
def test_either_decide_runs_with_either_client_inside_an_event_loop(
    server, lead, worker, client_is_async, decide_is_async
):
    loops = []

    async def approve_later(record):
        loops.append(asyncio.get_running_loop())
        await record.asave_checkpoint({})
        return approve(record)

    async def main():
        reviewer = agent(approve_later if decide_is_async else approve)
        if not client_is_async:
            return run(reviewer, worker, **QUEUE, until_idle=True)
        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            finished = await run(reviewer, client, **QUEUE, until_idle=True)
        assert loops == [asyncio.get_running_loop()] * decide_is_async
        return finished

    assert asyncio.run(main()) == 1
    assert lead.get_field(ONE, "verdict")["value"] == "approve a"


def test_writes_are_fenced_and_released_in_one_transaction_and_reopen(lead, worker):
    lead.put("reviews/2", "diff", "not wanted", expected_version=0)
    reviewer = agent(lambda record: [approve(record), Append("findings", "an input of the task")])
    assert run(reviewer, worker, **QUEUE, where={"diff": "a"}, until_idle=True) == 1
    release, finding, verdict, claim, _ = lead.history(ONE)
    assert verdict["based_on"] == [on("diff", 1), fence("review", 1)]
    assert release["done"] and release["txn"] == finding["txn"] == verdict["txn"]
    assert f"-{os.getpid()}-" in claim["instance"]
    assert task(lead, "reviews/2")["version"] == 0

    lead.put(ONE, "diff", "b", expected_version=1)
    assert run(reviewer, worker, **QUEUE, where={"diff": "b"}, until_idle=True) == 1
    assert lead.get_field(ONE, "verdict")["value"] == "approve b"


def test_a_killed_reviewer_is_continued_from_its_checkpoint(lead, connect, halfway_reviewer):
    halfway_reviewer.kill()
    lead.put(ONE, "title", "new", expected_version=0)

    def go_on(record):
        return Put("note", [record.checkpoint, {name: field.value for name, field in record.changes.items()}])

    with working((go_on, connect("worker/1"))):
        eventually(lambda: task(lead)["state"] == "done")
    assert lead.get_field(ONE, "note")["value"] == [{"read": "a"}, {"title": "new"}]
    assert "apikey:worker/0" in column(lead.history(ONE), "took_over_from")


def test_the_late_verdict_of_a_paused_reviewer_is_refused(lead, worker, halfway_reviewer):
    freeze(halfway_reviewer)
    eventually(lambda: task(lead)["state"] == "lapsed")
    # The successor has the same identity and has written nothing, so only the fence can stop the verdict.
    worker.claim(ONE, "review", instance="successor")
    halfway_reviewer.send_signal(signal.SIGCONT)
    assert halfway_reviewer.communicate("\n", TIMEOUT)[0] == "finished 0\n"
    (late,) = lead.history(ONE, field="verdict")
    assert (late["value"], late["outcome"], late["moved"][0]["kind"]) == ("late", "STALE_PREMISE", "fence")
    assert task(lead)["instance"] == "successor"


def test_reviewers_finish_every_record_once_beside_one_that_always_crashes(lead, connect):
    names = [ONE, *(f"reviews/{number}" for number in range(2, 31))]
    lead.transaction({"op": "put", "record": name, "field": "note", "value": 0} for name in names)
    crashed, decided = threading.Event(), []

    def crasher(record):
        crashed.set()
        crash(record)

    def review(record):
        assert crashed.wait(TIMEOUT)
        decided.append(record.name)
        return approve(record)

    with working(*((decide, connect("worker/0")) for decide in (crasher, review, review))) as finished:
        eventually(lambda: len(list(lead.list_records("reviews", task="review", state="done"))) == len(names))
    assert Counter(decided) == Counter(names)
    assert (finished[0], sum(finished)) == (0, len(names))


def test_a_record_that_always_fails_neither_spins_nor_starves_others(lead, worker, caplog):
    # After this many attempts the worker rests for longer than the test may last.
    for _ in range(12):
        lead.claim(ONE, "review")
    lead.release(ONE, "review")
    with working((lambda record: crash(record) if record.name == ONE else approve(record), worker)):
        eventually(lambda: "cannot review 1" in caplog.text)
        time.sleep(0.5)
        assert (task(lead)["state"], task(lead)["attempts"]) == ("free", 13)
        lead.put("reviews/2", "diff", "fresh", expected_version=0)
        eventually(lambda: task(lead, "reviews/2")["state"] == "done")


@pytest.mark.parametrize("name", ["worker/0", "guest"])
def test_until_idle_gives_up_on_a_record_that_always_fails(lead, connect, name):
    lead.put("reviews/2", "diff", "b", expected_version=0)
    reviewer = agent(lambda record: crash(record) if record.name == ONE else None)
    assert run(reviewer, connect(name), **QUEUE, until_idle=True) == 1
    assert (task(lead)["state"], task(lead)["attempts"]) == ("free", 3)


def test_only_a_moved_premise_cancels(lead, worker):
    def renewals():
        return column(lead.history(ONE), "op").count("renew")

    def decide(record):
        if record["diff"].value == "b":
            return approve(record)
        assert record["review"].state == "held"
        record.save_checkpoint({})
        lead.put(ONE, "title", "not looked at", expected_version=0)
        eventually(lambda: renewals() >= 3)
        assert record.cancelled is None
        lead.put(ONE, "diff", "b", expected_version=1)
        assert eventually(lambda: record.cancelled) == "premise_moved"

    run(agent(decide), worker, record=ONE, claim_field="review", lease_seconds=1)
    assert (lead.get_field(ONE, "verdict")["value"], task(lead)["state"]) == ("approve b", "done")


def test_giving_up_on_a_moved_premise_leads_to_a_new_decision_without_a_claim_too(lead, worker):
    def decide(record):
        if record["diff"].value == "b":
            return approve(record)
        lead.put(ONE, "diff", "b", expected_version=1)
        eventually(lambda: record.cancelled)

    assert column(run(agent(decide), worker, record=ONE), "based_on") == [[on("diff", 2)]]


def test_a_lost_lease_cancels_and_fences_off_checkpoints(lead, worker):
    reasons = []

    def decide(record):
        worker.release(ONE, "review", instance=record["review"].instance)
        reasons.append(eventually(lambda: record.cancelled))
        record.save_checkpoint({})

    with pytest.raises(kslate.StalePremise, match="fence"):
        run(agent(decide), worker, record=ONE, claim_field="review", lease_seconds=1)
    assert reasons == ["lease_lost"]


def test_a_missed_deadline_releases_the_task_undone(lead, worker):
    seen = []

    def dawdle(record):
        eventually(lambda: task(lead)["state"] == "free")
        seen.append(record.cancelled)
        return approve(record)

    async def hang(_):
        await asyncio.Event().wait()

    for decide in (dawdle, hang):
        with pytest.raises(TimeoutError, match="no decision"):
            run(agent(decide), worker, record=ONE, claim_field="review", deadline_seconds=0.5)
        assert task(lead)["state"] == "free"
        assert task(lead)["error"].startswith("TimeoutError: no decision")
    assert (seen, task(lead)["attempts"]) == (["deadline"], 2)
    assert list(lead.history(ONE, field="verdict")) == []


def test_an_interrupted_run_releases_its_task(server, lead, worker):
    def press_control_c(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(agent(press_control_c), worker, **QUEUE)
    assert (task(lead)["state"], task(lead)["attempts"]) == ("free", 0)

    async def main():
        async def hang(_):
            running.cancel()
            await asyncio.Event().wait()

        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            running = asyncio.create_task(run(agent(hang), client, **QUEUE))
            with pytest.raises(asyncio.CancelledError):
                await running

    asyncio.run(main())
    assert (task(lead)["state"], task(lead)["attempts"]) == ("free", 0)


def test_dropped_replies_cause_no_second_claim_or_append(server, lead, connect):
    lead.put("reviews/2", "diff", "b", expected_version=0)
    drops = itertools.cycle([True, False])
    with proxy(server, lambda method, reply: None if method != "GET" and next(drops) else reply) as url:
        assert run(agent(lambda _: Append("findings", "once")), connect("worker/0", url), **QUEUE, until_idle=True) == 2
    for name in (ONE, "reviews/2"):
        assert column(lead.export(name), "op") == ["put", "claim", "append", "release"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_worker_rides_out_gateway_restarts(server, lead, connect, caplog, ending):
    deciding, back = threading.Event(), threading.Event()

    def decide(record):
        deciding.set()
        assert back.wait(TIMEOUT)
        return Append("findings", "once")

    def restart_after(complaint):
        caplog.clear()
        getattr(server, ending)()
        eventually(lambda: complaint in caplog.text)
        server.start()

    with working((decide, connect("worker/0", retries=1)), lease_seconds=2) as finished:
        assert deciding.wait(TIMEOUT)
        restart_after("could not renew")
        back.set()
        eventually(lambda: task(lead)["state"] == "done")
        restart_after("could not ask for work")
        lead.put("reviews/2", "diff", "b", expected_version=0)
        eventually(lambda: task(lead, "reviews/2")["state"] == "done")
    assert finished == [2]
    assert [lead.get_field(name, "findings")["version"] for name in (ONE, "reviews/2")] == [1, 1]


@pytest.mark.parametrize("fate", [None, (404, b"no such backend")])
def test_a_claim_whose_answer_was_lost_in_an_outage_is_taken_up(server, lead, connect, fate):
    fates = iter([fate])
    with (
        proxy(server, lambda method, reply: next(fates, reply) if method == "POST" else reply) as url,
        working((approve, connect("worker/0", url, retries=0))),
    ):
        eventually(lambda: task(lead)["state"] == "done")
    assert column(lead.export(ONE), "op") == ["put", "claim", "put", "release"]


def test_a_claim_that_is_lost_before_the_read_costs_no_decision(server, lead, worker, connect):
    def take_away(method, reply):
        if method == "PUT":
            worker.release(ONE, "review", instance=task(lead)["instance"])
        return reply

    with proxy(server, take_away) as url, pytest.raises(kslate.NotHolder):
        run(agent(crash), connect("worker/0", url), record=ONE, claim_field="review")


@pytest.mark.parametrize("target", [QUEUE, {"record": ONE, "claim_field": "review"}])
def test_control_c_while_a_claim_is_on_its_way_releases_it(server, lead, connect, target):
    presses = [signal.SIGINT]

    def press_control_c(method, reply):
        if method == "GET" or not presses:
            return reply
        signal.pthread_kill(threading.main_thread().ident, presses.pop())

    with proxy(server, press_control_c) as url, pytest.raises(KeyboardInterrupt):
        run(agent(approve), connect("worker/0", url), **target)
    assert (task(lead)["state"], task(lead)["attempts"]) == ("free", 0)


def test_control_c_on_an_idle_worker_leaves_no_claim_waiting(connect, worker):
    lead = connect("lead")
    threading.Timer(0.3, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        run(agent(approve), worker, **QUEUE)
    lead.put(ONE, "diff", "a", expected_version=0)
    time.sleep(0.2)
    assert task(lead)["state"] == "free"


def test_cancelling_releases_the_task_under_a_plain_decide(server, lead):
    seen = []

    async def main():
        loop = asyncio.get_running_loop()

        def dawdle(record):
            loop.call_soon_threadsafe(running.cancel)
            eventually(lambda: task(lead)["state"] == "free")
            seen.append(record.cancelled)

        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            running = asyncio.create_task(run(agent(dawdle), client, **QUEUE))
            with pytest.raises(asyncio.CancelledError):
                await running

    asyncio.run(main())
    assert seen == ["lease_lost"]


def test_gathered_runs_all_release_though_the_first_to_end_closes_the_client(server, lead):
    lead.put("reviews/2", "diff", "b", expected_version=0)

    def read_slowly(method, reply):
        time.sleep(0.5 if method == "GET" and b'"reviews/2"' in reply[1] else 0)
        return reply

    async def main(url):
        async def hang(_):
            await asyncio.to_thread(eventually, lambda: task(lead, "reviews/2")["state"] == "held")
            runs.cancel()
            await asyncio.Event().wait()

        async with AsyncClient(url, apikey=token_of("worker/0")) as client:
            runs = asyncio.gather(*(run(agent(hang), client, **QUEUE) for _ in range(2)))
            await runs

    with proxy(server, read_slowly) as url, pytest.raises(asyncio.CancelledError):
        asyncio.run(main(url))
    assert [task(lead, name)["state"] for name in (ONE, "reviews/2")] == ["free", "free"]


def test_a_stop_iteration_from_decide_reaches_an_async_caller(server, lead):
    async def main():
        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            await run(agent(lambda record: next(iter(record["findings"].value))), client, record=ONE)

    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(main())
