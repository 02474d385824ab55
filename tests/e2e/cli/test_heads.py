"""`kslate head`, `prove` and `verify --proof`, and the keys that sign heads."""

import codecs
import json
import stat
from functools import partial

import pytest
from harness import TICKETS, Gateway, eventually, failure, kslate, output, pick, race
from heads_support import SigningFolder, add_rows, head_of, problem_of, saved, signatures_of, size_of


def is_signed(gateway, public_key, tmp_path):
    head = saved(tmp_path / "checked.head", head_of(gateway))
    result = gateway.client().cli("verify", "--since", head, "--public-key", "-", "--json", stdin=public_key)
    assert result.returncode == 0 or problem_of(result) == "signature"
    return result.returncode == 0


@pytest.fixture
def keys(tmp_path):
    return SigningFolder(tmp_path / "signing")


def test_init_makes_a_private_key_outside_the_store_and_serve_finds_it(tmp_path, cleanup):
    output(kslate("init", tmp_path))
    private, public = (tmp_path / "kslate-signing" / name for name in ("private.key", "public.key"))
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    assert private.with_name(".gitignore").read_text() == "*\n"

    gateway = Gateway(tmp_path, tmp_path / "store")
    cleanup.callback(gateway.kill)
    add_rows(gateway.start(), 1)
    assert [entry["count"] for entry in gateway.events("signing_keys_loaded")] == [1]
    assert is_signed(gateway, public.read_text(), tmp_path)
    gateway.stop()
    secret = private.read_bytes().strip().split(b"+", 4)[4]
    assert [file for file in [gateway.log, *gateway.store.iterdir()] if secret in file.read_bytes()] == []


def test_init_keeps_a_key_that_is_there(tmp_path):
    keys = SigningFolder(tmp_path / "kslate-signing")
    before = keys.private.read_text()
    output(kslate("init", tmp_path))
    assert keys.private.read_text() == before


def test_with_no_key_a_head_is_unsigned_and_still_serves(serve, keys, tmp_path):
    gateway = serve()
    lead = gateway.client()
    empty = saved(tmp_path / "empty.head", output(lead.cli("head")))
    add_rows(gateway, 3)
    head = saved(tmp_path / "saved.head", output(lead.cli("head")))
    assert (size_of(empty.read_text()), size_of(head.read_text()), signatures_of(head.read_text())) == (0, 3, [])
    for earlier in (empty, head):
        assert "extends the saved head" in output(lead.cli("verify", "--since", earlier))
    assert "not signed" in failure(lead.cli("verify", "--since", head, "--public-key", keys.public))

    add_rows(gateway, 1)
    check = partial(kslate, "verify", "--proof", "-", "--head", head)
    assert "by your head" in output(check(stdin=output(lead.cli("prove", "jobs/job-1", 2, "--head", head))))
    assert "another head" in failure(check(stdin=output(lead.cli("prove", "jobs/job-1", 2))))
    assert "after that head" in failure(lead.cli("prove", "jobs/job-1", 4, "--head", head))


@pytest.mark.both_stores
def test_a_store_and_a_key_give_what_their_gateway_gives(serve, keys):
    gateway = serve("--signing-key", keys.private)
    add_rows(gateway, 3)
    commands = [["head"], ["prove", "jobs/job-1", 2]]
    served = [output(gateway.client().cli(*command)) for command in commands]
    gateway.stop()
    direct = ["--store", gateway.store, "--signing-key", keys.private]
    assert [output(kslate(*command, *direct)) for command in commands] == served
    assert output(kslate("head", "--store", gateway.store)) == served[0].partition("\n\n")[0] + "\n"


def test_a_gateway_does_not_start_without_the_key_that_it_was_given(new_gateway, keys, tmp_path):
    for file in (tmp_path / "missing.key", keys.public, saved(tmp_path / "empty.key", "")):
        assert str(file) in failure(kslate(*new_gateway("--signing-key", file).arguments))


