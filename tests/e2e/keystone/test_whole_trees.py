"""Checks see the whole tree in every kind of clone, and the diff hides none of it."""

import shutil

import pytest
from harness import column
from keystone_support import agent

REVIEW = ("assurance", "review", "v", "--run", "d-run", "--check")


def clone_again(project, *flags):
    """Puts another clone, with the same stores, in the place of the project's."""
    earlier = project.work.rename(project.folder / "earlier")
    project.git("clone", "-q", *flags, project.remote.as_uri(), project.work, cwd=project.folder)
    (earlier / ".git" / "keystone").rename(project.stores)


def add_library(project):
    """Gives main the submodule `lib`, whose changes git is told to ignore. Returns its next commit."""
    library = project.folder / "lib"
    project.git("init", "-q", library)
    for text in ("old", "new"):
        (library / "version").write_text(text)
        project.git("add", ".", cwd=library)
        project.git("commit", "-q", "-m", text, cwd=library)
    old, new = project.git("rev-parse", "HEAD^", "HEAD", cwd=library).split()
    (project.work / ".gitmodules").write_text('[submodule "lib"]\npath = lib\nurl = ../lib\nignore = all\n')
    (project.work / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{old},lib", ".gitmodules")
    project.git("commit", "-q", "-m", "Add a library")
    project.git("push", "-q", "origin", "main")
    return new


@pytest.mark.parametrize(
    "flags",
    [
        "--depth=1",
        "--filter=blob:none --sparse",
        *(pytest.param(flags, marks=pytest.mark.heavy) for flags in ("--filter=tree:0", "--sparse")),
    ],
)
def test_a_change_is_checked_whole_and_merged_from_a_clone_that_lacks_parts(project_at, flags):
    project = project_at("approved")
    project.remote_git("config", "uploadpack.allowFilter", "true")
    project.push_file("main", "deep/early")
    clone_again(project, *flags.split())
    project.run()
    pushed = project.push_file("work/d", "deep/late", "late\n")
    project.review(check="grep more deep/early && grep late deep/late")
    project.grant()
    project.push_file("main", "deep/meanwhile", "meanwhile\n")
    assert "+late" in project.ok("vantage", "change", "d")["diff"]
    project.merge()
    assert project.remote_git("rev-parse", "main^2") == pushed


def test_a_moved_submodule_is_checked_out_and_shown_or_the_review_fails(project_at):
    project = project_at("approved")
    new = add_library(project)
    project.run(command=agent(f"git update-index --cacheinfo 160000,{new},lib"))
    away = (project.folder / "lib").rename(project.folder / "away")
    assert "submodule" in project.refused(*REVIEW, "cat lib/version")
    assert "no finished review" in project.obstacles()
    away.rename(project.folder / "lib")
    assert column(project.ok(*REVIEW, "cat lib/version")["verdict"]["checks"], "output") == ["new"]
    shown = project.ok("vantage", "change", "d")
    assert [(file["path"], file["kind"]) for file in shown["files"]] == [("lib", "submodule")]
    assert f"+Subproject commit {new}" in shown["diff"]


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_large_files_are_fetched_for_the_checks_or_the_review_fails(project_at):
    project = project_at("approved")
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.git("lfs", "install", "--local")
    project.run(command=agent("git lfs track '*.bin'; echo weights > model.bin"))
    assert "git-lfs" in project.remote_git("show", "work/d:model.bin")
    clone_again(project)
    away = (project.remote / "lfs").rename(project.folder / "away")
    assert "model.bin" in project.refused(*REVIEW, "cat model.bin")
    shutil.copytree(away, project.remote / "lfs", dirs_exist_ok=True)
    assert column(project.ok(*REVIEW, "cat model.bin")["verdict"]["checks"], "output") == ["weights\n"]


@pytest.mark.heavy
def test_the_diff_names_every_file_and_gives_a_binary_one_line(project_at):
    project = project_at("approved")
    files = """head -c 1200000 /dev/zero > a.png; seq 200000 > long; echo 'echo surprise' > z.sh; chmod +x z.sh
        printf '*.sh -diff\\n*.png diff\\n' > .gitattributes"""
    project.run(command=agent(files))
    project.git("checkout", "-q", "work/d")
    shown = project.ok("vantage", "change", "d")
    kinds = {file["path"]: file.get("kind") for file in shown["files"]}
    assert kinds == {".gitattributes": None, "a.png": "binary", "long": None, "z.sh": "executable"}
    assert "Binary files /dev/null and b/a.png differ" in shown["diff"]
    assert "+echo surprise" in shown["diff"]
    assert shown["diff_truncated"]
