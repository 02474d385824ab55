"""Lifetimes, the archive and the worker."""

from harness import class_yaml, column, eventually, kslate, output, pick, seconds_between, sleep_past

ROLES = """{
    lead: { identities: ["apikey:lead"], read: ["*"], write: ["*"] },
    guest: { identities: ["apikey:guest"], read: [open] } }"""
POLICY = (
    class_yaml(
        "archived",
        "{ text: { mode: soft }, open: { mode: soft } }",
        roles=ROLES,
        ttl="{ after: 1s, onExpire: archive }",
    )
    + class_yaml("deleted", "{ text: { mode: soft, type: string } }", ttl="{ after: 1 }")
    + class_yaml("fixed", ttl="{ after: 30d }")
    + class_yaml("sliding", ttl="{ after: 1h30m, from: last_write }")
    + class_yaml("tasks", "{ work: { type: task } }")
)
BUSY_WORKER = ("--worker-interval", "50ms")


def expiry(record):
    return record.history()[-1]["expires_at"]


def test_a_lifetime_counts_from_creation_or_from_the_last_write(serve):
    lead = serve(policy=POLICY).client()
    for name, counted_from, seconds in [("fixed/1", 0, 30 * 86400), ("sliding/1", 1, 5400)]:
        record = lead.record(name)
        record.put("text", 1).ok()
        record.put("text", 2).ok()
        assert seconds_between(record.export()[counted_from]["at"], record.get().ok()["expires_at"]) == seconds


def test_an_expired_id_starts_a_new_epoch_without_the_worker(serve):
    record = serve("--no-worker", policy=POLICY).client().record("archived/1")
    old = record.put("text", "old").ok()
    sleep_past(expiry(record))
    record.get().refused("NOT_FOUND")

    new = record.put("text", "new")
    assert (new.status, *pick(new.body, "version", "seq")) == (201, 2, 1)
    assert new.body["epoch"] != old["epoch"]
    record.put("text", "for the old one", epoch=old["epoch"]).refused("STALE")
    assert record.archive(epoch=old["epoch"]).ok()["snapshot"]["fields"]["text"]["value"] == "old"
    assert column(record.export(epoch=old["epoch"]), "value") == ["old"]
    assert record.verify(epoch=old["epoch"]).ok()["head"] == old["digest"]
    assert old["digest"] in output(record.client.cli("export", record.name, "--epoch", old["epoch"]))


def test_the_worker_archives_or_deletes(serve):
    gateway = serve(*BUSY_WORKER, policy=POLICY)
    archived, deleted, refused = map(gateway.client().record, ["archived/1", "deleted/1", "deleted/2"])
    refused.put("text", 5).refused("MALFORMED")
    deleted.put("text", "gone").ok()
    archived.put("text", "withheld").ok()
    archived.put("open", "public").ok()
    eventually(lambda: gateway.metric("kslate_expired_records_total", **{"class": "archived"}) == 1)
    assert gateway.metric("kslate_expired_records_total", **{"class": "deleted"}) >= 1

    for record in (deleted, refused):
        record.get("/history").refused("NOT_FOUND")
        record.archive().refused("NOT_FOUND")
    archived.get().refused("NOT_FOUND")
    assert sorted(column(archived.archive().ok()["rows"], "value")) == ["public", "withheld"]
    for_guest = archived.by("guest").archive()
    assert list(for_guest.ok()["snapshot"]["fields"]) == ["open"]
    assert "withheld" not in for_guest.text
    assert pick(gateway.client().get("/v1/verify").ok(), "ok", "chains") == (True, 1)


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
    sleep_past(expiry(record))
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
