"""Where the stores are kept, and what happens to those that version 1 of the format left in the work tree."""

import os
import shutil
from functools import partial

import pytest
from harness import ROOT, output, race
from keystone_support import KEYSTONE, Project

# Root writes to read-only files unless it gives up the right to.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def released(tmp_path):
    project = Project.create(tmp_path, init=False)
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1/keystone.tar.xz", project.work)
    return project


def verify_read_only(project):
    output(project.execute("chmod", "-R", "a-w", project.work))
    try:
        assert project.execute(*AS_A_USER, "touch", ".keystone/goal/probe").returncode != 0
        return output(project.execute(*AS_A_USER, KEYSTONE, "verify"))
    finally:
        project.execute("chmod", "-R", "u+w", project.work)


def test_git_clean_loses_no_record(project_at):
    project = project_at("granted")
    before = project.ok("verify")
    project.git("clean", "-xdff")
    assert project.ok("verify") == before
    assert project.merge()["outcome"]["outcome"] == "merged"


@pytest.mark.parametrize("settings", [{}, {"KEYSTONE_DIR": ".keystone"}], ids=["found", "named"])
def test_stores_in_the_work_tree_are_moved_out_of_git_cleans_way(released, settings):
    released.settings = settings
    assert [report["rows"] for report in race([partial(released.ok, "verify")] * 3)] == [49] * 3
    assert (released.work / ".keystone").resolve() == released.stores
    assert released.git("status", "--porcelain") == ""
    released.git("clean", "-xdff")
    assert released.ok("verify")["rows"] == 49
    released.ok("init")
    released.advance("closed")
    assert len(released.ok("verify")["changes"]) == 2


def test_stores_in_both_places_are_left_as_they_are(released, project_at):
    shutil.copytree(project_at("planned").stores, released.stores)
    assert "in both" in released.refused("goal", "list")
    (released.work / ".keystone").rename(released.folder / "aside")
    assert released.ok("goal", "show", "g")["state"] == "open"


def test_a_read_only_copy_verifies(released, project_at):
    assert "49 rows" in verify_read_only(released)
    assert "7 owners agree" in verify_read_only(project_at("closed"))


def test_verify_says_that_records_are_missing_after_the_stores_are_lost(project_at):
    project = project_at("granted").advance("closed", since="granted")
    shutil.rmtree(project.stores)
    project.ok("init")
    [problem] = project.report("verify")["problems"]
    assert (project.head()[:12] in problem, "missing" in problem) == (True, True)
    assert "records of 1 merge are missing" in project.copy(project.folder.with_suffix(".copy")).text("verify")
