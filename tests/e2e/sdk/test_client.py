"""The SDK's two clients, against a real gateway. Most tests run once with each."""

import asyncio
import json
import os
import socket
from datetime import UTC, datetime, timedelta
from itertools import islice

import kslate
import pytest
from harness import HTTP_STATUS, KEYS, OWNERS, class_yaml, column, eventually, fence, on, output, sleep_past, token_of
from heads_support import saved
from kslate._settings import is_loopback
from postgres_server import free_port
from sdk_support import REVIEWS, Awaited, http_server, proxy

ONE = "reviews/1"


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, cleanup):
    def make(*server, **options):
        if server and "token_file" not in options:
            options.setdefault("apikey", token_of("lead"))
        if request.param == "blocking":
            return cleanup.enter_context(kslate.Client(*server, **options))
        client = Awaited(kslate.AsyncClient(*server, **options), cleanup.enter_context(asyncio.Runner()))
        cleanup.callback(client.aclose)
        return client

    return make


@pytest.fixture
def server(serve):
    return serve(policy=REVIEWS, port=free_port())


@pytest.fixture
def client(connect, server):
    return connect(server.url)


def test_every_operation_and_error_has_its_name_in_the_sdk(server):
    paths = server.client().get("/v1/openapi.json").ok()["paths"]
    operations = {
        operation["operationId"]
        for path, methods in paths.items()
        for operation in methods.values()
        if path.startswith("/v1/") and "openapi" not in path and "operationId" in operation
    }
    assert "claim_next" in operations
    assert operations - set(dir(kslate.Client)) == set()
    for code in HTTP_STATUS:
        assert getattr(kslate, code.title().replace("_", "")).code == code


@pytest.mark.both_stores
def test_a_record_from_first_write_to_audit(client):
    assert client.whoami()["identity"] == "apikey:lead"
    assert client.list_classes()["classes"] == ["reviews"]
    assert client.get_class("reviews")["fields"]["review"]["mode"] == "task"
    assert client.claim_next("reviews", "review") is None

    client.put(ONE, "diff", "+a\u2028b", expected_version=0, evidence="pushed", invocation={"run": 1})
    claim = client.claim_next("reviews", "review", where={"verdict": None}, instance="i")
    with pytest.raises(kslate.Held) as held:
        client.claim(ONE, "review", instance="other")
    assert held.value.body["owner"] == "apikey:lead"
    assert client.renew(ONE, "review", instance="i")["version"] == claim["version"]
    client.checkpoint(ONE, {"read": "diff"})
    client.append(ONE, "findings", "a secret", based_on=[on("diff", 1), fence("review", claim["version"])])
    note = client.transaction([{"op": "put", "record": ONE, "field": "note", "value": 2**53 - 1}])["receipts"][0]
    assert client.release(ONE, "review", done=True, instance="i", based_on=[on("findings", 1)])["done"]
    client.put(ONE, "note", None)

    assert client.get_record(ONE, fields=["note"], at=note["record_version"])["fields"]["note"]["value"] == 2**53 - 1
    assert client.get_field(ONE, "diff")["invocation"] == {"run": 1}
    assert set(client.resume(ONE)["changed_fields"]) == {"findings", "note", "review"}
    assert column(client.list_records("reviews", task="review", state="done"), "record") == [ONE]
    assert client.impact(ONE, "diff", version=1)["dependents"][0]["field"] == "findings"
    assert client.why(ONE, "findings")["premises"][0]["evidence"] == "pushed"
    client.redact(ONE, next(client.blame(ONE, "findings"))["seq"], evidence="it leaked")
    assert next(client.entries(ONE, "findings"))["redacted"]
    rows = list(client.export(ONE))
    assert rows[0]["value"] == "+a\u2028b"
    assert rows[::-1] == list(client.history(ONE))
    assert client.verify(ONE)["rows"] == sum(column(client.verify_store(), "rows")) == len(rows)
    since = datetime.now(UTC) - timedelta(hours=1)
    assert column(client.class_history("reviews", outcome="refused", since=since), "outcome") == ["HELD"]


