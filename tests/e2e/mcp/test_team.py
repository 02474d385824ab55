"""The main job: the agents of tests/mcp_clients/team.mjs finish a task list, whatever befalls them and it."""

import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import suppress

from harness import ROOT, column, environment, eventually, install_node_modules, kslate, output
from mcp_client import Folder

CLIENTS = ROOT / "tests" / "mcp_clients"
TASKS = [f"tasks/t{number:02}" for number in range(50)]
INPUTS = ["title", "details"]
SEED = 20260728
PATIENCE = 180


def run_team(**plan):
    install_node_modules(CLIENTS)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = {"cwd": CLIENTS, "env": environment(), "text": True, "start_new_session": True}
    with subprocess.Popen(["node", "team.mjs"], **pipes, **options) as team:
        try:
            printed, log = team.communicate(json.dumps(plan), PATIENCE)
        finally:
            # A paused agent would never notice that its input has ended.
            with suppress(ProcessLookupError):
                os.killpg(team.pid, signal.SIGKILL)
    assert team.returncode == 0, log
    return json.loads(printed)


def premises(row):
    return {premise["field"]: premise["version"] for premise in row.get("based_on", []) if "record" not in premise}


def refusal_kind(row):
    moved = row.get("moved", [])
    if row["outcome"] in ("HELD", "NOT_HOLDER") or "fence" in column(moved, "kind"):
        return "writes refused for a lost claim"
    if None not in column(moved, "record"):
        return "writes refused for another record"
    return "results refused for an edit" if row["op"] == "put" else "releases refused for an edit"


def audit(rows):
    """Replays one task's rows, checks each result and each finish against the text of its time, and counts."""
    counts, current, finished = Counter(), {}, []

    def text():
        return "did " + " with ".join(current[field]["value"] for field in INPUTS)

    def rests_on_the_text(row):
        return all(premises(row).get(field) == current[field]["version"] for field in INPUTS)

    for row in rows:
        if row["outcome"] != "APPLIED":
            counts[refusal_kind(row) if row["op"] in ("put", "release") else "claims and renewals refused"] += 1
            continue
        task = current.get("work", {})
        if row["field"] in INPUTS:
            counts["edits during a claim"] += bool(task.get("owner"))
            counts["edits after a finish"] += bool(task.get("done"))
        elif row["field"] == "result":
            assert row["value"] == text() and rests_on_the_text(row), row
            assert premises(row)["work"] == task["version"], row
        elif row["op"] == "release":
            # No agent gives up, so a release that does not finish would have sound work done again.
            assert row.get("done") and rests_on_the_text(row), row
            assert current["result"]["value"] == text() and text() not in finished, row
            assert premises(current["result"])["work"] == task["version"], row
            finished.append(text())
        counts["takeovers"] += row["op"] == "takeover"
        current[row["field"]] = row
    assert current["work"].get("done") and finished[-1] == text() == current["result"]["value"], rows
    return counts + Counter(finishes=len(finished))


def test_four_agents_finish_fifty_tasks_on_their_final_text(tmp_path, cleanup):
    folder = Folder(tmp_path / "tasks", cleanup)
    counts = Counter(run_team(stdio=folder.server, tasks=TASKS, seed=SEED))
    eventually(lambda: "stopped" in folder.events())

    def stored(*arguments):
        return output(kslate(*arguments, "--store", folder.store))

    for task in TASKS:
        counts += audit([json.loads(line) for line in stored("export", task).splitlines()])
    print(dict(counts))
    done = json.loads(stored("ls", "tasks", "--task", "work", "--state", "done", "--json"))["records"]
    assert column(done, "record") == TASKS
    assert "50 chains" in stored("verify")
    least = {
        "edits": 60,
        "edits during a claim": 20,
        "edits after a finish": 4,
        "kills": 12,
        "pauses": 12,
        "pauses past the lease": 2,
        "takeovers": 8,
        "results refused for an edit": 8,
        "releases refused for an edit": 4,
        "writes refused for a lost claim": 2,
    }
    assert {name: counts[name] for name in least if counts[name] < least[name]} == {}
