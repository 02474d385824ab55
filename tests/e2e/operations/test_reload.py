"""Changing the policy and the keys under a running gateway."""

import pytest
from harness import KEYS, Client, class_yaml, column, eventually, pick, token_of

KEPT = class_yaml("kept")
BOTH = KEPT + class_yaml("extra")


@pytest.fixture
def own(serve):
    return serve(policy=BOTH)


@pytest.mark.both_stores
@pytest.mark.parametrize("hangup", [True, False], ids=["SIGHUP", "change on disk"])
def test_a_changed_class_gets_a_new_revision(own, hangup):
    record = own.client().record("kept/1")
    record.put("text", 1).ok()
    own.reload(own.policy, class_yaml("kept", "{ text: { mode: soft }, added: { mode: soft } }"), hangup=hangup)
    record.put("added", 1).ok()
    assert column(record.export(), "class_revision") == [1, 2]


@pytest.mark.both_stores
def test_sighup_reads_again_and_an_unchanged_class_keeps_its_revision(own):
    own.reload(own.policy, BOTH)
    record = own.client().record("kept/1")
    record.put("text", 1).ok()
    assert record.history()[0]["class_revision"] == 1


def test_a_bad_policy_is_logged_and_the_last_good_one_stays(own):
    entry = own.reload(own.policy, KEPT + "  bogus: 1\n", "policy_rejected")
    assert f"{own.policy}:8: " in entry["error"]
    assert own.classes() == ["extra", "kept"]
    assert own.metric("kslate_policy_reloads_total") >= 1


@pytest.mark.pooled
@pytest.mark.both_stores
def test_the_mode_of_a_field_can_change_only_while_it_holds_no_data(own):
    record = own.client().record("kept/1")
    record.put("text", 1).ok()
    appending = "{ text: { mode: append } }"
    own.reload(own.policy, KEPT + class_yaml("extra", appending))
    own.client().record("extra/1").append("text", 1).ok()
    entry = own.reload(own.policy, class_yaml("kept", appending) + class_yaml("extra", appending), "policy_rejected")
    assert "text" in entry["error"]
    assert record.put("text", 2).ok()["version"] == 2


@pytest.mark.pooled
@pytest.mark.both_stores
def test_a_removed_class_is_a_tombstone_until_it_returns(own):
    record = own.client().record("extra/1")
    record.put("text", "kept").ok()
    own.reload(own.policy, KEPT)
    own.restart()
    assert own.classes() == ["kept"]
    assert record.value("text") == "kept"
    record.by("stranger").get().refused("SCOPE_DENIED")
    record.put("text", "lost").refused("CLASS_GONE")
    own.client().record("extra/2").put("text", 1).refused("CLASS_GONE")
    row = record.history()[0]
    assert (row["outcome"], "value" in row) == ("CLASS_GONE", False)

    own.reload(own.policy, BOTH)
    assert pick(record.put("text", "back").ok(), "version", "seq") == (2, 3)


@pytest.mark.both_stores
def test_classes_live_in_the_store(own):
    own.policy = None
    own.restart()
    assert own.classes() == ["extra", "kept"]


@pytest.mark.both_stores
def test_a_class_from_another_policy_is_not_retired(own, serve):
    own.stop()
    assert serve(store=own.store, policy=class_yaml("third")).classes() == ["extra", "kept", "third"]


def test_a_replaced_key_stops_working(own):
    own.keys.write_text(KEYS.replace(token_of("lead"), "rotated"))
    eventually(lambda: Client(own, "rotated").get("/v1/whoami").outcome == "OK")
    own.client().get("/v1/whoami").refused("UNAUTHENTICATED")


def test_bad_keys_are_logged_and_the_last_good_ones_stay(own):
    own.reload(own.keys, "keys: [{ name: lead }]", "keys_rejected")
    assert own.client().get("/v1/whoami").ok()["identity"] == "apikey:lead"


@pytest.mark.both_stores
def test_dropping_a_field_does_not_make_a_narrow_reader_a_reader_of_everything(serve):
    roles = """{ lead: { identities: [apikey:lead], read: ["*"], write: ["*"] },
                 guest: { identities: [apikey:guest], read: [open] } }"""
    own = serve(policy=class_yaml("kept", "{ open: { mode: soft }, secret: {} }", roles=roles))
    record = own.client().record("kept/1")
    record.put("open", 1).ok()
    record.put("secret", "hidden", expected_version=9).refused("STALE")
    record.checkpoint({"note": "hidden"}).ok()
    own.reload(own.policy, class_yaml("kept", "{ open: { mode: soft } }", roles=roles))
    own.restart()
    assert column(record.by("guest").history(), "field") == ["open"]
    record.by("guest").get("/export").refused("SCOPE_DENIED")
    assert len(record.export()) == 3
