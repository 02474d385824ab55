"""The text of `history` and `blame`."""

import os
import pty
import re
import subprocess

import pytest
from harness import KSLATE, TIMEOUT, fence, on, output


def printed(record, command, *arguments):
    """The command's output, with times and intervals masked. A run across midnight also prints dates."""
    text = output(record.client.cli(command, record.name, *arguments))
    text = re.sub(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d", "HH:MM:SS", text)
    return re.sub(r"after \d\S*", "after N", text)


@pytest.fixture
def story(job):
    worker = job.by("worker/0")
    job.plan("drain", 0, evidence="node alert").ok()
    job.plan("grow", 1, evidence="disk alert", based_on=[on("x", 0), on("y", 0)]).ok()
    worker.append("steps", "drained", evidence="a log", based_on=[on("plan", 1)]).refused("STALE_PREMISE")
    return job


def test_history(story):
    assert printed(story, "history").splitlines() == [
        "--   HH:MM:SS  steps                apikey:worker/0        append STALE_PREMISE",
        "      evidence: a log",
        "      based_on: plan@1",
        "      identity: apikey:worker/0 (shared-secret)",
        "v2   HH:MM:SS  plan                 apikey:lead            put    APPLIED",
        "      evidence: disk alert",
        "      based_on: x@0, y@0",
        "      identity: apikey:lead (shared-secret)",
        "v1   HH:MM:SS  plan                 apikey:lead            put    APPLIED",
        "      evidence: node alert",
        "      identity: apikey:lead (shared-secret)",
    ]


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("--field plan", ["v2", "v1"]),
        ("--author apikey:worker/0", ["--"]),
        ("--outcome APPLIED --limit 1", ["v2"]),
    ],
)
def test_history_filters(story, flags, rows):
    assert re.findall(r"^(\S+) +HH", printed(story, "history", *flags.split()), re.MULTILINE) == rows


def test_blame(story):
    story.plan("late", 1, based_on=[on("x", 0)]).refused("STALE")
    assert printed(story, "blame", "plan").splitlines() == [
        "plan  (versioned, evidence required)",
        'v2  HH:MM:SS  apikey:lead           "grow"',
        "      evidence: disk alert",
        "      based_on: x@0, y@0",
        "      identity: apikey:lead (shared-secret)",
        'v1  HH:MM:SS  apikey:lead           "drain"',
        "      evidence: node alert",
        "      identity: apikey:lead (shared-secret)",
        "      superseded by v2 after N",
        "--  HH:MM:SS  apikey:lead           REJECTED STALE",
        "      based_on: x@0",
        "--  HH:MM:SS  apikey:worker/0       REJECTED STALE_PREMISE",
        "      write: steps  based_on: plan@1  (moved to v2 at HH:MM:SS)",
    ]


def test_fences_inferred_premises_and_invocations_are_labelled(job):
    worker = job.by("worker/0").scoped("turn")
    worker.claim().ok()
    worker.append("steps", 1, based_on=[fence("work", 1)], invocation={"model": "m"}).ok()
    worker.field("plan").ok()
    worker.append("steps", 2).ok()
    blame = printed(job, "blame", "steps")
    assert "      based_on: work@1 (fence)\n" in blame
    assert "      based_on: plan@0 (inferred)\n" in blame
    assert '      invocation (writer-asserted): {"model":"m"}\n' in blame
    assert "superseded" not in blame


def test_times_are_local(job):
    job.put("memo", 1).ok()
    hour, rest = job.history()[0]["at"][11:19].split(":", 1)
    assert f"{(int(hour) + 5) % 24:02}:{rest}" in output(job.client.cli("history", job.name, env={"TZ": "XXX-5"}))


@pytest.mark.parametrize("command", [["history"], ["blame", "plan"], ["get"], ["get", "plan"]], ids=" ".join)
def test_users_text_cannot_forge_a_row_or_drive_the_terminal(job, command):
    text = "a\nv9 forged\r\x1b[2J\x7f\x9b\u2028"
    job.plan(text, 0, evidence=text, invocation={text: text}).ok()
    lines = printed(job, *command).split("\n")
    assert any("forged" in line for line in lines)
    assert all(line.isprintable() and not line.startswith("v9") for line in lines)


@pytest.mark.parametrize(("settings", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour(story, gateway, settings, coloured):
    screen, terminal = pty.openpty()
    try:
        subprocess.run(
            [KSLATE, "history", story.name, "--server", gateway.url],
            env={"TERM": "xterm", "KSLATE_APIKEY": story.client.token, **settings},
            stdout=terminal,
            check=True,
            timeout=TIMEOUT,
        )
        assert (b"\x1b[" in os.read(screen, 65536)) == coloured
    finally:
        os.close(screen)
        os.close(terminal)