def test_heads_and_proofs_are_saved_for_the_cli_to_check(client, server, tmp_path):
    client.put(ONE, "note", ["żółć🐢", 1e21, 2.0])
    earlier = client.get_head()
    client.put(ONE, "note", "later")
    later = client.get_head(since=earlier["size"])
    assert (earlier["size"], later["size"], len(later["path"])) == (1, 2, 1)
    assert sum(column(client.verify_tree(), "rows")) == 2

    proofs = [(later, client.prove(ONE, 1)), (earlier, client.prove(ONE, 1, size=1) | {"head": earlier["head"]})]
    for head, proof in proofs:
        head_file = saved(tmp_path / "head", head["head"])
        output(server.client().cli("verify", "--since", head_file))
        output(server.client().cli("verify", "--proof", "-", "--head", head_file, stdin=json.dumps(proof)))
    with pytest.raises(kslate.NotFound):
        client.prove(ONE, 2, size=1)


def test_an_expired_record_is_read_from_its_archive(connect, serve):
    client = connect(serve(policy=class_yaml("brief", ttl="{ after: 1s, onExpire: archive }")).url)
    first = client.put("brief/1", "text", "first life")
    sleep_past(client.get_record("brief/1")["expires_at"])
    client.put("brief/1", "text", "second life")
    assert client.get_archive("brief/1")["fields"]["text"]["value"] == "first life"
    assert column(client.archive_history("brief/1"), "value") == ["first life"]
    assert client.prove("brief/1", 1, epoch=first["epoch"])["row"]["value"] == "first life"
    ended = {"epoch": first["epoch"]}
    assert column(client.history("brief/1", **ended), "value") == ["first life"]
    assert column(client.blame("brief/1", "text", **ended), "value") == ["first life"]
    for walk in (client.impact, client.why):
        assert walk("brief/1", "text", **ended)["version"] == 1
        with pytest.raises(kslate.NotFound, match="no archive"):
            walk("brief/1", "text", epoch="another")


def test_a_class_is_summed_up_as_a_board_its_contention_and_its_reviews(connect, serve):
    server = serve(policy=OWNERS)
    client, rival = connect(server.url), connect(server.url, apikey=token_of("both"))
    for name in ("held", "free", "next"):
        client.put(f"changes/{name}", "note", name)
    client.claim("changes/held", "work")
    with pytest.raises(kslate.Held):
        rival.claim("changes/held", "work")
    rival.request("changes/free", "note", "mine")

    board = client.get_board("changes", "work", states=["free", "done"], fields=["note"], limit=1)
    assert (board["states"], column(board["tasks"], "record")) == ({"free": 2, "held": 1}, ["changes/free"])
    [clash] = client.get_contention("changes")["clashes"]
    assert (clash["winner"], clash["loser"], clash["outcome"]) == ("apikey:lead", "apikey:both", "HELD")
    assert client.get_contention("changes", since=datetime.now(UTC) + timedelta(hours=1))["refusals"] == 0
    reviews = client.list_reviews("changes", limit=1)
    assert (reviews["requests"][0]["request"]["value"], len(reviews["results"])) == ("mine", 1)


def test_the_pages_of_contention_are_added_up(connect):
    def clash(loser, count, seq):
        return {"loser": loser, "outcome": "HELD", "count": count, "seq": seq}

    newer = {"refusals": 4, "collisions": 3, "clashes": [clash("a", 2, 9), clash("b", 1, 8)], "next": "5"}
    pages = iter([newer, {"refusals": 2, "collisions": 2, "clashes": [clash("b", 2, 4)]}])
    with http_server(lambda *_: (200, json.dumps(next(pages)).encode())) as url:
        whole = connect(url).get_contention("reviews")
    assert whole == {"refusals": 6, "collisions": 5, "clashes": [clash("b", 3, 8), clash("a", 2, 9)]}


