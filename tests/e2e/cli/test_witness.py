"""`kslate witness` follows a gateway, and fails on history that it has seen and the gateway has lost."""

import json
import subprocess

import pytest
from harness import KSLATE, TIMEOUT, column, environment, eventually, failure, output
from heads_support import SigningFolder, Snapshot, add_rows, head_of, size_of
from postgres_server import free_port


class Witness:
    def __init__(self, gateway, keys, folder):
        self.gateway = gateway
        self.folder = folder
        self.log = folder.with_suffix(".log")
        self.arguments = ["witness", folder, "--public-key", keys.public]
        self.process = None

    def look(self, *flags):
        return self.gateway.client().cli(*self.arguments, "--once", *flags)

    def start(self, *flags):
        command = [KSLATE, *self.arguments, "--interval", "20ms", *flags]
        with self.log.open("w") as log:
            settings = environment(self.gateway.client().settings)
            self.process = subprocess.Popen(command, env=settings, stdout=log, stderr=log)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def await_line(self, text):
        eventually(lambda: text in self.log.read_text() or self.process.poll() is not None)
        assert text in self.log.read_text()

    def head(self, name):
        return (self.folder / f"{name}.head").read_text()

    def sizes(self):
        entries = map(json.loads, (self.folder / "heads.jsonl").read_text().splitlines())
        return list(map(size_of, column(entries, "head")))


@pytest.fixture
def keys(tmp_path):
    return SigningFolder(tmp_path / "signing")


@pytest.fixture
def gateway(serve, keys):
    """A gateway of this test's own, which signs its heads, keeps its port and has three rows."""
    own = serve("--signing-key", keys.private, port=free_port())
    add_rows(own, 3)
    return own


@pytest.fixture
def witness(gateway, keys, tmp_path, cleanup):
    own = Witness(gateway, keys, tmp_path / "witness")
    cleanup.callback(own.kill)
    return own


@pytest.fixture
def snapshot(gateway, witness, tmp_path):
    """The store at three rows. The witness has seen those, and then two more."""
    output(witness.look())
    gateway.stop()
    taken = Snapshot(gateway.store, tmp_path / "snapshot")
    add_rows(gateway.start(), 2, value="witnessed")
    output(witness.look())
    return taken


def test_it_follows_a_gateway_through_an_outage_and_keeps_each_new_head(gateway, witness):
    witness.start()
    witness.await_line("ok: 3 rows, signed by kslate+")
    assert "another witness" in failure(witness.look())
    gateway.stop()
    witness.await_line("no head")
    add_rows(gateway.start(), 2)
    witness.await_line("ok: 5 rows")
    witness.await_line("answers again")
    witness.process.terminate()
    assert witness.process.wait(TIMEOUT) == 0
    assert witness.log.read_text().count("no head") == 1
    assert (witness.sizes(), witness.head("latest")) == ([3, 5], head_of(gateway))
    output(gateway.client().cli("verify", "--since", witness.folder / "latest.head"))


def test_one_look_fails_if_the_gateway_is_away(gateway, witness):
    gateway.stop()
    assert gateway.url in failure(witness.look())


def test_it_keeps_no_head_that_another_key_has_signed(gateway, tmp_path):
    witness = Witness(gateway, SigningFolder(tmp_path / "other"), tmp_path / "witness")
    assert "another key" in failure(witness.look())
    assert not (witness.folder / "latest.head").exists()


@pytest.mark.both_stores
def test_it_exits_on_a_rollback_and_then_on_a_fork_and_keeps_both_heads(gateway, snapshot, witness):
    witnessed = head_of(gateway)
    witness.start()
    witness.await_line("ok: 5 rows")
    gateway.stop()
    snapshot.put_back()
    gateway.start()
    assert witness.process.wait(TIMEOUT) == 1
    assert "rolled back" in witness.log.read_text()
    assert (witness.head("latest"), witness.head("conflict")) == (witnessed, head_of(gateway))
    assert "rolled back" in failure(witness.look("--accept-restore"))

    add_rows(gateway, 4, value="rewritten")
    assert "forked" in failure(witness.look("--accept-restore"))
    assert (witness.head("latest"), witness.head("conflict")) == (witnessed, head_of(gateway))
    assert witness.sizes() == [3, 5]


def test_it_goes_on_after_a_restore_only_if_told_to_and_only_after_that_one(gateway, snapshot, witness):
    def restore():
        gateway.stop()
        snapshot.restore()
        gateway.start()

    restore()
    refusal = failure(witness.look())
    assert "from a backup of 3 rows" in refusal
    assert "--accept-restore" in refusal
    witness.start("--accept-restore")
    witness.await_line("from a backup of 3 rows")
    add_rows(gateway, 1)
    witness.await_line("ok: 4 rows")
    restore()
    assert witness.process.wait(TIMEOUT) == 1
    assert witness.sizes() == [3, 5, 3, 4]


def test_a_restore_does_not_excuse_a_rewrite_of_what_the_backup_held(gateway, snapshot, witness):
    add_rows(gateway, 2, value="lost in the restore")
    output(witness.look())
    gateway.stop()
    snapshot.put_back()
    add_rows(gateway.start(), 2, value="rewritten")
    gateway.stop()
    output(gateway.client().cli("restore", "--store", gateway.store))
    gateway.start()
    assert "not those that were witnessed" in failure(witness.look("--accept-restore"))


def test_a_torn_line_costs_no_later_head(gateway, witness):
    output(witness.look())
    with (witness.folder / "heads.jsonl").open("a") as heads:
        heads.write('{"at":"x","he')
    add_rows(gateway, 1)
    output(witness.look())
    last = (witness.folder / "heads.jsonl").read_text().splitlines()[-1]
    assert json.loads(last)["head"] == head_of(gateway)


def test_it_goes_on_from_its_kept_heads_if_the_latest_file_is_lost(gateway, witness, snapshot):
    (witness.folder / "latest.head").unlink()
    gateway.stop()
    snapshot.put_back()
    gateway.start()
    assert "rolled back" in failure(witness.look())
