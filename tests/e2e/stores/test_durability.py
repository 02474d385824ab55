"""What was acknowledged stays, whatever happens to the process or the disk."""

import resource
from pathlib import Path

import pytest
from harness import column, failure, fence, kslate, output
from workload import load, stored_digests


@pytest.mark.both_stores
def test_kill_9_under_load_loses_no_acknowledged_write(serve):
    gateway, receipts = serve(), []
    for _ in range(3):
        with load([gateway], receipts):
            gateway.kill()
        gateway.start()
        assert stored_digests(gateway, receipts) >= set(column(receipts, "digest"))


@pytest.mark.pooled
@pytest.mark.both_stores
def test_sigterm_under_load_answers_every_write_that_it_applied(serve):
    gateway, receipts = serve(), []
    with load([gateway], receipts):
        gateway.stop()
    assert stored_digests(gateway.start(), receipts) == set(column(receipts, "digest"))


@pytest.mark.both_stores
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_everything_is_remembered_across_a_restart(serve, end):
    gateway = serve()
    job = gateway.client().record("jobs/job-1")
    worker = job.by("worker/0")
    receipt = job.keyed("k").plan("a", 0).ok()
    worker.claim().ok()
    worker.checkpoint({"goal": "g"}).ok()
    worker.scoped("turn").field("plan").ok()
    job.plan("b", 1).ok()
    job.plan("c", 1).refused("STALE")
    before = (job.get().ok(), job.export(), worker.resume().ok())

    getattr(gateway, end)()
    gateway.start()
    assert (job.get().ok(), job.export(), worker.resume().ok()) == before
    assert job.keyed("k").plan("a", 0).ok() == {**receipt, "replayed": True}
    worker.scoped("turn").append("steps", 1).refused("STALE_PREMISE")
    job.by("worker/1").claim().refused("HELD")
    worker.put("result", 1, based_on=[fence("work", 1)]).ok()


def test_a_full_disk_refuses_writes_and_loses_nothing(serve):
    gateway = serve()
    job = gateway.client().record("jobs/job-1")
    receipts = [job.append("steps", "small").ok()]
    room = max(path.stat().st_size for path in Path(gateway.store).iterdir()) + 300_000
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    before = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (room, hard))

    while (reply := job.append("steps", "x" * 100_000)).outcome == "OK":
        receipts.append(reply.body)
        assert len(receipts) < 100
    reply.refused("UNAVAILABLE")
    assert job.field("steps").ok()["version"] == len(receipts)

    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, before)
    receipts.append(job.append("steps", "room again").ok())
    gateway.kill()
    assert stored_digests(gateway.start(), receipts) == set(column(receipts, "digest"))


def test_a_backup_under_load_is_a_working_store(serve, tmp_path):
    gateway, receipts = serve(), []
    with load([gateway], receipts):
        earlier = list(receipts)
        output(kslate("backup", tmp_path / "copy", "--store", gateway.store))
    restored = serve(store=tmp_path / "copy")
    assert stored_digests(restored, earlier) >= set(column(earlier, "digest"))
    restored.client().record("jobs/job-0").append("steps", "after the restore").ok()


def test_a_backup_does_not_overwrite_a_store(gateway, serve):
    other = serve()
    record = other.client().record("notes/precious")
    record.put("text", "kept").ok()
    other.stop()
    assert other.store in failure(kslate("backup", other.store, "--store", gateway.store))
    other.start()
    assert record.value("text") == "kept"