def test_a_scoped_view_has_its_premises_inferred(client):
    scoped = client.scoped("conversación")
    client.put(ONE, "diff", "a", expected_version=0)
    scoped.get_record(ONE)
    client.put(ONE, "diff", "b", expected_version=1)
    with pytest.raises(kslate.StalePremise):
        scoped.append(ONE, "findings", "on a")
    assert client.append(ONE, "findings", "on nothing")["based_on"] == []


def test_any_id_reaches_its_own_record(client):
    names = [f"reviews/{name}" for name in (".", "..", "...", "%", "%2E", "%2F", "a b+c?d#e&f", "żółć🐢")]
    for name in names:
        assert client.put(name, "note", name)["record"] == name
        assert next(client.watch("reviews", id=name.partition("/")[2], cursor="start"))["value"] == name
    assert column(client.list_records("reviews"), "record") == names
    assert column(client.list_records("reviews", where={"note": names[-2]}), "record") == [names[-2]]
    for name in ("reviews/./history", "reviews//.", "reviews//.."):
        with pytest.raises(kslate.Malformed):
            client.get_record(name)
    with pytest.raises(ValueError, match="CLASS/ID"):
        client.get_record("reviews/")


def test_listings_page_by_themselves(client):
    for start in range(0, 1050, 50):
        numbers = range(start, start + 50)
        client.transaction({"op": "append", "record": ONE, "field": "findings", "value": n} for n in numbers)
        if start < 150:
            client.transaction({"op": "put", "record": f"reviews/r{n}", "field": "note", "value": n} for n in numbers)
    assert column(client.entries(ONE, "findings", after=10), "value") == list(range(10, 1050))
    assert column(client.history(ONE), "seq") == list(range(1050, 0, -1))
    assert column(client.history(ONE, from_=120), "seq") == list(range(120, 0, -1))
    assert column(client.history(ONE, field="findings", version=2), "value") == [1, 0]
    assert len(set(column(client.list_records("reviews"), "record"))) == 151


def test_the_environment_gives_the_defaults(connect, server, monkeypatch):
    monkeypatch.setenv("KSLATE_SERVER", server.url + "/")
    monkeypatch.setenv("KSLATE_APIKEY", token_of("guest"))
    assert connect().whoami()["identity"] == "apikey:guest"
    monkeypatch.delenv("KSLATE_APIKEY")
    with pytest.raises(kslate.Unauthenticated):
        connect().whoami()


@pytest.fixture
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_a_proxy_gets_the_calls_to_other_hosts_but_none_to_loopback(connect, server, no_proxies, monkeypatch, variable):
    asked = []

    def answer(_method, path, *_):
        asked.append(path)
        return 200, b'{"identity": "behind the proxy"}'

    with http_server(answer) as url:
        monkeypatch.setenv(variable, url)
        for direct in (server.url, server.url.replace("127.0.0.1", "localhost")):
            assert connect(direct).whoami()["identity"] == "apikey:lead"
        assert connect("http://gateway.invalid", retries=0).whoami()["identity"] == "behind the proxy"
    assert asked == ["http://gateway.invalid/v1/whoami"]


def test_what_counts_as_loopback():
    hosts = ["localhost", "LocalHost.:80", "127.9.8.7:1/prefix", "[::1]:8080", "[::ffff:127.0.0.1]", "a@localhost"]
    others = ["localhost.invalid", "127.0.0.1.invalid", "localhost@gateway.invalid", "192.0.2.1", "[2001:db8::1]"]
    assert [host for host in hosts + others if is_loopback(f"https://{host}")] == hosts


def test_entries_of_two_lives_are_not_joined(connect):
    page = {"record": ONE, "entries": [{"version": 1}], "truncated": True}
    epochs = iter("ab")
    with http_server(lambda *_: (200, json.dumps(page | {"epoch": next(epochs)}).encode())) as url:
        entries = connect(url).entries(ONE, "findings")
        assert next(entries) == {"version": 1}
        with pytest.raises(kslate.Stale, match="expired"):
            next(entries)


