"""examples/keystone/deliver.sh, and what `keystone verify` makes of the stores that it leaves."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from itertools import cycle

import pytest
from harness import ROOT, output
from keystone_support import KEYSTONE

pytestmark = pytest.mark.xdist_group("delivery")

DELIVER = ROOT / "examples/keystone/deliver.sh"
ON_THE_PATH = ["goal", "planner", "dispatch", "run", "assurance", "identity", "ledger"]
OWNERS = [*ON_THE_PATH, "hub", "budget", "mem", "ctx", "conversation", "signal", "scout"]
DELIVERY_TIMEOUT = 120


def run(folder, *command, **settings):
    """With no git identity, and none of the developer's settings."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1", **settings}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=DELIVERY_TIMEOUT)


def store_of(work, owner):
    return closing(sqlite3.connect(work / ".keystone" / owner / "kslate.db", isolation_level=None))


def problems_in(work):
    result = run(work, KEYSTONE, "verify", "--json")
    assert result.returncode == 1, result.stdout + result.stderr
    return json.loads(result.stdout)["problems"]


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    result = run(folder, DELIVER, "a new/folder")
    assert result.returncode == 0, result.stdout + result.stderr
    return folder / "a new/folder"


@pytest.fixture
def work(delivered, tmp_path):
    """A copy that the test may damage."""
    return shutil.copytree(delivered / "work", tmp_path / "work", symlinks=True)


def test_the_change_is_merged_once_and_its_branch_is_gone(delivered):
    remote, work = delivered / "remote.git", delivered / "work"
    for repository in (remote, work):
        assert output(run(repository, "git", "branch", "--format=%(refname:short)")) == "main\n"
    assert output(run(remote, "git", "rev-list", "--merges", "--count", "main")) == "1\n"
    assert output(run(remote, "git", "diff", "--name-only", "main^", "main")) == "slug.py\ntest_slug.py\n"
    assert output(run(work, "git", "status", "--porcelain")) == ""


def test_seven_owners_derive_the_merge_that_git_has(delivered):
    merge, reviewed = output(run(delivered / "remote.git", "git", "rev-parse", "main", "main^2")).split()
    [change] = json.loads(output(run(delivered / "work", KEYSTONE, "verify", "--json")))["changes"]
    assert sorted(change["derived"]) == sorted(ON_THE_PATH)
    for state in change["derived"].values():
        assert (state["goal"], state["reviewed_commit"], state["merge_commit"]) == ("clean-urls", reviewed, merge)


def test_every_store_has_rows(work):
    assert sorted(path.parent.name for path in work.glob(".keystone/*/kslate.db")) == sorted(OWNERS)
    for owner in OWNERS:
        with store_of(work, owner) as store:
            assert store.execute("SELECT count(*) FROM rows").fetchone() > (0,), owner


def test_an_undamaged_copy_verifies(work):
    assert "ok: 14 stores" in output(run(work, KEYSTONE, "verify"))


EDITS = {
    "value": """UPDATE rows SET payload = replace(payload, '"value":', '"value":"edited","was":')""",
    "writer": "UPDATE rows SET header = replace(header, 'local:', 'other:')",
    "newest row": "DELETE FROM rows WHERE position = (SELECT max(position) FROM rows)",
}


# One routine verifies every store, so the owners take the edits in turn.
@pytest.mark.parametrize(("owner", "edit"), zip(OWNERS, cycle(EDITS)))
def test_verify_names_an_edited_store(work, owner, edit):
    with store_of(work, owner) as store:
        assert store.execute(EDITS[edit]).rowcount > 0
    assert any(problem.startswith(f"{owner}: ") for problem in problems_in(work))


@pytest.mark.parametrize("owner", OWNERS)
def test_verify_names_a_missing_store(work, owner):
    shutil.rmtree(work / ".keystone" / owner)
    assert any(problem.startswith(f"{owner}: ") and "missing" in problem for problem in problems_in(work))


@pytest.mark.parametrize("owner", ON_THE_PATH)
def test_an_empty_store_does_not_pass_for_one_on_the_path(work, owner):
    shutil.rmtree(work / ".keystone" / owner)
    run(work, KEYSTONE, "init")
    assert problems_in(work)


def test_it_ignores_the_callers_settings(tmp_path):
    (tmp_path / ".gitconfig").write_text("[commit]\ngpgsign = true\n[init]\ndefaultBranch = trunk\n")
    elsewhere = tmp_path / "elsewhere"
    output(run(tmp_path, DELIVER, tmp_path, KEYSTONE_DIR=elsewhere, KEYSTONE_RUN="other", GIT_DIR=elsewhere))
    assert not elsewhere.exists()


def test_it_does_not_overwrite_an_earlier_delivery(delivered):
    result = run(delivered, DELIVER, ".")
    assert (result.returncode, result.stdout) == (1, "")
    assert "choose another folder" in result.stderr


@pytest.mark.parametrize("arguments", [[], [""], ["--help"], ["one", "two"]])
def test_it_needs_one_folder(tmp_path, arguments):
    assert run(tmp_path, DELIVER, *arguments).returncode == 2
    assert not list(tmp_path.iterdir())
