"""Grants, spends, requests and citations outlast a crash and a move between stores."""

import pytest
from harness import OWNERS, cite, column, kslate, output

pytestmark = pytest.mark.both_stores

ACTION = {"merge": "abc123", "into": ["main", 1]}


def fill(changes):
    """Leaves some of everything that has an owner's rules on it."""
    spent, granted, asked = changes["spent"], changes["granted"], changes["asked"]
    spent.grant(ACTION).ok()
    spend = spent.by("worker/0").keyed("k").spend(ACTION).ok()
    granted.grant(ACTION, based_on=[spent.at("permit", 2)], cites=[cite(spend)]).ok()
    for value in range(3):
        asked.by("worker/0").ask("note", value).ok()
    asked.decline(1).ok()
    asked.put("note", 1, answers=3).ok()
    changes["unwritten"].by("worker/0").ask("note", 1).ok()
    return picture(changes)


def picture(changes):
    views = [changes[name].view().ok() for name in ("spent", "granted", "asked")]
    return views, changes.requests(), [changes["asked"].answer(seq).ok() for seq in (1, 2, 3)]


def assert_carries_on(changes, before):
    assert picture(changes) == before
    spent = changes["spent"].by("worker/0")
    spent.spend(ACTION).refused("ALREADY_SPENT")
    assert spent.keyed("k").spend(ACTION).ok()["replayed"]
    changes["granted"].by("worker/0").spend(ACTION).ok()
    assert [changes["asked"].decline(seq).outcome for seq in (1, 2, 3)] == [
        "ALREADY_ANSWERED",
        "OK",
        "ALREADY_ANSWERED",
    ]
    assert column(changes.requests(), "record") == ["changes/unwritten"]
    assert "4 chains" in output(changes.client.cli("verify"))


def test_everything_survives_kill_9(serve):
    gateway = serve(policy=OWNERS)
    changes = gateway.client().records("changes")
    before = fill(changes)
    gateway.kill()
    gateway.start()
    assert_carries_on(changes, before)


@pytest.mark.postgres
def test_everything_survives_a_move_to_the_other_store_and_back(serve, new_store, tmp_path):
    source = serve(policy=OWNERS)
    before = fill(source.client().records("changes"))
    source.stop()
    folder, database = str(tmp_path / "data"), new_store()
    output(kslate("migrate", "--from", source.store, "--to", folder))
    output(kslate("migrate", "--from", folder, "--to", database))
    for store in (folder, database):
        assert_carries_on(serve(store=store, policy=OWNERS).client().records("changes"), before)