def test_a_running_gateway_signs_with_both_keys_until_the_old_one_retires(serve, keys, tmp_path):
    gateway = serve("--signing-key", keys.private)
    add_rows(gateway, 1)
    old, first = keys.public.read_text(), saved(tmp_path / "first.head", head_of(gateway))
    new = keys.rotate()
    eventually(lambda: len(signatures_of(head_of(gateway))) == 2)
    assert [is_signed(gateway, key, tmp_path) for key in (old, new)] == [True, True]

    assert keys.rotate("--retire") == new
    gateway.reload(keys.private, keys.private.read_text(), "signing_keys_loaded")
    assert [is_signed(gateway, key, tmp_path) for key in (old, new)] == [False, True]
    output(gateway.client().cli("verify", "--since", first, "--public-key", keys.public))

    damaged = keys.private.read_text()[:-5]
    assert damaged[-20:] not in gateway.reload(keys.private, damaged, "signing_keys_rejected")["error"]
    assert is_signed(gateway, new, tmp_path)


@pytest.mark.both_stores
@pytest.mark.pooled
def test_a_head_covers_each_write_that_any_gateway_has_acknowledged(serve, set_up, tmp_path):
    first = serve()
    gateways = [first, first if set_up == "embedded" else serve(store=first.store)]

    def write_and_look(number):
        writer, reader = gateways[number % 2], gateways[1 - number % 2]
        job = writer.client().record(f"jobs/job-{number}")
        for step in range(10):
            receipt = job.append("steps", step).ok()
            head = reader.client().get("/v1/head").ok()
            proof = job.get("/proof", seq=receipt["seq"], size=head["size"]).ok()
            assert proof["row"]["digest"] == receipt["digest"]
        return head["head"], proof

    for head, proof in race([partial(write_and_look, number) for number in range(4)]):
        file = saved(tmp_path / "saved.head", head)
        output(kslate("verify", "--proof", "-", "--head", file, stdin=json.dumps(proof | {"head": head})))
    assert head_of(gateways[0]) == head_of(gateways[1])
    assert size_of(head_of(first)) == 40


def test_a_proof_is_given_only_to_who_may_read_the_whole_record(job):
    job.plan("confidential", 0).ok()
    assert "SCOPE_DENIED" in failure(job.by("guest").client.cli("prove", job.name, 1))
    assert "NOT_FOUND" in failure(job.client.cli("prove", job.name, 99))
    job.client.gateway.client(None).get("/v1/head").refused("UNAUTHENTICATED")


def test_a_redacted_row_is_proven_without_its_value_and_an_earlier_proof_still_holds(serve, keys):
    ticket = serve("--signing-key", keys.private, policy=TICKETS).client().record("tickets/a")
    ticket.put("note", "a leak").ok()
    before = output(ticket.client.cli("prove", ticket.name, 1))
    ticket.redact(1).ok()
    after = output(ticket.client.cli("prove", ticket.name, 1))
    check = partial(kslate, "verify", "--proof", "-", "--public-key", keys.public, "--json")
    assert ["a leak" in output(check(stdin=proof)) for proof in (before, after)] == [True, False]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A stopped gateway's store, with its keys, its head and the proof of one row."""
    folder = tmp_path_factory.mktemp("files")
    keys = SigningFolder(folder / "signing")
    gateway = Gateway(folder, folder / "store", ["--signing-key", keys.private])
    try:
        add_rows(gateway.start(), 3, value="another row")
        gateway.client().record("jobs/job-2").put("memo", ["żółć\u2028🐢", 2**64 - 1, 0.1]).ok()
        add_rows(gateway, 3, value="another row")
        head = saved(folder / "saved.head", output(gateway.client().cli("head")))
        proof = saved(folder / "row.proof", output(gateway.client().cli("prove", "jobs/job-2", 1)))
        gateway.stop()
    finally:
        gateway.kill()
    return {"store": gateway.store, "head": head, "proof": proof, "public": keys.public, "private": keys.private}


