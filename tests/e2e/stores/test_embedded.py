"""Opening a store's folder, and reading a store with no gateway."""

from pathlib import Path

import pytest
from harness import failure, kslate, output


def test_a_second_writing_process_is_refused(serve):
    gateway = serve()
    for command in (gateway.arguments, ["worker", "--store", gateway.store, "--once"]):
        message = failure(kslate(*command))
        assert "kslate: " in message
        assert gateway.store in message
    gateway.client().record("notes/a").put("text", 1).ok()


def test_a_store_from_a_newer_version_is_refused_untouched(serve):
    gateway = serve()
    gateway.stop()
    assert gateway.sql("PRAGMA user_version") == [(2,)]
    gateway.sql("PRAGMA user_version = 99")
    database = Path(gateway.store, "kslate.db")
    before = database.read_bytes()
    for command in (gateway.arguments, ["verify", "--store", gateway.store]):
        assert "newer" in failure(kslate(*command))
    assert database.read_bytes() == before


def test_a_file_that_is_no_store_is_refused_untouched(new_gateway, tmp_path):
    database = tmp_path / "kslate.db"
    database.write_text("somebody's notes\n" * 100)
    assert str(tmp_path) in failure(kslate(*new_gateway(store=tmp_path).arguments))
    assert database.read_text() == "somebody's notes\n" * 100


def test_reading_a_missing_store_does_not_create_it(tmp_path):
    missing = tmp_path / "missing"
    assert str(missing) in failure(kslate("verify", "--store", missing))
    assert not missing.exists()


@pytest.mark.both_stores
@pytest.mark.pooled
def test_reading_commands_need_no_gateway(serve):
    gateway = serve()
    gateway.client().record("jobs/job-1").plan("a", 0).ok()
    commands = [["classes"], ["verify"], ["blame", "jobs/job-1", "plan"]]
    commands += [[name, "jobs/job-1"] for name in ("get", "history", "export", "verify")]

    def read_directly():
        return [output(kslate(*command, "--store", gateway.store)) for command in commands]

    served = [output(gateway.client().cli(*command)) for command in commands]
    assert read_directly() == served
    gateway.kill()
    assert read_directly() == served
