"""The worker in a gateway and as a command, its metrics, and the archive on the command line."""

import time

from harness import class_yaml, eventually, kslate, output

LIFETIME_MS = 200
POLICY = (
    class_yaml("archived", ttl=f"{{ after: {LIFETIME_MS}ms, onExpire: archive }}")
    + class_yaml("deleted", ttl=f"{{ after: {LIFETIME_MS}ms }}")
    + class_yaml("tasks", "{ work: { type: task } }")
)
BUSY_WORKER = ("--worker-interval", "50ms")


def outlive_records():
    time.sleep(LIFETIME_MS / 1000 + 0.02)


def test_a_write_to_an_expired_id_creates_a_record_and_the_old_epoch_can_be_exported(serve):
    record = serve("--no-worker", policy=POLICY).client().record("archived/1")
    old = record.put("text", "old").ok()
    outlive_records()
    assert record.put("text", "new").status == 201
    assert old["digest"] in output(record.client.cli("export", record.name, "--epoch", old["epoch"]))


def test_the_worker_counts_expired_records(serve):
    gateway = serve(*BUSY_WORKER, policy=POLICY)
    for name in ("deleted/1", "archived/1"):
        gateway.client().record(name).put("text", 1).ok()
    eventually(lambda: gateway.metric("kslate_expired_records_total", **{"class": "archived"}) == 1)
    eventually(lambda: gateway.metric("kslate_expired_records_total", **{"class": "deleted"}) == 1)


def test_the_worker_counts_lapsed_leases(serve):
    gateway = serve(*BUSY_WORKER, policy=POLICY)
    gateway.client().record("tasks/live").claim().ok()
    lapsing = gateway.client().record("tasks/lapsing")
    lapsing.claim(lease_seconds=1).ok()
    assert eventually(lambda: gateway.metric("kslate_lapsed_leases", **{"class": "tasks"})) == 1
    lapsing.claim(renew=True).ok()
    eventually(lambda: gateway.metric("kslate_lapsed_leases") == 0)


def test_metrics_name_a_class_only_to_its_roles(serve):
    gateway = serve(*BUSY_WORKER, policy=POLICY)
    gateway.client().record("tasks/1").claim(lease_seconds=1).ok()
    eventually(lambda: gateway.metric("kslate_lapsed_leases", **{"class": "tasks"}))
    for client in (gateway.client(None), gateway.client("guest"), gateway.client("no such key")):
        text = client.get("/metrics").text
        assert "\nkslate_lapsed_leases 1\n" in text
        assert '"tasks"' not in text


def test_the_worker_runs_as_a_command(serve):
    gateway = serve("--no-worker", policy=POLICY)
    record = gateway.client().record("deleted/1")
    record.put("text", "gone").ok()
    outlive_records()
    gateway.stop()
    assert gateway.sql("SELECT count(*) FROM rows") == [(1,)]
    output(kslate("worker", "--store", gateway.store, "--once"))
    assert gateway.sql("SELECT count(*) FROM rows") == [(0,)]


def test_an_archive_shows_on_the_command_line_and_pins_its_fields_modes(serve):
    ttl = "{ after: 200ms, onExpire: archive }"
    own = serve(policy=class_yaml("brief", ttl=ttl))
    record = own.client().record("brief/1")
    epoch = record.put("text", "last words").ok()["epoch"]
    eventually(lambda: record.archive().status == 200)
    shown = output(own.client().cli("archive", record.name))
    assert epoch in shown
    assert "last words" in shown
    changed = class_yaml("brief", "{ text: { mode: task } }", ttl=ttl)
    assert "holds data" in own.reload(own.policy, changed, "policy_rejected")["error"]
