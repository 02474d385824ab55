"""Go's sumdb/tlog and sumdb/note judge our heads and proofs, through the program in tests/independent_tree."""

import json
import subprocess
from base64 import b64decode, b64encode
from dataclasses import dataclass

import pytest
from harness import ROOT, TIMEOUT, Gateway, column, failure, kslate, output, shared_gateway
from heads_support import SigningFolder, add_rows, head_of, saved, size_of

pytestmark = [pytest.mark.both_stores, pytest.mark.xdist_group("independent_tree")]

# A tile has 256 rows.
SIZES = [1, 2, 3, 7, 255, 256, 257, 511, 512, 513, 768, 1024, 1030]
BUILD_TIMEOUT = 300


@dataclass
class History:
    gateway: Gateway
    keys: SigningFolder
    # By size.
    heads: dict
    # The answers to GET /v1/head?since=N, by N and then the store's size.
    extensions: dict
    # In the feed's order.
    rows: list

    def proof(self, index, *flags):
        row = self.rows[index]
        return output(self.gateway.client().cli("prove", row["record"], row["seq"], *flags))


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    path = tmp_path_factory.mktemp("go") / "independent_tree"
    command = [ROOT / "scripts/go.sh", "build", "-o", path, "./tests/independent_tree"]
    output(subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=BUILD_TIMEOUT))
    return path


@pytest.fixture
def go(go_program, tmp_path):
    """Runs a command of the Go program on a file of keys, and on files with these texts."""

    def run(command, keys, *texts):
        files = [saved(tmp_path / f"argument-{number}", text) for number, text in enumerate(texts)]
        arguments = [go_program, command, keys, *files]
        return subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=TIMEOUT)

    return run


@pytest.fixture(scope="module")
def history(tmp_path_factory, empty_store):
    """Grows a store through SIZES. Its tiles are saved once, so later answers rest on saved and unsaved ones."""
    keys = SigningFolder(tmp_path_factory.mktemp("keys") / "signing")
    with shared_gateway(tmp_path_factory, empty_store, flags=["--no-worker", "--signing-key", keys.private]) as gateway:
        lead, heads, extensions = gateway.client(), {}, {}
        for number, (before, size) in enumerate(zip([0, *SIZES], SIZES, strict=False)):
            add_rows(gateway, size - before, f"jobs/job-{number % 3}", value=f"<étape {number}>")
            if size == 513:
                gateway.stop()
                output(kslate("worker", "--once", "--store", gateway.store))
                assert gateway.sql("SELECT count(*) FROM tiles") == [(2,)]
                gateway.start()
            heads[size] = head_of(gateway)
            extensions |= {(earlier, size): lead.get("/v1/head", since=earlier).text for earlier in heads}
        with lead.records("jobs").watch(cursor="start") as feed:
            rows = feed.take(SIZES[-1])
        yield History(gateway, keys, heads, extensions, rows)


def flipped(base64):
    """The same bytes, but for one bit of the last."""
    content = b64decode(base64)
    return b64encode(content[:-1] + bytes([content[-1] ^ 1])).decode()


def doctored_paths(path):
    changed = [[*path[:place], flipped(step), *path[place + 1 :]] for place, step in enumerate(path)]
    return [*changed, path[1:], path[:-1], [*path, path[0]], path[::-1]]


def test_each_head_is_that_of_the_feeds_digests(history, go):
    digests = column(history.rows, "digest")
    for size, head in history.heads.items():
        assert size_of(head) == size
        output(go("head", history.keys.public, head, "\n".join(digests[:size])))
    digests[255], digests[256] = digests[256], digests[255]
    assert "the digests give" in failure(go("head", history.keys.public, head, "\n".join(digests)))


def test_proofs_are_accepted(history, go):
    for index in (0, 255, 256, 511, 512, 1023, 1024, 1029):
        output(go("proof", history.keys.public, history.proof(index)))


def test_proofs_for_earlier_heads_are_accepted(history, go):
    for size, head in history.heads.items():
        for index in {0, size // 2, size - 1}:
            row = history.rows[index]
            proof = history.gateway.client().record(row["record"]).get("/proof", seq=row["seq"], size=size).ok()
            assert proof["index"] == index
            output(go("proof", history.keys.public, json.dumps(proof | {"head": head}, ensure_ascii=False)))


def test_each_head_extends_each_earlier_one(history, go):
    for (earlier, _), answer in history.extensions.items():
        output(go("extends", history.keys.public, history.heads[earlier], answer))


def test_doctored_proofs_are_rejected(history, go):
    proof = json.loads(history.proof(256))

    def check(**changes):
        return go("proof", history.keys.public, json.dumps(proof | changes, ensure_ascii=False))

    output(check())
    changes = [{"path": path} for path in doctored_paths(proof["path"])]
    changes += [{"index": 255}, {"index": 257}, {"head": history.heads[1024]}]
    changes += [{"row": proof["row"] | {"author": "apikey:both"}}, {"row": json.loads(history.proof(257))["row"]}]
    for change in changes:
        assert "invalid transparency proof" in failure(check(**change)), change
    assert "payload" in failure(check(row=proof["row"] | {"value": "forged"}))


def test_doctored_extensions_are_rejected(history, go):
    answer = json.loads(history.extensions[257, 1030])
    for path in doctored_paths(answer["path"]):
        result = go("extends", history.keys.public, history.heads[257], json.dumps(answer | {"path": path}))
        assert "invalid transparency proof" in failure(result)
    failure(go("extends", history.keys.public, history.heads[255], json.dumps(answer)))


@pytest.mark.embedded
def test_doctored_heads_and_other_keys_are_rejected(history, go, tmp_path):
    head, digest = history.heads[1], history.rows[0]["digest"]
    origin, _, root, expiries, _, signature = head.splitlines()
    changes = [(origin, origin + "0"), ("\n1\n", "\n2\n")]
    changes += [(part, flipped(part)) for part in (root, expiries.split()[-1], signature.split()[-1])]
    for old, new in changes:
        assert "invalid signature" in failure(go("head", history.keys.public, head.replace(old, new), digest))
    assert "no verifiable signatures" in failure(go("head", SigningFolder(tmp_path / "other").public, head, digest))


@pytest.mark.embedded
def test_go_signs_with_our_private_keys_exactly_as_we_do(history, go, tmp_path):
    keys = SigningFolder(tmp_path / "signing")
    keys.rotate()
    command = ["head", "--store", history.gateway.store]
    signed = output(go("sign", keys.private, output(kslate(*command))))
    assert signed == output(kslate(*command, "--signing-key", keys.private))
