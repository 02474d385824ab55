"""The client commands' arguments, answers and exit status."""

import json
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from harness import column, failure, fence, kslate, on, output, pick, token_of


def answer(record, command, *arguments, **options):
    return json.loads(output(record.client.cli(command, record.name, *arguments, "--json", **options)))


def test_classes_prints_a_name_a_line(gateway):
    assert output(gateway.client().cli("classes")) == "jobs\nnotes\n"


def test_the_server_flag_goes_before_or_after_the_command(gateway):
    key = {"KSLATE_APIKEY": token_of("guest")}
    assert output(kslate("--server", gateway.url, "classes", env=key)) == "jobs\n"
    assert output(kslate("classes", "--server", gateway.url + "/", env=key)) == "jobs\n"


def test_flags_become_body_members(job):
    flags = ["--expected-version", 0, "--evidence", "why", "--invocation", '{"model":"m"}']
    receipt = answer(job, "put", "plan", "go", *flags, "--based-on", "x@0", "--based-on", "y@0")
    assert pick(job.history()[0], "digest", "value", "evidence", "invocation", "based_on") == (
        receipt["digest"],
        "go",
        "why",
        {"model": "m"},
        [on("x", 0), on("y", 0)],
    )
    assert failure(job.client.cli("put", job.name, "memo", 1, "--epoch", "another")).startswith("STALE: ")


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ("answer", "1.10", "1.10"),
        ("count", "42", 42),
        ("count", "-7", -7),
        ("config", '{"replicas": 2}', {"replicas": 2}),
        ("memo", "[1, true]", [1, True]),
        ("memo", "plain words", "plain words"),
        ("memo", "18446744073709551615", 2**64 - 1),
    ],
)
def test_a_value_is_read_by_its_fields_type(job, field, text, value):
    answer(job, "put", field, text)
    assert job.value(field) == value


@pytest.mark.parametrize("text", ["18446744073709551617", '{"a":1,"a":2}'])
def test_json_that_cannot_be_kept_exactly_is_not_taken_for_text(job, text):
    assert failure(job.client.cli("put", job.name, "memo", text)).startswith("MALFORMED: ")


def test_a_value_comes_from_standard_input_or_a_file(job, tmp_path):
    path = tmp_path / "value.json"
    path.write_text('{"from": "file"}\n')
    answer(job, "append", "steps", "-", stdin="two\nlines")
    answer(job, "append", "steps", "--file", path)
    assert column(job.field("steps").ok()["entries"], "value") == ["two\nlines", {"from": "file"}]
    assert "absent" in failure(job.client.cli("append", job.name, "steps", "--file", tmp_path / "absent"))


def test_get(job):
    job.plan("grow the volume", 0).ok()
    assert answer(job, "get") == job.get().ok()
    assert answer(job, "get", "plan") == job.field("plan").ok()
    for field in ([], ["plan"]):
        assert "grow the volume" in output(job.client.cli("get", job.name, *field))


def test_an_id_is_encoded_for_the_caller(gateway):
    output(gateway.client().cli("put", "notes/a b?é#%", "text", 1))
    assert gateway.client().record("notes/a%20b%3F%C3%A9%23%25").value("text") == 1


def test_claim_renew_fence_and_release(job):
    worker = job.by("worker/0")
    answer(worker, "claim", "work", "--lease-seconds", 60, "--instance", "a", "--expected-version", 0)
    answer(worker, "claim", "work", "--renew", "--instance", "a")
    assert answer(worker, "put", "result", 1, "--fence", "work@1")["based_on"] == [fence("work", 1)]
    assert failure(job.by("worker/1").client.cli("claim", job.name, "work")).startswith("HELD: ")
    answer(worker, "release", "work", "--instance", "a")
    assert column(job.export(), "op") == ["claim", "renew", "put", "claim", "release"]


def test_checkpoint_and_resume(job, tmp_path):
    both = job.by("both")
    job.put("memo", "news").ok()
    path = tmp_path / "checkpoint.json"
    path.write_text('{"goal": "finish"}')
    answer(both, "checkpoint", path, "--role", "worker", "--record-version", 0)
    resumed = answer(both, "resume", "--role", "worker")
    assert (resumed["document"], list(resumed["changed_fields"])) == ({"goal": "finish"}, ["memo"])
    assert "finish" in output(both.client.cli("resume", job.name, "--role", "worker"))


def test_scope_and_idempotency_key(job):
    job.plan("a", 0).ok()
    answer(job, "get", "plan", "--scope", "turn")
    write = ("append", "steps", 1, "--scope", "turn", "--idempotency-key", "k")
    assert answer(job, *write)["based_on"] == [on("plan", 1, inferred=True)]
    assert answer(job, *write)["replayed"]


@pytest.mark.both_stores
def test_an_export_verifies_as_a_file(job, tmp_path):
    job.put("memo", [2**64 - 1, 0.1, "\0\u2028"]).ok()
    job.checkpoint({"goal": 1}).ok()
    job.checkpoint({"goal": 2}).ok()
    path = tmp_path / "export.jsonl"
    path.write_text(output(job.client.cli("export", job.name)), encoding="utf-8")
    assert [json.loads(line) for line in path.read_bytes().splitlines()] == job.export()
    assert job.verify().ok()["head"] in output(kslate("verify", "--file", path))


def test_a_refusal_exits_with_1(job):
    job.plan("a", 0).ok()
    stale = ("put", job.name, "plan", "b", "--expected-version", 0, "--evidence", "e")
    plain, as_json = job.client.cli(*stale), job.client.cli(*stale, "--json")
    assert failure(plain).startswith("STALE: ")
    assert plain.stdout == ""
    assert (as_json.returncode, *pick(json.loads(as_json.stdout), "error", "current_version")) == (1, "STALE", 1)


def test_a_missing_key_is_explained(gateway):
    assert "KSLATE_APIKEY" in failure(kslate("classes", "--server", gateway.url))


def test_an_unreachable_gateway_is_named(gateway):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*reserved.getsockname())
        assert address in failure(gateway.client().cli("classes", "--server", f"http://{address}"))


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "get",
        "get no-slash",
        "get jobs/job-0 --bogus",
        "put jobs/job-0 memo",
        "put jobs/job-0 memo 1 --based-on plan",
        "put jobs/job-0 x 1 --expected-version soon",
    ],
)
def test_wrong_usage_exits_with_2(gateway, arguments):
    assert failure(gateway.client().cli(*arguments.split()), status=2)


def test_a_write_whose_answer_is_lost_is_sent_once_and_reported_as_unknown():
    writes = []

    class Forgetful(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n{"fields":{}}')

        def do_POST(self):
            writes.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.close_connection = True

    with ThreadingHTTPServer(("127.0.0.1", 0), Forgetful) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        result = kslate("append", "jobs/job-1", "steps", "once", "--server", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    assert "OUTCOME_UNKNOWN" in failure(result)
    assert len(writes) == 1
