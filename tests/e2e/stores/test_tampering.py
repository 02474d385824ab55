"""Edits to a store or an export are found."""

import json
from hashlib import sha256

import pytest
from harness import class_yaml, column, failure, is_postgres, kslate, output, pick
from packed_text import unpacked


def write_three_plans(record):
    return [record.plan(value, version).ok() for version, value in enumerate(["one", "two", "three"])]


def replace_in(name, old, new, seq):
    return f"UPDATE rows SET {name} = replace({name}, '{old}', '{new}') WHERE seq = {seq}"


def state_table(gateway):
    return "records" if is_postgres(gateway.store) else "chains"


@pytest.fixture
def tampered(serve):
    """Runs a statement behind the gateway's back. Returns a record of three rows; a second has one."""

    def tamper(statement):
        gateway = serve()
        record = gateway.client().record("jobs/job-1")
        write_three_plans(record)
        gateway.client().record("jobs/job-2").put("memo", "intact").ok()
        gateway.stop()
        gateway.sql(statement.format(states=state_table(gateway)))
        gateway.start()
        return record

    return tamper


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("statement", "seqs", "problem"),
    [
        (replace_in("payload", "two", "2", seq=2), [2], "content"),
        (replace_in("header", "apikey:lead", "apikey:both", seq=2), [2], "content"),
        ("UPDATE rows SET header = 'not JSON' WHERE seq = 2", [2], "content"),
        ("UPDATE rows SET payload = NULL WHERE seq = 2", [2], "content"),
        ("DELETE FROM rows WHERE seq = 2", [2, 3], "link"),
        ("UPDATE {states} SET state = replace(state, 'lead', 'both') WHERE record = 'jobs/job-1'", [3], "state"),
    ],
    ids=["value", "author", "garbage", "erased payload", "missing row", "current state"],
)
def test_verify_names_the_row_and_the_problem(tampered, statement, seqs, problem):
    record = tampered(statement)
    refusal = record.verify().refused("CHAIN_BROKEN")
    assert refusal["seq"] in seqs
    assert refusal["problem"] == problem
    assert "CHAIN_BROKEN" in failure(record.client.cli("verify"))
    assert "CHAIN_BROKEN" in failure(kslate("verify", record.name, "--store", record.client.gateway.store))
    assert record.client.record("jobs/job-2").verify().ok()["ok"]


@pytest.mark.both_stores
def test_an_edited_value_is_never_served(tampered):
    record = tampered(replace_in("payload", "three", "forged", seq=3))
    for reply in (record.get(), record.field("plan"), record.get("/history"), record.blame("plan")):
        assert pick(reply.refused("CHAIN_BROKEN"), "seq", "problem") == (3, "content")
    assert "forged" not in record.plan("stale", 1).text
    exported = record.client.cli("export", record.name)
    assert (exported.returncode, "forged" in exported.stdout) == (1, False)


@pytest.mark.both_stores
def test_an_entry_forged_with_its_digest_breaks_the_link_to_the_next(serve):
    gateway = serve()
    job = gateway.client().record("jobs/job-1")
    for step in range(3):
        job.append("steps", step).ok()
    gateway.stop()
    gateway.sql(replace_in("header", "apikey:lead", "apikey:both", seq=2))
    [(header,)] = gateway.sql("SELECT header FROM rows WHERE seq = 2")
    gateway.sql(f"UPDATE rows SET digest = 'sha256:{sha256(unpacked(header).encode()).hexdigest()}' WHERE seq = 2")
    gateway.start()
    assert pick(job.get().refused("CHAIN_BROKEN"), "seq", "problem") == (3, "link")


@pytest.mark.both_stores
def test_the_current_checkpoint_cannot_pass_for_erased(serve):
    gateway = serve()
    job = gateway.client().record("jobs/job-1")
    job.put("memo", 1).ok()
    job.checkpoint({"goal": "g"}).ok()
    gateway.stop()
    gateway.sql("UPDATE rows SET payload = NULL WHERE seq = 2")
    gateway.start()
    for reply in (job.resume(), job.get("/history"), job.verify()):
        assert reply.refused("CHAIN_BROKEN")["seq"] == 2


@pytest.mark.both_stores
def test_the_worker_leaves_an_unreadable_state_as_it_found_it(serve):
    gateway = serve("--no-worker", policy=class_yaml("brief", ttl="{ after: 1ms }"))
    gateway.client().record("brief/1").put("text", 1).ok()
    gateway.stop()
    gateway.sql(f"UPDATE {state_table(gateway)} SET state = state || 'x'")
    damaged = gateway.sql(f"SELECT state FROM {state_table(gateway)}")
    output(kslate("worker", "--store", gateway.store, "--once"))
    assert gateway.sql(f"SELECT state FROM {state_table(gateway)}") == damaged


@pytest.fixture
def verify_rows(tmp_path):
    def verify(rows, *flags):
        path = tmp_path / "export.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return kslate("verify", "--file", path, *flags)

    return verify


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: rows[1].update(value="forged"),
        lambda rows: rows[1].update(author="apikey:both"),
        lambda rows: rows[1].update(approved=True),
        lambda rows: rows.pop(0),
        lambda rows: rows.pop(1),
        lambda rows: rows.reverse(),
        lambda rows: [rows[1].update(redacted=True), *map(rows[1].pop, ["salt", "value", "evidence"])],
    ],
    ids=["value", "author", "added member", "first row", "middle row", "order", "unexplained redaction"],
)
def test_an_edited_export_fails(job, verify_rows, edit):
    write_three_plans(job)
    rows = job.export()
    output(verify_rows(rows))
    edit(rows)
    assert "CHAIN_BROKEN" in failure(verify_rows(rows))


def test_a_shortened_chain_shows_against_a_receipt(job, verify_rows):
    digests = column(write_three_plans(job), "digest")
    shortened = job.export()[:2]
    output(verify_rows(shortened, "--expect", digests[0]))
    assert digests[2] in failure(verify_rows(shortened, "--expect", digests[2]))
    output(job.client.cli("verify", job.name, "--expect", digests[1]))
    failure(job.client.cli("verify", job.name, "--expect", "sha256:" + "0" * 64))


@pytest.mark.both_stores
def test_a_damaged_row_is_named_by_class_wide_reads_and_holds_up_no_other_job(tampered):
    damaged = tampered(replace_in("payload", "three", "forged", seq=3))
    jobs = damaged.client.records("jobs")
    jobs["job-2"].plan("forged", 0).ok()
    for reply in (jobs.list(), jobs.client.get("/v1/history/jobs")):
        assert pick(reply.refused("CHAIN_BROKEN"), "record", "seq") == (damaged.name, 3)
    assert jobs.by("worker/0").claim_next(where={"plan": "forged"}).ok()["record"] == "jobs/job-2"