def check_proof(files, *flags):
    return kslate("verify", "--proof", files["proof"], "--public-key", files["public"], *flags)


def test_a_proof_shows_its_row_and_no_other_with_only_the_public_key(files):
    verdict = json.loads(output(check_proof(files, "--json")))
    assert pick(verdict, "ok", "index", "size") == (True, 3, 7)
    assert verdict["row"]["value"] == ["żółć\u2028🐢", 2**64 - 1, 0.1]
    assert files["public"].read_text().startswith(verdict["signed_by"])
    shown = output(check_proof(files))
    assert "row 4 of 7" in shown
    assert "żółć" in shown
    assert [text for text in ("job-1", "another row") if text in files["proof"].read_text()] == []


def test_a_proof_needs_the_right_public_key(files, keys):
    assert "--public-key" in failure(kslate("verify", "--proof", files["proof"]), status=2)
    assert problem_of(check_proof(files | {"public": keys.public}, "--json")) == "signature"
    refusal = failure(check_proof(files | {"public": files["private"]}))
    assert "holds a private key" in refusal
    assert files["private"].read_text().strip()[-20:] not in refusal


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        pytest.param(lambda proof: proof["row"].update(value="forged"), "content", id="value"),
        pytest.param(lambda proof: proof["row"].update(author="apikey:both"), "content", id="author"),
        pytest.param(lambda proof: proof.update(index=2), "proof", id="index"),
        pytest.param(lambda proof: proof.update(index=-1), "proof", id="negative index"),
        pytest.param(lambda proof: proof["path"].pop(), "proof", id="short path"),
        pytest.param(lambda proof: proof["path"].reverse(), "proof", id="reversed path"),
        pytest.param(lambda proof: proof.update(path=["not base64"]), "proof", id="unreadable path"),
        pytest.param(lambda proof: proof.update(head=proof["head"].replace("\n7\n", "\n8\n")), "signature", id="size"),
        pytest.param(lambda proof: proof.update(head=proof["head"].partition("\n\n")[0]), "signature", id="unsigned"),
    ],
)
def test_a_doctored_proof_fails(files, tmp_path, edit, problem):
    proof = json.loads(files["proof"].read_text())
    edit(proof)
    doctored = saved(tmp_path / "doctored.proof", json.dumps(proof))
    assert problem_of(check_proof(files | {"proof": doctored}, "--json")) == problem


def use(files, kind):
    """Runs a command that reads this kind of file."""
    if kind == "private":
        return kslate("head", "--store", files["store"], "--signing-key", files["private"])
    if kind == "head":
        return kslate("verify", "--store", files["store"], "--since", files["head"], "--public-key", files["public"])
    return check_proof(files)


@pytest.mark.parametrize("kind", ["head", "proof", "public", "private"])
def test_a_file_serves_however_it_was_saved_or_the_message_says_why_not(files, tmp_path, kind):
    text, copy = files[kind].read_text(), tmp_path / "copy"
    expected = output(use(files, kind))
    forms = [text.rstrip(), f"\n{text}\n", text.replace("\n", " \n"), "\ufeff" + text.replace("\n", "\r\n")]
    if kind in ("head", "proof"):
        document = json.loads(text) if kind == "proof" else {"head": text, "size": 7}
        forms.append("\ufeff" + json.dumps(document, indent=2, sort_keys=True).replace("\n", "\r\n"))
    for form in forms:
        copy.write_bytes(form.encode())
        assert output(use(files | {kind: copy}, kind)) == expected, form

    copy.write_bytes(codecs.BOM_UTF16_LE + text.encode("utf-16-le"))
    assert "UTF-8" in failure(use(files | {kind: copy}, kind))
    for wrong in ("", text[: len(text) // 4], files["proof" if kind == "public" else "public"].read_text()):
        assert str(copy) in failure(use(files | {kind: saved(copy, wrong)}, kind)), wrong
