"""Several gateways and workers on one database behave as one."""

import subprocess
import time
from functools import partial
from itertools import cycle

import pytest
from harness import KSLATE, TIMEOUT, WORKERS, class_yaml, column, eventually, fence, on, outcomes, pick, race, sql

pytestmark = pytest.mark.postgres


def views(fleet, name="jobs/job-1"):
    return [gateway.client().record(name) for gateway in fleet]


@pytest.mark.pooled
@pytest.mark.parametrize("earlier_rows", [0, 1], ids=["unwritten record", "existing record"])
def test_a_claim_race_has_one_winner(fleet, earlier_rows):
    for number in range(10):
        jobs = views(fleet, f"jobs/job-{number}")
        if earlier_rows:
            jobs[0].put("memo", 1).ok()
        replies = race([job.by(name).claim for name, job in zip(WORKERS, cycle(jobs))])
        assert outcomes(replies) == {"OK": 1, "HELD": 15}
        assert {reply.body["owner"] for reply in replies} == {jobs[0].field("work").ok()["owner"]}
        assert jobs[1].verify().ok()["rows"] == earlier_rows + 16


def test_of_two_writes_that_rest_on_each_others_field_one_applies(fleet):
    for number in range(40):
        first, second, third = views(fleet, f"jobs/job-{number}")
        if number % 2:
            third.put("memo", 1).ok()
        writes = [
            partial(first.put, "x", 1, expected_version=0, based_on=[on("y", 0)]),
            partial(second.put, "y", 1, expected_version=0, based_on=[on("x", 0)]),
        ]
        assert outcomes(race(writes)) == {"OK": 1, "STALE_PREMISE": 1}
        assert third.get().ok()["record_version"] == 1 + number % 2


@pytest.mark.pooled
def test_a_read_through_one_gateway_is_the_premise_of_a_write_through_another(fleet):
    for number in range(20):
        first, second, third = views(fleet, f"jobs/job-{number}")
        third.plan("a", 0).ok()
        first.scoped("turn").field("plan").ok()
        assert second.scoped("turn").append("steps", 1).ok()["based_on"] == [on("plan", 1, inferred=True)]
        third.plan("b", 1).ok()
        second.scoped("turn").append("steps", 2).refused("STALE_PREMISE")
        third.scoped("turn").field("plan").ok()
        assert first.scoped("turn").append("steps", 2).ok()["based_on"] == [on("plan", 2, inferred=True)]


def test_a_retry_through_another_gateway_writes_once(fleet):
    first, second, third = (job.keyed("k") for job in views(fleet))
    receipt = first.append("steps", "once").ok()
    assert second.append("steps", "once").ok() == {**receipt, "replayed": True}
    third.append("steps", "another").refused("KEY_REUSED")
    assert third.field("steps").ok()["version"] == 1


@pytest.mark.pooled
def test_racing_retries_write_once(fleet):
    for number in range(20):
        jobs = views(fleet, f"jobs/job-{number // 2}")
        replies = race([partial(job.keyed(f"k{number}").append, "steps", "once") for job in jobs * 3])
        assert len({reply.ok()["digest"] for reply in replies}) == 1
        assert sum(bool(reply.body.get("replayed")) for reply in replies) == 8
        assert len(jobs[0].export()) == 1 + number % 2


@pytest.mark.pooled
def test_a_write_is_at_once_visible_through_every_gateway(fleet):
    jobs = views(fleet)
    for version, writer in zip(range(30), cycle(jobs)):
        writer.put("x", version, expected_version=version).ok()
        assert [job.value("x") for job in jobs] == [version] * 3


def test_a_lease_holds_through_every_gateway(fleet):
    first, second, third = (job.by("worker/0") for job in views(fleet))
    first.claim().ok()
    second.claim(renew=True).ok()
    third.by("worker/1").claim().refused("HELD")
    third.put("result", 1, based_on=[fence("work", 1)]).ok()


@pytest.mark.pooled
def test_batches_over_the_same_records_keep_every_chain_in_order(fleet):
    def write(gateway, offset):
        for step in range(20):
            gateway.client().record(f"jobs/job-{(offset + step) % 4}").append("steps", step).ok()

    race([partial(write, gateway, offset) for offset, gateway in enumerate(fleet * 5)])
    for number in range(4):
        rows = fleet[0].client().record(f"jobs/job-{number}").export()
        assert column(rows, "version") == list(range(1, 76))
        assert column(rows, "at") == sorted(column(rows, "at"))
    assert pick(fleet[1].client().get("/v1/verify").ok(), "ok", "chains") == (True, 4)


def test_a_gateway_with_no_policy_serves_the_stored_classes(serve):
    first = serve()
    second = serve(store=first.store, policy=None)
    for path in ("/v1/classes", "/v1/classes/jobs"):
        assert second.client().get(path).ok() == first.client().get(path).ok()
    second.client().record("jobs/job-1").plan("a", 0).ok()


@pytest.mark.pooled
def test_a_class_change_reaches_every_gateway_within_two_seconds(serve):
    kept = class_yaml("kept")
    first = serve(policy=kept + class_yaml("removed"))
    others = [serve(store=first.store, policy=None) for _ in range(2)]
    first.reload(first.policy, class_yaml("kept", "{ more: { mode: soft } }") + class_yaml("added"))
    changed = time.monotonic()
    eventually(lambda: all(other.classes() == ["added", "kept"] for other in others))
    assert time.monotonic() - changed <= 2
    for other in others:
        other.client().record("kept/1").put("more", 1).ok()
        other.client().record("removed/1").put("text", 1).refused("CLASS_GONE")
    assert column(first.client().record("kept/1").export(), "class_revision") == [2, 2]


@pytest.mark.pooled
@pytest.mark.parametrize("attempt", range(3))
def test_gateways_can_start_at_once_on_an_empty_database(new_gateway, new_store, attempt):
    store = new_store()
    fleet = [new_gateway(store=store) for _ in range(5)]
    for gateway in fleet:
        gateway.policy = fleet[0].policy
    race([gateway.start for gateway in fleet])
    for job in views(fleet):
        job.append("steps", attempt).ok()
    assert column(job.export(), "class_revision") == [1] * 5
    assert sql(store, "SELECT count(*) FROM classes") == [(2,)]


@pytest.mark.pooled
def test_several_workers_expire_each_record_once(serve, cleanup):
    policy = class_yaml("archived", ttl="{ after: 300ms, onExpire: archive }")
    gateway = serve("--no-worker", policy=policy + class_yaml("deleted", ttl="{ after: 300ms }"))
    command = [KSLATE, "worker", "--store", gateway.store, "--worker-interval", "10ms"]
    workers = [cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True)) for _ in range(3)]
    for worker in workers:
        cleanup.callback(worker.kill)
    lead = gateway.client()
    for number in range(60):
        for name in ("archived", "deleted"):
            lead.record(f"{name}/{number}").put("text", number).ok()

    left = "SELECT (SELECT count(*) FROM records), (SELECT count(*) FROM retired), (SELECT count(*) FROM rows)"
    eventually(lambda: sql(gateway.store, left) == [(0, 60, 60)])
    for number in range(60):
        assert column(lead.record(f"archived/{number}").archive().ok()["rows"], "value") == [number]
    assert pick(lead.get("/v1/verify").ok(), "ok", "chains") == (True, 60)
    for worker in workers:
        worker.terminate()
        _, log = worker.communicate(timeout=TIMEOUT)
        assert (worker.returncode, "_failed" in log) == (0, False), log
