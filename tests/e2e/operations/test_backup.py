"""Runs the backup, restore and upgrade procedures of docs/reference/operations.md while gateways take writes."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import KSLATE, ROOT, TIMEOUT, blocks, column, fence, kslate, output
from postgres_server import program
from workload import await_more, load, stored_digests

PAGE = (ROOT / "docs/reference/operations.md").read_text()


def procedures(heading):
    return blocks(re.search(rf"^### {heading}\n(.*?)^##", PAGE, re.MULTILINE | re.DOTALL)[1], "sh")


def follow(commands, **variables):
    path = f"{KSLATE.parent}:{Path(program('pg_dump')).parent}:{os.defpath}"
    env = {"PATH": path, **{name: str(value) for name, value in variables.items()}}
    output(subprocess.run(["bash", "-euc", commands], env=env, capture_output=True, text=True, timeout=TIMEOUT))


@pytest.mark.both_stores
def test_a_backup_taken_under_load_is_restored(serve, set_up, new_store, tmp_path):
    embedded = set_up == "embedded"
    back_up, restore = procedures("Embedded store" if embedded else "PostgreSQL")
    first, receipts = serve(), []
    gateways = [first] if embedded else [first, serve(store=first.store)]
    variables = {"STORE": first.store, "BACKUP": tmp_path / "backup"}
    variables["NEW_STORE"] = first.store if embedded else new_store()
    job = first.client().record("jobs/job-9")
    planned = job.keyed("k").plan("a", 0).ok()
    job.by("worker/0").claim().ok()

    with load(gateways, receipts):
        before = list(receipts)
        follow(back_up, **variables)
        job.plan("made after the backup", 1).ok()
        await_more(receipts)
    for gateway in gateways:
        gateway.stop()
    follow(restore, **variables)

    restored = serve(store=variables["NEW_STORE"], policy=None)
    kept = stored_digests(restored, receipts)
    assert set(column(before, "digest")) <= kept < set(column(receipts, "digest"))
    job = job.through(restored)
    assert job.value("plan") == "a"
    assert job.keyed("k").plan("a", 0).ok() == {**planned, "replayed": True}
    job.by("worker/0").put("result", "late", based_on=[fence("work", 1)]).refused("STALE_PREMISE")
    claimed = job.by("worker/1").claim().ok()["version"]
    added = job.by("worker/1").put("result", "done", based_on=[fence("work", claimed)]).ok()

    rows = [*kept, *column(job.export(), "digest")]
    with restored.client().records("jobs").watch(cursor="start") as feed:
        fed = column(feed.take(len(rows)), "digest")
    assert sorted(fed) == sorted(rows)
    assert fed[-1] == added["digest"]


@pytest.mark.postgres
def test_while_one_gateway_restarts_the_other_refuses_nothing(serve):
    first, receipts = serve(), []
    second = serve(store=first.store)
    for serving, restarting in ((first, second), (second, first)):
        with load([serving], receipts, tolerated=()):
            restarting.restart()
            await_more(receipts)
    assert stored_digests(first, receipts) == set(column(receipts, "digest"))


def test_a_backup_is_of_the_store_that_the_environment_names(serve, tmp_path):
    gateway = serve()
    gateway.client().record("jobs/job-1").put("memo", "kept").ok()
    output(kslate("backup", tmp_path / "copy", env={"KSLATE_STORE": gateway.store}))
    assert "kept" in output(kslate("get", "jobs/job-1", "memo", "--store", tmp_path / "copy"))
