"""The referee and the fleet of `make compare`."""

import json
import os
import subprocess

import pytest
from harness import ROOT, TIMEOUT, output

with pytest.MonkeyPatch.context() as imports:
    imports.syspath_prepend(ROOT / "bench")
    from compare.referee import Applied, Called, Counts, Decided, Planned, judge, misses
    from compare.work import Task

PYTHON = ROOT / "build/tools/libraries/bin/python"
CODE, TEST, DOCS = Task("1", "code"), Task("1", "test"), Task("1", "docs")


def test_a_history_with_every_fault():
    history = [
        Planned("1", "old"),
        Decided("a", CODE, "old"),
        Decided("b", CODE, "old"),
        Decided("c", TEST, "old"),
        Decided("crashed", DOCS, "old"),
        Applied("a"),
        Planned("1", "new"),
        Applied("b"),
        Applied("c"),
        Decided("ab", DOCS, "new"),
        Applied("ab"),
        *[Called()] * 7,
    ]
    expected = Counts(stale_actions=2, lost_updates=3, done_twice=1, wasted_decisions=1, decisions=5, calls=7)
    assert judge(history, {"1": " c"}) == expected
    # "ab" in a summary does not stand for "a" or "b".
    assert judge(history, {"1": " c ab"}).lost_updates == 2


def test_a_refused_decision_is_only_wasted_and_a_later_or_other_plan_makes_nothing_stale():
    history = [
        Planned("1", "old"),
        Decided("a", CODE, "old"),
        Planned("1", "new"),
        Decided("b", CODE, "new"),
        Planned("2", "other"),
        Applied("b"),
        Planned("1", "newest"),
    ]
    assert judge(history, {"1": " b", "2": ""}) == Counts(wasted_decisions=1, decisions=2)


def test_the_goal_is_set_by_the_best_safe_peer():
    peers = {
        "careless": Counts(lost_updates=1),
        "best": Counts(wasted_decisions=100),
        "worse": Counts(wasted_decisions=200),
    }
    assert misses(Counts(wasted_decisions=110), peers) == []
    assert misses(Counts(wasted_decisions=111), peers) == ["kslate wasted 111 decisions, and best only 100"]
    assert "allowed a stale action" in misses(Counts(stale_actions=1), peers)[0]
    assert "no peer was safe" in misses(Counts(), {"careless": peers["careless"]})[0]


def test_the_fleet_repeats_itself_and_catches_a_store_that_has_no_guards():
    assert PYTHON.exists(), "run `scripts/setup.sh libraries` first"
    script = """
import json
from compare.__main__ import ENTRANTS
kslate, unguarded = ENTRANTS[:2]
print(json.dumps([vars(kslate.run(1, 3)), vars(unguarded.run(1, 8)), vars(unguarded.run(1, 8))]))
"""
    environment = os.environ | {"PYTHONPATH": "bench:scripts:sdk/python/src"}
    command = [PYTHON, "-c", script]
    ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=TIMEOUT)
    kslate, first, second = (Counts(**counts) for counts in json.loads(output(ended)))
    assert kslate.is_safe() and kslate.wasted_decisions
    assert kslate.decisions - kslate.wasted_decisions == 9
    assert first.stale_actions and first.lost_updates and first.done_twice
    assert first == second
