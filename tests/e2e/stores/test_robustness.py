"""A short run of the history checker on each store, and histories that it must reject."""

import os
import subprocess
import sys

import pytest
from harness import KSLATE, ROOT

sys.path.append(str(ROOT / "tests"))

from robustness.history import APPLIED, REPLAYED, Attempt, History, Request, needs_among
from robustness.judge import judge
from robustness.planting import bugs_in

pytestmark = pytest.mark.xdist_group("history")


def checker(*arguments):
    command = [sys.executable, "-m", "robustness", *map(str, arguments)]
    env = {**os.environ, "PYTHONPATH": f"{ROOT / 'tests'}:{ROOT / 'scripts'}"}
    return subprocess.run(command, env=env, capture_output=True, text=True)


def passing_run(store, kills, folder):
    result = checker("--store", store, "--kills", kills, "--kslate", KSLATE, "--out", folder, "--keep")
    assert result.returncode == 0, result.stdout + result.stderr
    [path] = folder.glob("*/history.json")
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return passing_run("embedded", 8, tmp_path_factory.mktemp("robustness"))


@pytest.fixture
def history(recorded):
    return History.load(recorded)


def faults_of(history):
    return [fault.kind for fault in history.faults]


def test_the_embedded_store_is_correct_under_kills_and_pauses(history):
    assert judge(history) == []
    assert faults_of(history).count("kill") >= 8


def test_gateways_on_postgres_are_correct_under_kills_pauses_and_cuts(tmp_path):
    history = History.load(passing_run("postgres", 6, tmp_path))
    assert set(faults_of(history)) == {"kill", "pause", "cut"}
    assert len({read.attempt.gateway for read in history.reads}) > 1


def answered(history, kind, outcome):
    """The last request of a kind that got this answer, and that attempt."""
    requests = [request for request in history.requests if request.kind == kind]
    return [(request, attempt) for request in requests for attempt in request.attempts if attempt.outcome == outcome][
        -1
    ]


def first_read(history):
    return next(read.attempt for read in history.reads if read.attempt.status == 200)


def lose_an_acknowledged_write(history):
    _, attempt = answered(history, "closing append", APPLIED)
    assert history.chains[attempt.answer["record"]].pop()["digest"] == attempt.answer["digest"]


def lose_half_a_transaction(history):
    receipt = answered(history, "transaction", APPLIED)[1].receipts[-1]
    del history.chains[receipt["record"]][receipt["seq"] - 1]


def alter_a_header(history):
    history.chains["items/lasting"][0]["class_revision"] += 1


def alter_a_payload(history):
    history.chains["items/lasting"][0]["salt"] = "00"


def remove_a_row(history):
    del history.chains["items/lasting"][1]


def store_what_nobody_sent(history):
    history.requests.remove(answered(history, "put", APPLIED)[0])


def apply_what_was_unavailable(history):
    request, _ = answered(history, "put", APPLIED)
    request.attempts = [Attempt(0, 1, 2, 503, {"error": "UNAVAILABLE"})]


def apply_a_retry_again(history):
    request, attempt = answered(history, "append", APPLIED)
    request.attempts.append(attempt)


def replay_another_receipt(history):
    attempts = (attempt for request in history.requests for attempt in request.attempts)
    next(attempt for attempt in attempts if attempt.outcome == REPLAYED).receipts[0]["version"] += 1


def read_an_old_state(history):
    read, end = first_read(history), history.requests[-1].attempts[-1].returned
    read.called, read.returned = end + 1, end + 2


def read_the_future(history):
    read = first_read(history)
    read.called, read.returned = -2, -1


def read_a_value_that_nobody_wrote(history):
    first_read(history).answer["fields"]["plan"]["value"] = "invented"


def refuse_before_the_cause(history):
    for request in history.requests:
        if any(attempt.outcome == "HELD" for attempt in request.attempts):
            for attempt in request.attempts:
                attempt.called, attempt.returned = -2, -1
            return


def refuse_without_cause(history):
    request, _ = answered(history, "fenced", "STALE_PREMISE")
    request.writes[0]["based_on"] = []


def ignore_a_premise(history):
    request, _ = answered(history, "append", APPLIED)
    request.writes[0]["based_on"] = [{"field": "plan", "version": 10**6}]


def ignore_a_premise_on_another_record(history):
    request, _ = answered(history, "closing append", APPLIED)
    request.writes[0]["based_on"] = [{"record": "items/lasting", "field": "log", "version": 0}]


def accept_a_stale_fence(history):
    request, _ = answered(history, "fenced", APPLIED)
    request.writes[0]["based_on"] = [{"field": "work", "version": 0, "kind": "fence"}]


def repeat_under_another_name(history, kind):
    request, attempt = answered(history, kind, APPLIED)
    writes = [request.writes[0] | {"evidence": "twin/0"}]
    history.requests.append(Request("twin", kind, request.identity, writes, [attempt]))


def give_out_a_fence_twice(history):
    repeat_under_another_name(history, "claim")


def spend_twice(history):
    repeat_under_another_name(history, "spend")


def applied_rows(history):
    return (row for chain in history.chains.values() for row in chain if row["outcome"] == APPLIED)


def claim_on_needs(history):
    return next(row for row in applied_rows(history) if row["op"] == "claim" and needs_among(row))


def claim_before_a_need_is_done(history):
    need, version = needs_among(claim_on_needs(history)).popitem()
    del next(row for row in history.chains[need] if row.get("done") and row["version"] == version)["done"]


def claim_without_resting_on_the_needs(history):
    del claim_on_needs(history)["based_on"]


