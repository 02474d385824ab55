"""The commands for requests, authority, views and citations between stores."""

import hashlib
import json
from functools import partial

import pytest
from harness import OWNERS, cite, class_yaml, column, eventually, failure, kslate, output, pick, while_waiting


def run(record, command, *arguments, **options):
    return record.client.cli(command, record.name, *arguments, **options)


def as_json(result):
    return json.loads(output(result))


def spelled(citation):
    return f"{citation['record']}@{citation['digest']}"


def test_a_request_is_made_listed_and_answered(change):
    worker = change.by("worker/0")
    assert "request 1" in output(run(worker, "request", "plan", "42", "--evidence", "a hunch"))
    assert as_json(run(worker, "request", "note", '{"a": 1}', "--json"))["request"] == 2
    listed = output(change.client.cli("requests", "changes"))
    assert f'{change.name} #1  plan = "42"' in listed and "a hunch" in listed
    assert f'{change.name} #2  note = {{"a":1}}' in listed
    assert "open" in output(run(worker, "requests", 1))

    output(run(change, "put", "plan", "43", "--expected-version", 0, "--answers", 1))
    assert as_json(run(worker, "requests", 1, "--json")) == worker.answer(1).ok()
    waited = while_waiting(
        lambda: run(worker, "requests", 2, "--wait-seconds", 60),
        lambda: output(run(change, "decline", 2, "--evidence", "not now")),
    )
    assert "declined by apikey:lead" in output(waited) and "not now" in waited.stdout
    assert "ALREADY_ANSWERED" in failure(run(change, "decline", 1))
    assert "answers: request 1" in output(run(change, "history"))


def test_the_list_of_requests_follows_its_pages(serve):
    changes = serve(policy=OWNERS).client("both").records("changes")
    for number in range(12):
        changes[number].ask("note", "x" * 900_000).ok()
    assert "next" in changes.client.get("/v1/requests/changes").ok()
    for flags, count in [((), 12), (("--limit", 2), 2)]:
        listed = as_json(changes.client.cli("requests", "changes", "--json", *flags))["requests"]
        assert column(listed, "record") == [f"changes/{number}" for number in range(count)]


def test_authority_is_granted_spent_and_revoked(change):
    def grant(version):
        terms = ["--to", "apikey:guest", "--expires-seconds", 60, "--expected-version", version]
        return run(change, "grant", "permit", '{"merge": "abc"}', *terms)

    def spend(value='{"merge":"abc"}'):
        return run(change.by("guest"), "spend", "permit", "-", stdin=value)

    assert "granted to apikey:guest until" in output(grant(0))
    assert "granted to apikey:guest until" in output(run(change, "get"))
    assert "AUTHORITY_INVALID" in failure(spend("{}"))
    assert "spent" in output(spend())
    assert "ALREADY_SPENT" in failure(spend())
    output(grant(2))
    assert "revoked" in output(run(change, "revoke", "permit", "--expected-version", 3))
    assert "STALE" in failure(grant(3))
    for command in [("get",), ("get", "permit"), ("status",)]:
        shown = output(run(change, *command))
        assert "revoked" in shown and "redacted" not in shown
    for command in [("history",), ("blame", "permit")]:
        shown = output(run(change, *command))
        assert "revoke" in shown and "redacted" not in shown
    assert "ok:" in output(run(change, "verify"))


def test_status_shows_the_sources_and_a_basis_that_a_write_takes(change, new_paper):
    fresh, replaced = new_paper(), new_paper()
    cites = [spelled(cite(paper.put("note", 1).ok())) for paper in (fresh, replaced)]
    output(run(change, "put", "note", 1, *(f"--cites={cited}" for cited in [*cites, f"far:{cites[0]}"])))
    replaced.put("note", 2).ok()
    assert as_json(run(change, "status", "--json")) == change.view().ok()
    shown, _, basis = output(run(change, "status")).partition("--basis:\n")
    lines = [line.split() for line in shown.splitlines()]
    assert lines[-3:-1] == [["stale", replaced.name], ["unchecked", f"far:{fresh.name}"]]
    assert ["current", fresh.name] in lines

    approve = ["put", "verdict", "true", *(f"--basis={item}" for item in basis.split())]
    output(run(change, *approve))
    refusal = failure(run(change, *approve))
    assert "STALE_BASIS" in refusal and change.get().ok()["digest"] in refusal
    assert f"cites: far:{cites[0]}" in output(run(change, "history"))
    assert "NOT_FOUND" in failure(run(new_paper(), "status"))


def test_an_id_may_hold_the_marks_of_a_citation(change):
    cited = cite(change.client.record("papers/a:b@sha256:c").put("note", 1).ok())
    output(run(change, "put", "note", 1, "--cites", spelled(cited), "--cites", f"far:{spelled(cited)}"))
    assert change.field("note").ok()["cites"] == [cited, cited | {"store": "far"}]


