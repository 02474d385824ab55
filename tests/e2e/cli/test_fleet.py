"""The commands for finding work, following changes and asking afterwards."""

import json
import re
import subprocess
from functools import partial

import pytest
from harness import KSLATE, TICKETS, TIMEOUT, column, failure, kslate, on, output, pick, token_of, while_waiting


@pytest.fixture
def cli(tickets):
    return tickets.client.cli


def lines(result):
    """The output, with each time of day as TIME."""
    return re.sub(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d", "TIME", output(result)).splitlines()


def answer(result):
    return json.loads(output(result))


def test_ls_prints_a_record_a_line(cli, tickets):
    def listed(*flags):
        return [line.split()[0].partition("/")[2] for line in lines(cli("ls", tickets.name, *flags))]

    for name, status, team in [("b", "open", 7), ("a", "closed", 7), ("c", "open", "two\nlines")]:
        tickets[name].put("status", status).ok()
        tickets[name].put("team", team).ok()
    tickets["a"].claim().ok()
    assert lines(cli("ls", tickets.name))[1] == f'{tickets.name}/a  v3  status="closed"  team=7  work:held  chore:free'
    assert listed() == listed("--where", "note=null") == ["b", "a", "c"]
    assert listed("--where", "status=open", "--where", "team=7") == listed("--limit", 1) == ["b"]
    assert listed("--task", "work", "--state", "held") == ["a"]
    assert answer(cli("ls", tickets.name, "--json")) == tickets.list().ok()
    failure(cli("ls", tickets.name, "--where", "status"), 2)


@pytest.mark.both_stores
def test_claim_next_and_release_done_work_through_a_queue(cli, tickets):
    take = partial(cli, "claim", "--next", tickets.name, "work", "--where", "status=open")
    tickets["a"].put("status", "closed").ok()
    assert "no work" in failure(take())
    taken = while_waiting(partial(take, "--wait-seconds", 60), partial(tickets["b"].put, "status", "open"))
    assert lines(taken)[0] == f"{tickets.name}/b: work v1 held by apikey:lead until TIME"

    finish = partial(cli, "release", tickets["b"].name, "work", "--done")
    tickets["b"].put("note", "changed").ok()
    assert "not done" in output(finish())
    assert answer(take("--json"))["record"] == tickets["b"].name
    assert lines(finish())[0].endswith("released, done")
    assert tickets.ids(task="work", state="done") == ["b"]


@pytest.mark.both_stores
def test_watch_prints_the_rows_of_a_class_or_a_record(cli, tickets):
    for name in "ab":
        tickets[name].put("note", name).ok()
    printed = lines(cli("watch", tickets.name, "--cursor", "start", "--limit", 2))
    assert printed[0].split() == ["v1", "TIME", "note", "apikey:lead", "put", "APPLIED"]
    assert [line.split()[1] for line in printed if "record:" in line] == [tickets[name].name for name in "ab"]
    assert [answer(cli("watch", tickets["b"].name, "--cursor", "start", "--limit", 1, "--json"))] == tickets[
        "b"
    ].export()
    assert "SCOPE_DENIED" in failure(tickets.by("stranger").client.cli("watch", tickets.name))


def test_watch_prints_as_rows_come_and_says_how_to_go_on(serve):
    gateway = serve(policy=TICKETS)
    ticket = gateway.client().record("tickets/a")
    command = ["timeout", str(TIMEOUT), KSLATE, "watch", "tickets", "--cursor", "start", "--json"]
    settings = {"KSLATE_SERVER": gateway.url, "KSLATE_APIKEY": token_of("lead")}
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
        for value in (1, 2):
            ticket.put("note", value).ok()
            assert json.loads(watch.stdout.readline())["value"] == value
        gateway.restart()
        cursor = watch.stderr.read().partition("--cursor ")[2].strip()
    assert watch.returncode == 1
    ticket.put("note", 3).ok()
    assert answer(ticket.client.cli("watch", "tickets", "--cursor", cursor, "--limit", 1, "--json"))["value"] == 3


def test_history_takes_a_whole_class(cli, tickets):
    for name, author in [("a", "worker/0"), ("b", "lead"), ("c", "worker/0")]:
        tickets[name].by(author).put("note", name).ok()
    printed = lines(cli("history", tickets.name, "--author", "apikey:worker/0"))
    assert [line.split()[1] for line in printed if "record:" in line] == [tickets[name].name for name in "ca"]
    assert column(answer(cli("history", tickets.name, "--since", "1h", "--json"))["rows"], "value") == ["c", "b", "a"]
    assert output(cli("history", tickets.name, "--outcome", "refused")) == ""


def test_get_shows_the_past_and_what_is_outdated(cli, ticket):
    ticket.plan("old", 0).ok()
    ticket.put("note", 1, based_on=[on("plan", 1)]).ok()
    ticket.plan("new", 1).ok()
    then, now = output(cli("get", ticket.name, "--at", 2)), output(cli("get", ticket.name))
    assert ('plan  v1  "old"' in then, "outdated" in then) == (True, False)
    assert ('plan  v2  "new"' in now, "outdated: plan" in now) == (True, True)


def test_impact_and_why_print_trees(cli, tickets):
    cause, effect = tickets["a"], tickets["b"]
    cause.plan("wrong", 0, evidence="a\nhunch").ok()
    cause.put("note", 1, based_on=[on("plan", 1)]).ok()
    output(cli("put", effect.name, "team", 2, "--based-on", f"{cause.name}/plan@1"))
    effect.put("status", "open", based_on=[cause.at("note", 1)]).ok()
    assert lines(cli("impact", cause.name, "plan@1")) == [
        f"{cause.name} plan@1",
        f"├─ {cause.name} note@1  apikey:lead  TIME",
        f"│  └─ {effect.name} status@1  apikey:lead  TIME",
        f"└─ {effect.name} team@1  apikey:lead  TIME",
    ]
    assert lines(cli("why", effect.name, "status@1")) == [
        f"{effect.name} status@1",
        f"└─ {cause.name} note@1  apikey:lead  TIME  1",
        f'   └─ {cause.name} plan@1  apikey:lead  TIME  "wrong"',
        "      evidence: a\\nhunch",
    ]
    assert lines(tickets.by("guest").client.cli("why", effect.name, "status@1"))[1:] == ["2 more that you may not read"]
    assert answer(cli("impact", cause.name, "plan", "--json")) == cause.impact("plan", 1).ok()
    failure(cli("why", cause.name, "plan@latest"), 2)


def test_redact_erases_a_row_and_the_other_commands_say_so(cli, ticket):
    ticket.plan("hunter2", 0).ok()
    ticket.put("note", 1, based_on=[on("plan", 1)]).ok()
    assert "EVIDENCE_REQUIRED" in failure(cli("redact", ticket.name, 1))
    assert lines(cli("redact", ticket.name, 1, "--evidence", "a password"))[0] == f"{ticket.name}: row 1 redacted"
    assert pick(ticket.history()[0], "target", "evidence") == (1, "a password")
    for command, *rest in [["get"], ["history"], ["blame", "plan"], ["why", "note@1"], ["export"]]:
        printed = output(cli(command, ticket.name, *rest))
        assert ("redacted" in printed, "hunter2" in printed) == (True, False), command
    output(cli("verify", ticket.name))


def test_resume_says_that_a_checkpoint_is_redacted(cli, ticket):
    ticket.put("note", 1).ok()
    ticket.redact(ticket.checkpoint({"goal": "hunter2"}).ok()["seq"]).ok()
    assert "redacted" in output(cli("resume", ticket.name))


@pytest.mark.both_stores
def test_the_reading_commands_need_no_gateway(cli, tickets, ticket):
    ticket.put("team", "red").ok()
    tickets["b"].put("note", 1, based_on=[ticket.at("team", 1)]).ok()
    for command in [
        ("ls", tickets.name, "--where", 'team="red"'),
        ("history", tickets.name),
        ("get", ticket.name, "--at", 1),
        ("impact", ticket.name, "team@1"),
        ("why", tickets["b"].name, "note@1"),
    ]:
        printed = output(kslate(*command, "--store", tickets.client.gateway.store))
        assert (ticket.name in printed, printed) == (True, output(cli(*command)))