def finish_although_a_need_reopened(history):
    next(row for row in applied_rows(history) if "unseen" in row)["done"] = True


def claim_a_cancelled_task(history):
    row = next(row for chain in history.chains.values() for row in chain if row.get("reason") == "cancelled")
    row |= {"outcome": APPLIED, "version": 10**6, "record_version": 10**6, "owner": row["author"]}


def claim_during_a_delay(history):
    for row in applied_rows(history):
        if row["op"] == "release":
            row["retry_at"] = "9999-01-01T00:00:00.000000Z"


def block_without_cause(history):
    row = next(row for row in applied_rows(history) if row["op"] == "claim" and "txn" not in row)
    row |= {"outcome": "BLOCKED", "reason": "blocked"}


def count_a_postponement_as_a_failure(history):
    for request in history.requests:
        request.writes[0].pop("postpone_seconds", None)


def skip_an_event(history):
    del history.watches[0].events[5]


def repeat_an_event(history):
    history.watches[1].events.insert(0, history.watches[1].events[0])


def swap_two_events(history):
    events = history.watches[1].events
    events[:2] = events[1], events[0]


def begin_a_watch_late(history):
    del history.watches[2].events[:-1]


def last_head(history):
    return [head for head in history.heads if head.status == 200][-1]


def change_a_line_of_a_head(history, number, text):
    answer = last_head(history).answer
    lines = answer["head"].split("\n")
    lines[number] = text
    answer["head"] = "\n".join(lines)


def change_the_origin(history):
    change_a_line_of_a_head(history, 0, "another store")


def misstate_a_size(history):
    change_a_line_of_a_head(history, 1, "1")


def change_a_root(history):
    change_a_line_of_a_head(history, 2, "A" * 43 + "=")


def reorder_the_log(history):
    history.log[:2] = history.log[1], history.log[0]


def cover_a_row_that_is_not_stored(history):
    last_head(history).answer["size"] = len(history.log) + 1


def serve_an_old_head(history):
    last_head(history).answer = next(head.answer for head in history.heads if head.status == 200)


def leave_a_write_out_of_the_tree(history):
    history.log.pop()
    history.heads = [head for head in history.heads if head.answer.get("size", 0) <= len(history.log)]


def refuse_a_head(history):
    head = last_head(history)
    head.status, head.answer = 500, {"error": "INTERNAL"}


def take_no_head(history):
    history.heads.clear()


def answer_with_an_error(history):
    read = first_read(history)
    read.status, read.answer = 500, {"error": "CHAIN_BROKEN"}


def cause_no_fault(history):
    history.faults.clear()


def never_spend(history):
    history.requests = [request for request in history.requests if request.kind != "spend"]


DOCTORS = {
    "durability": [lose_an_acknowledged_write, replay_another_receipt],
    "atomicity": [lose_half_a_transaction],
    "chain": [alter_a_header, alter_a_payload, remove_a_row],
    "exactly-once": [store_what_nobody_sent, apply_what_was_unavailable, apply_a_retry_again],
    "linearizability": [
        read_an_old_state,
        read_the_future,
        read_a_value_that_nobody_wrote,
        refuse_before_the_cause,
        refuse_without_cause,
        ignore_a_premise,
        ignore_a_premise_on_another_record,
        count_a_postponement_as_a_failure,
    ],
    "order": [
        claim_before_a_need_is_done,
        claim_without_resting_on_the_needs,
        finish_although_a_need_reopened,
        claim_a_cancelled_task,
        claim_during_a_delay,
        block_without_cause,
    ],
    "fences": [accept_a_stale_fence, give_out_a_fence_twice],
    "authority": [spend_twice],
    "feed": [skip_an_event, repeat_an_event, swap_two_events, begin_a_watch_late],
    "tree": [
        change_the_origin,
        misstate_a_size,
        change_a_root,
        reorder_the_log,
        cover_a_row_that_is_not_stored,
        serve_an_old_head,
        leave_a_write_out_of_the_tree,
    ],
    "service": [answer_with_an_error, refuse_a_head],
    "coverage": [cause_no_fault, never_spend, take_no_head],
}


@pytest.mark.parametrize(("check", "doctor"), [(check, doctor) for check in DOCTORS for doctor in DOCTORS[check]])
def test_a_doctored_history_is_rejected(history, check, doctor):
    doctor(history)
    assert check in {violation.check for violation in judge(history)}


def test_a_kept_history_can_be_checked_again(history, tmp_path):
    skip_an_event(history)
    history.save(tmp_path / "history.json")
    result = checker("--check", tmp_path / "history.json")
    assert result.returncode == 1
    assert "feed: the watcher of the class got" in result.stdout


def test_a_failed_run_prints_its_seed_and_keeps_its_history(tmp_path):
    result = checker("--store", "embedded", "--seed", 41, "--kslate", "/bin/false", "--out", tmp_path)
    [path] = tmp_path.glob("*/history.json")
    assert result.returncode == 1
    assert "FAILED with seed 41" in result.stdout
    assert str(path.parent) in result.stdout
    assert History.load(path).incidents == ["gateway 0 ended by itself with status 1"]


@pytest.mark.parametrize("bug", bugs_in(ROOT / "tests", "*/bugs/*"), ids=lambda bug: bug.patch.stem)
def test_a_planted_bug_still_applies(bug, tmp_path):
    assert bug.plant(tmp_path).read_text() != (ROOT / bug.source).read_text()
    assert bug.check in DOCTORS or "simulator" in bug.patch.parts[-3]
