"""Stores that earlier versions wrote must open, give the answers that they gave then, and take further writes."""

import json
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness import column, fence, kslate, on, output, pick, sql
from heads_support import SigningFolder, saved
from kept_stores import FIXTURES, SECRET, keystone
from postgres_server import program

pytestmark = [
    pytest.mark.both_stores,
    pytest.mark.parametrize("kept", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name),
]

# The rows of `late` were written just before the gateway was killed.
CASES = ["early", "late"]


def as_recorded(answer, recorded):
    """The answer without the members that have been added since it was recorded."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {name: as_recorded(answer[name], recorded[name]) for name in recorded if name in answer}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return list(map(as_recorded, answer, recorded))
    return answer


def assert_reads_as_recorded(gateway, recorded):
    paths = [path for path in recorded if path.startswith("/")]
    assert paths
    for path in paths:
        assert as_recorded(gateway.client().get(path).ok(), recorded[path]) == recorded[path], path


@pytest.fixture
def store(kept, set_up, new_store):
    store = new_store()
    if set_up == "embedded":
        shutil.unpack_archive(kept / "embedded.tar.xz", store)
    else:
        command = [program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-f", kept / "postgres.sql", store]
        output(subprocess.run(command, capture_output=True, text=True))
    return store


@pytest.fixture
def recorded(kept, set_up):
    return json.loads((kept / f"{set_up}.json").read_text())


@pytest.fixture
def cases(serve, store):
    return serve(store=store, policy=None).client().records("cases")


def test_it_verifies_with_no_gateway(store, recorded):
    verdict = json.loads(output(kslate("verify", "--store", store, "--json")))
    assert pick(verdict, "ok", "chains", "rows") == pick(recorded["/v1/verify"], "ok", "chains", "rows")


@pytest.mark.embedded
def test_the_embedded_store_is_as_a_crash_left_it(store):
    assert Path(store, "kslate.db-wal").stat().st_size > 0
    [(unsettled,)] = sql(store, "SELECT count(*) FROM rows WHERE position > (SELECT settled FROM progress)")
    assert unsettled > 10


def test_every_read_is_answered_as_recorded_and_again_after_upkeep(serve, store, recorded):
    gateway = serve("--no-worker", store=store, policy=None)
    assert_reads_as_recorded(gateway, recorded)
    gateway.stop()
    output(kslate("worker", "--once", "--store", store))
    assert_reads_as_recorded(gateway.start(), recorded)


def test_it_migrates(serve, store, recorded, tmp_path):
    output(kslate("migrate", "--from", store, "--to", tmp_path / "copy"))
    lead = serve(store=tmp_path / "copy", policy=None).client()
    for path in ("/v1/verify", "/v1/records/cases", "/v1/records/cases/late/history"):
        assert as_recorded(lead.get(path).ok(), recorded[path]) == recorded[path]


def test_it_gets_its_tree_and_its_old_rows_are_proven(serve, store, recorded, tmp_path):
    output(kslate("migrate", "--from", store, "--to", tmp_path / "copy"))
    keys = SigningFolder(tmp_path / "signing")
    lead = serve("--no-worker", "--signing-key", keys.private, store=store, policy=None).client()
    head = saved(tmp_path / "saved.head", output(lead.cli("head")))
    assert output(kslate("head", "--store", tmp_path / "copy", "--signing-key", keys.private)) == head.read_text()
    lead.record("cases/new").put("note", 1).ok()
    output(lead.cli("verify", "--since", head, "--public-key", keys.public))
    for name in CASES:
        row = recorded[f"/v1/records/cases/{name}/history"]["rows"][0]
        proof = output(lead.cli("prove", row["record"], row["seq"], "--head", head))
        verdict = output(kslate("verify", "--proof", "-", "--public-key", keys.public, "--json", stdin=proof))
        assert json.loads(verdict)["row"]["digest"] == row["digest"]


def test_the_feed_has_its_order_and_honours_old_cursors(cases, recorded):
    digests = [*column(recorded["feed"], "digest"), cases["new"].put("note", 1).ok()["digest"]]
    middle = len(digests) // 2
    for cursor, expected in (("start", digests), (recorded["feed"][middle]["cursor"], digests[middle + 1 :])):
        with cases.watch(cursor=cursor) as feed:
            assert column(feed.take(len(expected)), "digest") == expected


def test_idempotency_keys_are_remembered(serve, store, recorded):
    # Keys last for 24 hours, so the copy's are dated anew. This is the fixture's layout, which no version changes.
    now = datetime.now(UTC)
    for record, content in sql(store, "SELECT record, content FROM requests"):
        renewed = json.dumps(json.loads(content) | {"at": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")})
        micros = int(now.timestamp() * 1e6)
        sql(store, f"UPDATE requests SET at = {micros}, content = '{renewed}' WHERE record = '{record}'")
    cases = serve(store=store, policy=None).client().records("cases")
    for name in CASES:
        retry, receipt = cases[name].keyed("second-plan"), recorded["receipts"][name]
        assert receipt["replayed"]
        assert as_recorded(retry.plan("add a replica", 1).ok(), receipt) == receipt
        retry.plan("something else", 1).refused("KEY_REUSED")


def test_labelled_reads_stay_premises(serve, store):
    read = {"plan": {"version": 1, "at": "2026-12-01T00:00:00.000000Z"}}
    sql(store, f"INSERT INTO scoped_reads VALUES ('cases/early', 'apikey:lead', 'old', 0, '{json.dumps(read)}')")
    case = serve("--no-worker", store=store, policy=None).client().record("cases/early")
    assert column(case.scoped("old").put("note", 1).refused("STALE_PREMISE")["moved"], "field") == ["plan"]


def test_lapsed_claims_are_taken_over_and_their_fences_fail(cases):
    worker = cases.by("worker/1")
    for name in CASES:
        taken = worker.claim_next(where={"status": "open"}).ok()
        assert pick(taken, "record", "op", "took_over_from") == (f"cases/{name}", "takeover", "apikey:lead")
        assert pick(taken, "version", "attempts") == (2, 2)
        cases[name].put("note", "too late", based_on=[fence("work", 1)]).refused("STALE_PREMISE")


def test_authority_that_has_ended_stays_ended(cases):
    holder = cases.by("worker/0")
    for name in CASES:
        holder[name].spend("deploy").refused("ALREADY_SPENT")
    for reason in ("revoked", "expired"):
        assert holder[reason].spend("deploy").refused("AUTHORITY_INVALID")["reason"] == reason


def test_redacted_values_stay_erased(cases):
    for name in CASES:
        assert cases[name].field("note").ok()["redacted"]
        assert SECRET not in json.dumps(cases[name].export())


def test_writes_continue_the_chains_and_the_indexes(cases, recorded):
    lead = cases.client
    for name in CASES:
        case, before = cases[name], recorded[f"/v1/records/cases/{name}/verify"]
        receipt = case.plan("roll back", 2).ok()
        assert receipt["seq"] == before["rows"] + 1
        assert column(case.export()[-2:], "digest") == [before["head"], receipt["digest"]]
        case.append("steps", "on the old plan", based_on=[on("plan", 2)]).refused("STALE_PREMISE")
        assert "plan" in case.resume().ok()["changed_fields"]
        case.put("team", "green").ok()
    for request in cases.requests():
        lead.record(request["record"]).put("status", "closed", expected_version=1, answers=request["seq"]).ok()
    assert cases.ids({"team": "green", "status": "closed"}) == CASES
    assert cases.ids({"team": "red"}) == cases.requests() == []
    last_version = lead.record("alerts/disk").archive().ok()["snapshot"]["record_version"]
    assert pick(lead.record("alerts/disk").put("text", "third life").ok(), "seq", "version") == (1, last_version + 1)
    lead.record("memos/orphan").put("text", "refused").refused("CLASS_GONE")

    lead.gateway.kill()
    assert output(kslate("verify", "--store", lead.gateway.store)).startswith("ok: ")


def test_keystones_stores_verify_answer_as_recorded_and_take_writes(kept, tmp_path):
    output(subprocess.run(["git", "init", "--quiet", tmp_path], capture_output=True, text=True))
    shutil.unpack_archive(kept / "keystone.tar.xz", tmp_path)
    for words, answer in json.loads((kept / "keystone.json").read_text()).items():
        assert as_recorded(keystone(tmp_path, *words.split()), answer) == answer, words
    keystone(tmp_path, "goal", "create", "next", "What comes next.")
    keystone(tmp_path, "mem", "add", "later", "It cites an old row.", "--goal", "clean-urls")
    assert keystone(tmp_path, "verify")["ok"]
