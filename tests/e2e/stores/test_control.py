"""Order, stops and deletions, where they take a wait, a second gateway or the store's files."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from control_support import delete, finish, steps_yaml, stop, task, unstop
from harness import eventually, is_postgres, kslate, outcomes, output, pick, race, while_waiting

POLICY = steps_yaml("steps", "builds")


@pytest.fixture
def gateways(serve):
    """Two gateways on one database, or else the embedded store's one gateway twice."""
    first = serve(policy=POLICY)
    return first, serve(store=first.store, policy=None) if is_postgres(first.store) else first


@pytest.mark.both_stores
def test_a_waiting_claimer_wakes_when_a_need_finishes_or_a_delay_ends(gateways):
    here, there = gateways
    steps = here.client().records("steps")

    def wait():
        started = time.monotonic()
        record = there.client("worker/0").records("steps").claim_next(wait_seconds=15).ok()["record"]
        # A wait that runs out searches once more, and would find the task too.
        assert time.monotonic() - started < 10
        return record

    for name, need in [("a", "steps/first"), ("b", "builds/first")]:
        needed = here.client().record(need)
        needed.claim().ok()
        steps[name].put("after", [need]).ok()
        assert while_waiting(wait, partial(needed.release, done=True)) == f"steps/{name}"

    def schedule():
        steps["c"].put("due", (datetime.now(UTC) + timedelta(seconds=0.2)).isoformat()).ok()

    assert while_waiting(wait, schedule) == "steps/c"


@pytest.mark.postgres
def test_two_gateways_cannot_each_write_half_of_a_cycle(gateways):
    here, there = (gateway.client().records("steps") for gateway in gateways)
    for number in range(10):
        a, b, c, d = (f"{name}{number}" for name in "abcd")
        here[b].put("after", [c]).ok()
        here[d].put("after", [a]).ok()
        replies = race([partial(here[a].put, "after", [b]), partial(there[c].put, "after", [d])])
        assert outcomes(replies) == {"OK": 1, "CYCLE": 1}


@pytest.mark.postgres
def test_a_stop_holds_on_another_gateway(gateways):
    here, there = gateways
    worker = there.client("worker/0").records("steps")
    worker["a"].claim(lease_seconds=86400).ok()

    def stop_and_write():
        assert len(stop(here.client(), "apikey:worker/0").ok()["freed"]) == 1
        assert worker["a"].put("title", "late").outcome == "STOPPED"

    assert while_waiting(partial(worker.claim_next, wait_seconds=15), stop_and_write).outcome == "STOPPED"
    assert worker["a"].get().outcome == "STOPPED"
    assert there.client("worker/1").records("steps").claim_next().ok()["attempts"] == 1
    unstop(here.client(), "apikey:worker/0").ok()
    worker["a"].put("title", "back").ok()


@pytest.mark.postgres
def test_another_gateway_stops_serving_a_deleted_record_at_once(gateways):
    here, there = (gateway.client().records("steps") for gateway in gateways)
    here["a"].put("title", "hunter2").ok()
    assert there["a"].value("title") == "hunter2"
    delete(here["a"]).ok()
    there["a"].get().refused("NOT_FOUND")
    assert "hunter2" not in there["a"].archive().text + str(there.history())


def marks_in_files(folder):
    """The numbers of the marked values that are in some file, as text or in hex."""
    content = b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
    in_hex = re.findall(b"<leak".hex().encode() + rb"((?:3\d)+)3e", content)
    return {int(number) for number in re.findall(rb"<leak(\d+)>", content) + [digits[1::2] for digits in in_hex]}


def test_erased_values_of_an_indexed_field_leave_nothing_in_the_files(serve):
    def erase(number):
        return (delete(steps[number]) if number % 2 else steps[number].redact(1)).ok()

    gateway = serve(policy=POLICY)
    steps = gateway.client().records("steps")
    # In this order the index's pages split and merge in the middle.
    numbers = random.Random(0).sample(range(300), 300)
    kept = set(range(0, 300, 5))
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda number: steps[number].put("title", f"<leak{number}>" * 12).ok(), numbers))
        assert marks_in_files(gateway.store) == set(numbers)
        list(pool.map(erase, [number for number in numbers if number not in kept]))
    assert marks_in_files(gateway.store) == kept
    assert len(steps.ids({"title": {"prefix": "<leak"}})) == len(kept)


def test_deleting_an_id_that_has_expired_leaves_nothing_in_the_files(serve):
    policy = steps_yaml("steps") + "  ttl: { after: 50ms, onExpire: delete }\n"
    gateway = serve("--worker-interval", "1h", policy=policy)
    step = gateway.client().record("steps/a")
    step.put("title", "<leak1>").ok()
    eventually(lambda: step.get().outcome == "NOT_FOUND")
    assert marks_in_files(gateway.store) == {1}
    delete(step).refused("NOT_FOUND")
    assert marks_in_files(gateway.store) == set()


@pytest.mark.postgres
def test_a_migration_keeps_deletions_stops_and_blocked_tasks(serve, tmp_path):
    source = serve(policy=POLICY)
    steps = source.client().records("steps")
    for _ in range(2):
        steps["gone"].put("title", "<leak1>").ok()
        delete(steps["gone"]).ok()
    steps["refused"].put("rank", "<leak2>").refused("MALFORMED")
    delete(steps["refused"]).ok()
    for name, need in [("blocked", "builds/open"), ("freed", "builds/done")]:
        steps[name].put("after", [need]).ok()
    finish(source.client().record("builds/done"))
    stop(source.client(), "apikey:worker/0").ok()
    history = steps.history()
    source.stop()

    output(kslate("migrate", "--from", source.store, "--to", tmp_path / "data"))
    target = serve(store=str(tmp_path / "data"), policy=None)
    steps = target.client().records("steps")
    assert steps.history() == history
    assert steps.ids() == ["blocked", "freed"]
    assert marks_in_files(target.store) == set()
    assert all(page["ok"] for page in target.client().pages("/v1/verify"))
    assert steps.by("worker/0").claim_next().outcome == "STOPPED"
    assert steps.claim_next().ok()["record"] == "steps/freed"
    assert pick(task(steps["blocked"]), "state", "attempts") == ("blocked", 0)
    assert target.client().record("builds/open").put("after", ["steps/blocked"]).outcome == "CYCLE"
    finish(target.client().record("builds/open"))
    assert steps.claim_next().ok()["record"] == "steps/blocked"
