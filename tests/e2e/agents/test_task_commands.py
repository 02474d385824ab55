"""The person's commands: `task`, `status`, `tell` and `studio`."""

import re
import signal
import subprocess
from urllib.request import ProxyHandler, Request, build_opener

from harness import KSLATE, TIMEOUT, column, environment, failure


def listed(project, *flags):
    return column(project.json("task", "ls", *flags)["tasks"], "id")


def test_tasks_are_added_listed_and_shown_with_nothing_running(project):
    project.stop_guard()
    assert project.json("task", "ls") == {"tasks": []}
    project.write("sub/details.md", "\ufeffFirst\r\nSecond\r\n")
    assert project.json("task", "add", "Fix the parser", "--file", "details.md", cwd="sub")["id"] == "fix-the-parser"
    assert "Added nothing" in project.ok("task", "add", "Fix the parser", "--file", "sub/details.md")
    project.add("urgent", "--priority", "0")
    project.add("last", "--needs", "urgent, fix-the-parser")
    project.add("dropped")
    project.ok("task", "cancel", "dropped", "--reason", "Not needed")
    assert listed(project, "--ready") == ["urgent", "fix-the-parser"]
    assert listed(project) == ["urgent", "fix-the-parser", "last"]
    assert listed(project, "--all") == ["urgent", "fix-the-parser", "last", "dropped"]
    assert re.search(r"last +2 +blocked by .*urgent.* +Do last", project.ok("task", "ls"))
    assert project.json("task", "show", "fix-the-parser")["details"].splitlines() == ["First", "Second"]
    assert "Needs urgent (ready): Do urgent" in project.ok("task", "show", "last")


def test_titles_in_any_script_get_ids_of_their_own(project):
    titles = ["日本語", "한국어", "Fix C", "Fix C++", "x" * 100, "Clear \x1b[2J"]
    for title in titles:
        project.ok("task", "add", title)
    assert column(project.tasks().values(), "title") == titles
    assert "\x1b" not in project.ok("task", "ls") + project.ok("status")


def test_tasks_are_edited_cancelled_retried_and_removed(project):
    project.add("first")
    project.add("second", "--needs", "first")
    assert "CYCLE" in failure(project.run("task", "edit", "first", "--needs", "second"))
    assert "typo" in failure(project.run("task", "edit", "first", "--needs", "typo"))
    assert "what to change" in failure(project.run("task", "edit", "first"), 2)
    project.ok("task", "cancel", "first")
    assert "first is cancelled" in project.ok("status")
    assert project.json("task", "retry", "first")["state"] == "ready"
    assert "needed by second" in failure(project.run("task", "rm", "first"))
    edited = project.json("task", "edit", "second", "--needs", "", "--title", "Alone", "--priority", "1")
    assert edited == {"id": "second", "title": "Alone", "state": "ready", "priority": 1, "needs": []}
    project.ok("task", "rm", "first")
    assert listed(project, "--all") == ["second"]
    for command in ("show", "cancel", "retry", "release", "rm"):
        assert "no task 'first'" in failure(project.run("task", command, "first"))


def test_a_removed_task_can_be_added_again(project):
    project.ok("task", "add", "Fix the parser", "--details", "Wrong")
    project.ok("task", "rm", "fix-the-parser")
    assert project.json("task", "add", "Fix the parser")["state"] == "ready"


def test_a_title_that_was_done_long_ago_can_be_used_again(project):
    project.ok("task", "add", "Update the changelog", "--details", "For 1.0")
    session = project.session()
    session.call("take").ok()
    session.call("finish", result="Updated").ok()
    project.ok("task", "add", "Update the changelog", "--details", "For 2.0")
    assert sorted(project.states().values()) == ["done", "ready"]


def test_a_done_task_is_done_again_only_on_retry(project):
    session = project.session().start_task("parser")
    session.edit("a.txt", "fixed\n")
    session.call("note", text="Dates are odd").ok()
    session.call("finish", result="Fixed").ok()
    shown = project.json("task", "show", "parser")
    assert (shown["result"], shown["notes"]) == ("Fixed", [{"author": session.name, "text": "Dates are odd"}])
    assert "retry" in failure(project.run("task", "edit", "parser", "--title", "Other"))
    project.ok("task", "retry", "parser")
    assert "Dates are odd" in session.call("take").ok()


def test_status_shows_who_holds_what(project):
    assert "No agent is running" in project.ok("status")
    assert "no agent is running" in failure(project.run("tell", "all", "Hello"))
    session = project.session().start_task("parser")
    session.edit("a.txt", "half\n")
    status = project.ok("status")
    assert f"{session.name}  active in {project.path}, on the task parser\n      holds a.txt" in status
    assert f"parser (held by {session.name})" in status
    assert project.json("status")["counts"] == {"held": 1}
    assert session.name in failure(project.run("tell", "typo", "Hello"))
    assert "empty" in failure(project.run("tell", "all", " "), 2)


def test_studio_prints_a_link_that_works(project):
    options = {"cwd": project.path, "env": environment(project.settings), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([KSLATE, "studio"], **options) as studio:
        try:
            server, token = re.fullmatch(r"(.+)/studio/#/\?token=(\w+)\n", studio.stdout.readline()).groups()
            for path, expected in [("/studio/", b"<html"), ("/v1/classes", b"tasks")]:
                asked = Request(server + path, headers={"Authorization": f"Bearer {token}"})
                with build_opener(ProxyHandler({})).open(asked, timeout=TIMEOUT) as response:
                    assert expected in response.read()
        finally:
            studio.send_signal(signal.SIGINT)
    assert studio.returncode == 0


def test_a_backup_in_the_work_tree_survives_git_clean(project):
    project.ok("task", "add", "Keep me")
    project.ok("backup", "saved")
    assert "saved" not in project.git("status", "--porcelain")
    project.git("clean", "-xdf")
    assert "tasks/keep-me" in project.ok("ls", "tasks", "--store", "saved")


def test_the_general_commands_take_an_agents_name_and_a_files_path(project):
    first, second = project.session().start_task("parser"), project.session()
    first.edit("a.txt", "half\n")
    assert first.name in project.ok("history", "files/a.txt")
    project.ok("force-release", "files/a.txt", "hold", "--evidence", "It is stuck")
    second.edit("a.txt", "whole\n")
    assert f"/{first.name} stopped" in project.ok("stop", first.name, "--evidence", "It is stuck")
    project.ok("backup", project.path.with_name("copy"))
    assert "ok" in project.ok("verify", "--store", project.path.with_name("copy"))