def test_a_token_file_is_read_again_as_it_rotates(connect, server, tmp_path):
    file = tmp_path / "token"
    file.write_text(token_of("lead") + "\n")
    client = connect(server.url, token_file=file)
    assert client.whoami()["identity"] == "apikey:lead"
    file.write_text("")
    assert client.whoami()["identity"] == "apikey:lead"
    file.write_text(token_of("guest"))
    assert client.whoami()["identity"] == "apikey:guest"


def test_a_token_that_rotates_under_a_call_is_replaced(connect, server, tmp_path):
    file = tmp_path / "token"
    file.write_text("withdrawn")

    def rotate(_, reply):
        file.write_text(token_of("lead"))
        return reply

    with proxy(server, rotate) as url:
        assert connect(url, token_file=file).append(ONE, "findings", "once")["version"] == 1


def test_dropped_replies_cause_no_double_append(connect, server):
    fates = iter([None, (502, b"<h1>Bad gateway</h1>")])
    with proxy(server, lambda _, reply: next(fates, reply)) as url:
        assert connect(url).append(ONE, "findings", "once")["replayed"]
    assert column(server.client().record(ONE).history(), "value") == ["once"]


@pytest.mark.parametrize("last_error", ["UNAVAILABLE", "UNAUTHENTICATED"])
def test_one_attempt_in_doubt_leaves_the_outcome_unknown(connect, client, server, last_error):
    fates = iter([None, (HTTP_STATUS[last_error], json.dumps({"error": last_error, "message": "no"}).encode())])
    with proxy(server, lambda *_: next(fates)) as url, pytest.raises(kslate.OutcomeUnknown) as unknown:
        connect(url, retries=1).append(ONE, "findings", "once")
    assert client.append(ONE, "findings", "once", idempotency_key=unknown.value.body["idempotency_key"])["replayed"]


@pytest.mark.parametrize("reply", [(404, b"no such backend"), (200, b'{"record": "revi')])
def test_an_answer_that_is_not_the_gateways_settles_no_doubt(connect, client, server, reply):
    fates = iter([None, reply])
    with proxy(server, lambda *_: next(fates)) as url, pytest.raises(kslate.OutcomeUnknown) as unknown:
        connect(url, retries=1).append(ONE, "findings", "once")
    assert client.append(ONE, "findings", "once", idempotency_key=unknown.value.body["idempotency_key"])["replayed"]


def test_a_write_that_never_left_is_not_in_doubt(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(kslate.Unavailable):
            connect(f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=1).append(ONE, "findings", "never")


def test_a_watch_resumes_after_the_last_whole_event(connect):
    streams = iter(
        [b": watching\nid: 4\n\n", b'id: 5\ndata: {"seq":1}\n\nid: 6\ndata: {"se', b'id: 6\ndata: {"seq":2}\n\n']
    )
    paths = []

    def answer(_method, path, *_):
        paths.append(path)
        return 200, next(streams)

    with http_server(answer) as url:
        assert list(islice(connect(url).watch("c"), 2)) == [{"seq": 1, "cursor": "5"}, {"seq": 2, "cursor": "6"}]
    assert paths == ["/v1/watch/c", "/v1/watch/c?cursor=4", "/v1/watch/c?cursor=5"]


def test_a_watch_starts_when_it_is_called_and_fails_when_it_is_read(client):
    client.put(ONE, "note", "before")
    rows, refused = client.watch("reviews"), client.watch("nothing")
    client.put(ONE, "note", "between")
    assert next(rows)["value"] == "between"
    with pytest.raises(kslate.NotFound):
        next(refused)


def test_a_watch_outlives_a_gateway_but_not_its_key(client, server):
    client.put(ONE, "note", "before")
    rows = client.watch("reviews", cursor="start")
    assert next(rows)["value"] == "before"
    server.kill()
    server.start()
    client.put(ONE, "note", "after")
    assert next(rows)["value"] == "after"
    server.keys.write_text(KEYS.replace(token_of("lead"), "another-token-altogether"))
    eventually(lambda: server.client().get("/v1/whoami").status == 401)
    with pytest.raises(kslate.Unauthenticated):
        next(rows)
