"""`keystone init`, the command line, and commands that run at once."""

import fcntl
import json
import os
import shutil
from functools import partial

import pytest
from harness import column, failure, output, race, while_waiting
from keystone_support import KEYSTONE, OWNERS, PATH_OWNERS, Project


def test_init_makes_one_store_for_each_owner_and_git_ignores_them(tmp_path):
    project = Project.create(tmp_path, init=False)
    assert "keystone init" in project.refused("goal", "list")
    assert column(project.ok("init")["owners"], "owner") == OWNERS
    assert sorted(path.parent.name for path in project.work.rglob("*.db")) == OWNERS
    assert project.git("status", "--porcelain") == ""
    assert project.ok("verify")["stores"] == 14


def test_init_again_keeps_the_records(project_at):
    project = project_at("closed")
    before = project.all_rows()
    project.ok("init")
    assert project.all_rows() == before


def test_inits_at_once_all_succeed(tmp_path):
    project = Project.create(tmp_path, init=False)
    assert len(set(race([partial(project.text, "init")] * 4))) == 1
    assert project.ok("verify")["ok"]


def test_init_outside_a_repository_makes_nothing(project_at):
    project = project_at()
    assert "not a git repository" in project.refused("init", cwd=project.folder / "tmp")
    assert not any((project.folder / "tmp").iterdir())


def test_subfolders_and_linked_work_trees_share_the_stores(project_at):
    project = project_at("planned")
    (project.work / "deep").mkdir()
    project.git("worktree", "add", "-q", project.folder / "linked")
    for folder in (project.work / "deep", project.folder / "linked"):
        assert project.ok("goal", "show", "g", cwd=folder)["state"] == "open"
    assert project.ok("goal", "show", "g", cwd=project.folder, env={"KEYSTONE_DIR": "work/.keystone/"})["id"] == "g"


def test_each_owner_has_a_short_name_and_lists_and_shows(project_at):
    project = project_at("closed")
    for owner in OWNERS:
        listed = output(project.execute(KEYSTONE.with_name(f"ks{owner}"), "list", "--json"))
        [records] = json.loads(listed).values()
        assert bool(records) == (owner in PATH_OWNERS)
        for record in records:
            assert record["id"] in project.text(owner, "list").split()
            assert f"record: {record['record']}" in project.text(owner, "show", record["id"])
    assert project.report("goal", "show", "nothing")["error"] == "NOT_FOUND"
    assert output(project.execute("ksvantage", "status")) == project.text("vantage", "status")


def test_a_short_name_takes_json_first_and_an_agents_command_last(project_at):
    project = project_at("approved")
    result = project.execute("ksrun", "--json", "start", "r", "--directive", "d", "--", "echo", "--json", "--help")
    assert json.loads(output(result))["result"]["output"] == "--json --help\n"


@pytest.mark.parametrize(
    "words",
    ["", "nothing", "goal", "goal create", "goal create g", "goal list --nothing", "run start r --directive d"],
)
def test_a_wrong_command_line_exits_with_2(project_at, words):
    assert "keystone: " in project_at().refused(*words.split(), status=2)


def test_a_command_waits_for_a_stores_lock_and_other_owners_go_on(project_at):
    project = project_at()
    held = os.open(project.store("goal"), os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)

    def release():
        try:
            assert project.ok("ledger", "list") == {"merges": []}
        finally:
            os.close(held)

    assert while_waiting(partial(project.ok, "goal", "create", "g", "Why"), release)["state"] == "open"


def test_of_rival_creations_one_wins(project_at):
    project = project_at()
    results = race([partial(project.keystone, "goal", "create", "g", f"Purpose {number}") for number in range(6)])
    [winner] = [number for number, result in enumerate(results) if result.returncode == 0]
    assert all("exists" in failure(result) for result in results if result is not results[winner])
    assert project.ok("goal", "show", "g")["purpose"] == f"Purpose {winner}"


def test_a_missing_store_is_not_made_anew_by_a_write(project_at):
    project = project_at("planned")
    shutil.rmtree(project.store("goal"))
    assert "missing" in project.refused("goal", "create", "g", "Another purpose")
    assert not project.store("goal").exists()