def test_an_illegal_move_names_the_legal_ones(change):
    refusal = failure(run(change, "put", "status", "merged", "--expected-version", 0))
    assert "ILLEGAL_TRANSITION" in refusal and "draft" in refusal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("put changes/1 note 1 --cites papers/1", "sha256"),
        ("put changes/1 note 1 --basis papers/1", "sha256"),
        ("grant changes/1 permit 1 --expires-seconds 1", "--to"),
        ("grant changes/1 permit 1 --to apikey:a", "--expires-seconds"),
        ("decline changes/1", "SEQ"),
        ("requests changes --wait-seconds 1", "SEQ"),
        ("verify --with far", "NAME=DIR_OR_URL"),
        ("verify --with far=", "NAME=DIR_OR_URL"),
    ],
)
def test_wrong_usage_is_named(owners, arguments, cause):
    assert cause in failure(owners.client().cli(*arguments.split()), 2)


def test_digest_is_that_of_the_canonical_form(tmp_path):
    expected = "sha256:" + hashlib.sha256('{"a":[1,100,"é"],"b":null}'.encode()).hexdigest()
    (path := tmp_path / "document.json").write_text('{ "b": null,\n "a": [1.0, 1e2, "\\u00e9"] }\n')
    assert output(kslate("digest", path)) == output(kslate("digest", stdin=path.read_text())) == expected + "\n"
    assert as_json(kslate("digest", "-", "--json", stdin=path.read_text())) == {"digest": expected}
    for text in ["", "plain text", '{"a": 1, "a": 2}', "1 2"]:
        result = kslate("digest", stdin=text)
        assert (result.returncode != 0, result.stdout) == (True, "")
    assert "absent.json" in kslate("digest", tmp_path / "absent.json").stderr


@pytest.fixture
def stores(serve):
    """A record in each of two stores."""
    return [serve(policy=OWNERS).client().record(name) for name in ("changes/1", "papers/1")]


def test_verify_checks_citations_into_the_stores_that_it_is_given(stores, tmp_path):
    near, far = stores
    cited = cite(far.put("note", 1).ok())
    far.put("note", "moved on").ok()
    near.put("note", 1, cites=[cited | {"store": "far"}, cited | {"store": "third"}]).ok()
    near.put("size", "refused", cites=[cited | {"store": "far", "record": "papers/none"}]).refused("MALFORMED")
    (export := tmp_path / "export.jsonl").write_text(output(run(near, "export")))
    tokens = dict.fromkeys(["KSLATE_APIKEY_FAR", "KSLATE_APIKEY_THIRD"], far.client.token)
    verify, there = partial(near.client.cli, env=tokens), far.client.gateway

    for target in [(), (near.name,), ("--file", export), ("--store", near.client.gateway.store)]:
        assert "could not check 2 citations" in output(verify("verify", *target))
        for place in (there.url, there.store):
            result = as_json(verify("verify", *target, "--with", f"far={place}", "--json"))
            assert pick(result, "ok", "citations_checked", "citations_unchecked") == (True, 1, 1)
    report = output(verify("verify", "--with", f"far={there.store}", "--with", f"third={there.url}"))
    assert "checked 2 citations" in report and "could not" not in report


@pytest.mark.parametrize("fault", ["no such row", "a refused row", "no such record", "no such class"])
def test_verify_fails_on_a_citation_that_the_other_store_does_not_bear_out(stores, fault):
    near, far = stores
    good = cite(far.put("note", 1).ok(), store="far")
    far.put("stage", 9, expected_version=0).refused("MALFORMED")
    wrong = {
        "no such row": {"digest": "sha256:" + "0" * 64},
        "a refused row": cite(far.history()[0]),
        "no such record": {"record": "papers/none"},
        "no such class": {"record": "nothing/1"},
    }[fault]
    near.put("note", 1, cites=[good, good | wrong]).ok()
    near.put("note", "the citing row is no longer current").ok()
    for target, place in [((), far.client.gateway.store), ((near.name,), far.client.gateway.url)]:
        result = near.client.cli(
            "verify", *target, "--with", f"far={place}", env={"KSLATE_APIKEY_FAR": far.client.token}
        )
        assert f"BAD_CITATION: row 1 of {near.name}" in failure(result)
        assert not any(line.startswith("ok") for line in result.stdout.splitlines())


def test_verify_fails_if_the_other_store_is_edited_or_missing(stores, tmp_path):
    near, far = stores
    near.put("note", 1, cites=[cite(far.put("note", "honest").ok(), store="far")]).ok()
    there = far.client.gateway
    there.stop()
    there.sql("UPDATE rows SET payload = replace(payload, 'honest', 'forged')")
    assert "CHAIN_BROKEN" in failure(near.client.cli("verify", "--with", f"far={there.store}"))
    assert "absent" in failure(near.client.cli("verify", "--with", f"far={tmp_path / 'absent'}"))
    assert not (tmp_path / "absent").exists()


def test_verify_finds_a_cited_row_in_any_archive(serve):
    policy = class_yaml("brief", ttl="{ after: 100ms, onExpire: archive }")
    near = serve(policy=OWNERS).client().record("changes/1")
    far = serve("--worker-interval", "50ms", policy=policy).client().record("brief/1")
    for life in range(2):
        receipt = far.put("text", life).ok()
        near.append("log", life, cites=[cite(receipt, store="far")]).ok()
        eventually(lambda epoch=receipt["epoch"]: far.archive(epoch=epoch).status == 200)
        assert f"checked {life + 1} citation" in output(
            run(near, "verify", "--with", f"far={far.client.gateway.store}")
        )
