"""What a newcomer runs: help, init, keygen and the examples."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys

import httpx
import pytest
from harness import ROOT, TIMEOUT, Client, failure, kslate, output
from sdk_support import http_server

COMMANDS = """init serve classes get put append claim release checkpoint resume history blame export verify validate
keygen backup migrate worker version ls watch impact why redact"""


def run_example(name, folder, *arguments, **settings):
    command = [sys.executable, ROOT / "examples" / name / "run.py", *arguments]
    env = os.environ | settings
    return output(subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=TIMEOUT))


@pytest.mark.parametrize("command", COMMANDS.split())
def test_every_command_has_help(command):
    assert re.search(rf"^ +{command} +\S", output(kslate("--help")), re.MULTILINE)
    assert f"kslate {command}" in output(kslate(command, "--help"))


def test_version():
    assert re.search(r"\d+\.\d+\.\d+", output(kslate("version")))


def test_init_writes_files_that_serve(tmp_path, serve):
    assert "kslate serve" in output(kslate("init", cwd=tmp_path))
    policy, keys = tmp_path / "policy.yaml", tmp_path / "keys.yaml"
    assert keys.stat().st_mode & 0o077 == 0
    output(kslate("validate", policy, "--apikeys", keys))
    assert serve(policy=policy.read_text(), keys=keys.read_text()).client(None).get("/readyz").status == 200


@pytest.mark.parametrize("name", ["policy.yaml", "keys.yaml"])
def test_init_never_overwrites(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in failure(kslate("init", tmp_path))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_keygen_makes_a_new_working_key(serve):
    key, other = (json.loads(output(kslate("keygen", "ops/1", "--json"))) for _ in range(2))
    assert key["token"] != other["token"]
    assert key["sha256"] == hashlib.sha256(key["token"].encode()).hexdigest()
    gateway = serve(keys=json.dumps({"keys": [{"name": key["name"], "sha256": key["sha256"]}]}))
    assert Client(gateway, key["token"]).get("/v1/whoami").ok()["identity"] == "apikey:ops/1"


def test_the_incident_example(tmp_path):
    story, blame, verify, impact = run_example("incident", tmp_path).split("\n$ kslate ")
    assert re.search(r'decides to "drain the node".*STALE_PREMISE.*decides to "grow the volume"', story, re.DOTALL)
    assert re.findall(r'"(.*)" is on record', story) == ["cordon node-3", "grow the volume"]
    assert "write: actions_taken  based_on: planned_action@1  (moved to v2 at " in blame
    assert "sha256:" in verify
    assert re.findall(r"└─ (\S+ \S+)", impact) == ["incidents/inc-7 actions_taken@1", "notices/node-3 text@1"]
    assert list(tmp_path.iterdir()) == []


def test_the_demo_prints_how_to_open_studio_on_its_data(tmp_path):
    told = run_example("incident", tmp_path, "--keep", "the demo")
    command, record, token = re.search(
        r"run\n  (.+)\nand open\n  http://127\.0\.0\.1:8080/studio/#/record/(\S+)\?token=(\w+)$", told
    ).groups()
    assert (tmp_path / "the demo").stat().st_mode & 0o077 == 0
    serve = [*shlex.split(command), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as gateway:
        try:
            url = next(entry["url"] for entry in map(json.loads, gateway.stderr) if entry["event"] == "listening")
            with httpx.Client(base_url=url, trust_env=False, follow_redirects=True) as browser:
                page = browser.get("/")
                assert (page.status_code, page.url.path) == (200, "/studio/")
                shown = browser.get(f"/v1/records/{record}", headers={"Authorization": f"Bearer {token}"}).json()
            assert shown["fields"]["planned_action"]["value"] == "grow the volume"
        finally:
            gateway.terminate()


def test_the_demo_overwrites_no_folder(tmp_path):
    command = [sys.executable, ROOT / "examples/incident/run.py", "--keep", tmp_path]
    assert "exists" in failure(subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT))
    assert list(tmp_path.iterdir()) == []


def test_the_review_example(tmp_path):
    story, history, blame, verify = run_example("review", tmp_path).split("\n$ kslate ")
    assert "HELD by apikey:reviewer/a" in story
    assert re.search(r"decides approve.*STALE_PREMISE.*decides request_changes", story, re.DOTALL)
    assert "based_on: tests@2, review@1 (fence)" in history
    assert "REJECTED STALE_PREMISE" in blame
    assert "sha256:" in verify


def test_the_model_example(tmp_path):
    requests = []

    def model(method, path, headers, body):
        requests.append((method, path, headers["Authorization"], json.loads(body)["model"]))
        report = json.loads(body)["messages"][-1]["content"]
        # Its first answer is outside the field's enum, so that ticket must be taken again.
        severity = "apocalyptic" if len(requests) == 1 else "high" if "checkout" in report else "low"
        content = json.dumps({"severity": severity, "reason": f"it says: {report}"})
        return 200, json.dumps({"id": "reply-1", "choices": [{"message": {"content": content}}]}).encode()

    with http_server(model) as url:
        settings = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "sesame", "OPENAI_MODEL": "mock"}
        story, listing, impact = run_example("triage", tmp_path, **settings).split("\n$ kslate ")
    assert requests == [("POST", "/v1/chat/completions", "Bearer sesame", "mock")] * 3
    assert "finished 2 tickets" in story
    assert re.findall(r'triage:(\w+) +severity="(\w+)"', listing) == [("done", "high"), ("done", "low")]
    assert "tickets/1 severity@1" in impact
