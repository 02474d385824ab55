"""Reviews and watches that are slow, odd or broken, on a mock API server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from callers import DESK
from harness import Client, Reply, class_yaml, column, eventually, outcomes
from kube_mock import GONE, accepted, account_token, resource, running_mock

pytest_plugins = ["kube_fixtures"]

REVIEWS_AT_ONCE, REVIEWS_WAITING = 8, 256


@pytest.fixture
def api(tmp_path):
    with running_mock(tmp_path) as mock:
        yield mock


@pytest.fixture
def mocked(api, launch, policy_file):
    """Starts a gateway that sends its reviews to the mock."""
    flags = (
        "--policy",
        policy_file(class_yaml("notes") + DESK.replace("oidc:", "sa:")),
        "--kubeconfig",
        api.kubeconfig,
    )
    return lambda *more, identity="k8s-sa,apikey": launch(*flags, f"--identity={identity}", *more)


@pytest.fixture
def controlled(api, launch):
    """A gateway that has listed `kept` and `deleted` at version 10, and is watching."""
    api.set_list("10", "kept", "deleted")
    gateway = launch("--controller", "--kubeconfig", api.kubeconfig)
    eventually(lambda: api.watched == ["10"] and gateway.classes() == ["deleted", "kept"])
    return gateway


def test_a_verdict_is_kept_either_way(api, mocked):
    gateway = mocked("--identity-cache=1h")
    good, bad = account_token("good"), account_token("bad")
    api.verdicts[bad] = {"error": "the pod is gone"}
    for _ in range(3):
        assert gateway.whoami(good).ok()["identity"] == "sa:agents/good"
        gateway.whoami(bad).refused("UNAUTHENTICATED")
    assert api.reviewed == [good, bad]


def test_a_verdict_is_kept_no_longer_than_the_cache_allows(api, mocked):
    gateway, token = mocked("--identity-cache=0.2s"), account_token("a")
    gateway.whoami(token).ok()
    api.verdicts[token] = {"authenticated": False}
    time.sleep(0.3)
    gateway.whoami(token).refused("UNAUTHENTICATED")


def test_a_verdict_is_not_kept_past_the_tokens_expiry(mocked):
    gateway, token = mocked("--identity-cache=1h"), account_token("a", lifetime=3)
    gateway.whoami(token).ok()
    time.sleep(3)
    assert "expired" in gateway.whoami(token).refused("UNAUTHENTICATED")["message"]


@pytest.mark.parametrize(
    ("verdict", "code"), [({"authenticated": False}, "UNAUTHENTICATED"), (500, "UNAVAILABLE")], ids=["revoked", "down"]
)
def test_waits_and_watches_deliver_nothing_on_a_lapsed_verdict(api, mocked, verdict, code):
    gateway, token = mocked("--identity-cache=0.3s"), account_token("a")
    ours, theirs = gateway.client().record("desk/1"), Client(gateway, token).records("desk")
    with theirs.watch() as feed, ThreadPoolExecutor(2) as pool:
        ours.put("note", "in time").ok()
        assert column(feed.take(1), "value") == ["in time"]
        waits = [
            pool.submit(theirs["1"].get, after=1, wait_seconds=15),
            pool.submit(theirs.claim_next, where={"note": "late"}, wait_seconds=15),
        ]
        time.sleep(0.5)
        assert not any(wait.done() for wait in waits)
        api.verdicts[token] = verdict
        time.sleep(0.5)
        ours.put("note", "late").ok()
        for wait in waits:
            wait.result().refused(code)
        assert list(feed) == []
    assert column(ours.history(), "op") == ["put", "put"]


def test_a_slow_review_is_shared_and_holds_up_nobody_else(api, mocked):
    gateway = mocked()
    slow, known = account_token("slow"), account_token("known")
    gateway.whoami(known).ok()
    api.held.add(slow)
    with ThreadPoolExecutor(20) as pool:
        waiting = [pool.submit(gateway.whoami, slow) for _ in range(20)]
        eventually(lambda: slow in api.reviewed and gateway.metric("kslate_connections") > 20)
        gateway.whoami(known).ok()
        gateway.whoami(account_token("new")).ok()
        gateway.client().record("notes/1").put("text", 1).ok()
        assert not any(call.done() for call in waiting)
        api.released.set()
        assert outcomes(call.result() for call in waiting) == {"OK": 20}
    assert api.reviewed.count(slow) == 1


def test_reviews_in_progress_and_waiting_are_bounded(api, mocked, cleanup):
    gateway = mocked()
    tokens = [account_token(f"agent-{number}") for number in range(REVIEWS_AT_ONCE + REVIEWS_WAITING + 10)]
    api.held.update(tokens)
    connections = [cleanup.enter_context(gateway.connect()) for _ in tokens]
    for connection, token in zip(connections, tokens, strict=True):
        connection.sendall(f"GET /v1/whoami HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n\r\n".encode())
    eventually(lambda: gateway.metric("kslate_requests_total", outcome="OVERLOADED") >= 10)
    eventually(lambda: len(api.reviewed) >= REVIEWS_AT_ONCE)
    gateway.client().record("notes/1").put("text", 1).ok()
    assert len(api.reviewed) == REVIEWS_AT_ONCE
    api.released.set()
    seen = outcomes(map(Reply.read, connections))
    assert set(seen) == {"OK", "OVERLOADED"}
    assert seen["OK"] >= REVIEWS_WAITING


def test_a_review_that_never_ends_is_unavailable(api, mocked):
    token = account_token("a")
    api.held.add(token)
    mocked().whoami(token).refused("UNAVAILABLE")


@pytest.mark.parametrize("status", [401, 403, 429, 500])
def test_a_failed_review_is_no_pass_and_is_not_kept(api, mocked, status):
    gateway, token = mocked("--identity-cache=1h"), account_token("a")
    api.verdicts[token] = status
    gateway.whoami(token).refused("UNAVAILABLE")
    del api.verdicts[token]
    gateway.whoami(token).ok()


def test_with_the_api_server_away_only_its_tokens_are_unavailable(api, mocked):
    gateway, token = mocked(), account_token("a")
    api.shutdown()
    api.server_close()
    gateway.whoami(token).refused("UNAVAILABLE")
    gateway.whoami("unknown").refused("UNAUTHENTICATED")
    gateway.whoami(gateway.client().token).ok()
    assert gateway.ready()
    assert token not in gateway.log.read_text()


def test_only_tokens_that_the_cluster_could_have_issued_are_sent_to_it(api, mocked):
    gateway = mocked(f"--oidc-issuer=corp={api.url}/issuer", identity="k8s-sa,oidc,apikey")
    gateway.whoami(gateway.client().token).ok()
    foreign = [
        "a-mistyped-key",
        "not.a.jwt",
        account_token("a", sub="alice"),
        account_token("a", aud=["other"]),
        account_token("a", lifetime=-10),
        account_token("a", iss=f"{api.url}/issuer"),
    ]
    assert "OK" not in outcomes(map(gateway.whoami, foreign))
    assert api.reviewed == []


@pytest.mark.parametrize(
    "changes",
    [
        {"authenticated": False},
        {"audiences": []},
        {"audiences": ["other"]},
        {"user": {"username": "alice"}},
        {"user": {"username": "system:serviceaccount:agents"}},
    ],
    ids=json.dumps,
)
def test_a_review_must_name_an_account_and_the_audience(api, mocked, changes):
    token = account_token("a")
    api.verdicts[token] = accepted(token, **changes)
    mocked().whoami(token).refused("UNAUTHENTICATED")


@pytest.mark.parametrize(
    ("keys", "strength"),
    [(["pod-name", "pod-uid"], "pod-bound"), (["pod-name"], "sa-bound"), (["node-name", "node-uid"], "sa-bound")],
)
def test_the_review_and_not_the_token_says_what_is_bound(api, mocked, keys, strength):
    token = account_token("a", **{"kubernetes.io": {"pod": {"name": "claimed", "uid": "claimed"}}})
    api.verdicts[token] = accepted(token)
    api.verdicts[token]["user"]["extra"] = {f"authentication.kubernetes.io/{key}": ["x"] for key in keys}
    assert mocked().whoami(token).ok()["identity_strength"] == strength


@pytest.mark.parametrize("steps", [[GONE], [{"type": "ERROR", "object": GONE}, None]], ids=["status", "in the stream"])
def test_a_410_is_followed_by_a_new_list(api, controlled, steps):
    api.set_list("20", "kept", "new")
    api.send(*steps)
    eventually(lambda: controlled.classes() == ["kept", "new"])
    eventually(lambda: api.watched == ["10", "20"])


def test_a_watch_resumes_from_its_last_event_or_bookmark(api, controlled):
    api.send({"type": "ADDED", "object": resource("new", "11")}, None)
    eventually(lambda: api.watched == ["10", "11"])
    api.send({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "opaque"}}}, None)
    eventually(lambda: api.watched == ["10", "11", "opaque"])
    assert (controlled.classes(), len(api.listed)) == (["deleted", "kept", "new"], 1)


def test_an_event_may_come_in_pieces_and_half_of_one_counts_for_nothing(api, controlled):
    added, deleted = (
        json.dumps({"type": kind, "object": resource(name, "11")}).encode() + b"\n"
        for kind, name in [("ADDED", "new"), ("DELETED", "deleted")]
    )
    api.send(added[:50])
    time.sleep(0.1)
    api.send(added[50:] + deleted[:50])
    eventually(lambda: "new" in controlled.classes())
    api.set_list("11", "kept", "deleted", "new")
    api.send(None)
    eventually(lambda: api.watched == ["10", "11"])
    assert controlled.classes() == ["deleted", "kept", "new"]


@pytest.mark.parametrize("answer", [(500, {}), (410, GONE), (200, {})], ids=["500", "410", "no list"])
def test_a_list_that_breaks_off_removes_nothing(api, controlled, answer):
    api.set_list("20", "kept", then="a+b/c=")
    api.pages["a+b/c="] = answer
    api.send(GONE)
    eventually(lambda: api.listed.count("a+b/c=") >= 2)
    assert controlled.classes() == ["deleted", "kept"]
    api.set_list("20", "new", page="a+b/c=")
    eventually(lambda: controlled.classes() == ["kept", "new"])


def test_a_status_that_could_not_be_written_is_written_later(api, controlled):
    api.next_patch_status["new"] = 500
    api.send({"type": "ADDED", "object": resource("new", "11")})
    eventually(lambda: controlled.events("controller_failed"))
    patches = eventually(lambda: [patch for name, patch in api.patched if name == "new"][1:])
    assert patches[0]["metadata"] == {"resourceVersion": "11"}
    assert patches[0]["status"]["conditions"][0]["reason"] == "Loaded"


def test_a_status_that_cannot_be_written_holds_up_no_other(api, launch):
    api.set_list("10", "a", "b", "c")
    api.unpatchable.add("a")
    gateway = launch("--controller", "--kubeconfig", api.kubeconfig)
    eventually(lambda: {name for name, _ in api.patched} == {"a", "b", "c"})
    assert set(column(gateway.events("controller_failed"), "class")) == {"a"}


def test_a_class_that_a_stale_controller_removed_is_loaded_again(api, launch, postgres, tmp_path_factory):
    api.set_list("11", "kept", "new")
    gateway = launch("--controller", "--kubeconfig", api.kubeconfig, store=postgres.url(postgres.new_database()))
    eventually(lambda: len(api.patched) >= 2)
    with running_mock(tmp_path_factory.mktemp("stale")) as stale:
        stale.set_list("10", "kept")
        twin = launch("--controller", "--kubeconfig", stale.kubeconfig, store=gateway.store)
        eventually(lambda: column(gateway.events("class_loaded"), "class") == ["kept", "new", "new"])
        twin.stop()
    gateway.client().record("new/1").put("text", 1).ok()


def test_a_quiet_watch_does_not_hold_up_a_stop(controlled):
    controlled.stop()
    assert controlled.events("stopped")
