"""What the hooks refuse, and what they tell."""

import json
import signal
import subprocess
import sys
from functools import partial

import pytest
from coding_agents import HOSTS, NOTHING, Session, code_in
from harness import environment, eventually, pick, race

each_host = pytest.mark.parametrize("host", HOSTS)
# Runs one hook for each line of its input, as a host does.
HOST_PROGRAM = """
import subprocess, sys
for line in sys.stdin:
    subprocess.run(["kslate", "hook", "claude"], input=line, text=True)
"""


def history(project):
    return project.ok("history", "files", "--json")


@each_host
def test_an_edit_reserves_a_file_for_the_turn(project, host):
    first, second = project.session(host), project.session(host)
    assert first.name.startswith(host) and first.name != second.name
    assert first.edit("a.txt", "first\n") == NOTHING
    assert f"{first.name} holds a.txt until its turn ends" in second.edit("a.txt", "second\n").refusal
    assert second.read("a.txt") == second.edit("b.txt", "second\n") == NOTHING
    assert project.held_files() == {first.name: ["a.txt"], second.name: ["b.txt"]}
    first.event("turn_end")
    assert second.edit("a.txt", "second\n") == NOTHING


@each_host
def test_an_edit_of_a_changed_file_is_refused_with_the_diff(project, host):
    reader, writer = project.session(host), project.session()
    reader.read("a.txt")
    writer.edit("a.txt", "one\nthree\n")
    writer.event("turn_end")
    refusal = reader.edit("a.txt", "one\ntwo\nfour\n").refusal
    assert f"a.txt was changed by {writer.name}" in refusal and "| -two\n| +three" in refusal
    assert reader.edit("a.txt", "one\ntwo\nfour\n").refusal
    assert reader.read("a.txt") == reader.edit("a.txt", "one\nthree\nfour\n") == NOTHING


@each_host
def test_a_task_is_not_finished_before_its_agent_has_seen_what_changed(project, host):
    reader, writer = project.session(host).start_task("docs"), project.session()
    reader.read("a.txt")
    writer.edit("a.txt", "one\nthree\n")
    notice = reader.look_around().context
    assert f"a.txt, which you read, was changed by {writer.name}" in notice and "+three" in notice
    assert reader.look_around() == NOTHING

    writer.edit("a.txt", "one\nfour\n")
    refusal = reader.call("finish", result="Done", seen=code_in(notice)).refused()
    assert "| -three\n| +four" in refusal
    refusal = reader.call("finish", result="Done").refused()
    assert project.states() == {"docs": "held"}
    reader.call("finish", result="Done", seen=code_in(refusal)).ok()
    writer.edit("a.txt", "five\n")
    assert reader.look_around() == NOTHING


def test_a_task_keeps_its_files_across_turns(project):
    first, second = project.session().start_task("parser"), project.session("codex")
    first.edit("a.txt", "first\n")
    first.event("turn_end")
    assert f"{first.name} holds a.txt for the task parser" in second.edit("a.txt", "second\n").refusal
    assert first.name in history(project) and second.name in history(project)
    first.call("finish", result="Done").ok()
    assert second.edit("a.txt", "second\n") == NOTHING


def test_a_refused_patch_reserves_none_of_its_files(project):
    first, second = project.session(), project.session("codex")
    first.edit("b.txt", "first\n")
    patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: b.txt\n*** End Patch"
    assert first.name in second.use("apply_patch", {"command": patch}).refusal
    assert project.held_files() == {first.name: ["b.txt"]}


def test_a_new_file_is_not_overwritten_unread(project):
    first, second = project.session(), project.session()
    first.edit("new/c.txt", "first\n", whole=True)
    first.event("turn_end")
    assert "you have not read it" in second.edit("new/c.txt", "second\n", whole=True).refusal


def test_another_work_tree_is_told_of_the_overlap_once(project):
    project.commit()
    first, second = project.session().start_task("parser"), project.work_tree().session()
    first.edit("a.txt", "first\n")
    told = second.edit("a.txt", "second\n")
    assert not told.refusal and f"{first.name} holds a.txt for the task parser" in told.context
    assert second.edit("a.txt", "again\n") == NOTHING


def test_one_of_many_racing_edits_wins(project):
    project.stop_guard()
    sessions = [Session(project, HOSTS[number % 4], f"racer-{number}") for number in range(12)]
    results = race([partial(session.edit, "a.txt", session.session_id) for session in sessions])
    assert not any(told.warning for told in results)
    winners = [session.session_id for session, told in zip(sessions, results, strict=True) if not told.refusal]
    assert winners == [project.text("a.txt")]


def test_subagents_have_names_and_leave_their_files_to_the_parent(project):
    parent = project.session().start_task("parser")
    first, second = parent.subagent(), parent.subagent()
    assert first.name.startswith(parent.name + ".") and "parser" in first.briefing
    first.read("b.txt")
    first.edit("a.txt", "first\n")
    assert f"{first.name} holds a.txt for the task parser" in second.edit("a.txt", "second\n").refusal
    assert "only the agent that took" in first.call("finish", result="Done").refused()
    first.event("SubagentStop")
    assert project.held_files() == {parent.name: ["a.txt"]}
    project.write("b.txt", "green\n")
    assert "+green" in parent.look_around().context


def test_a_change_to_what_a_running_subagent_read_holds_up_the_task(project):
    parent = project.session().start_task("parser")
    parent.subagent().read("a.txt")
    project.session().edit("a.txt", "changed\n")
    assert "a.txt" in parent.call("finish", result="Done").refused()


def test_files_read_through_the_shell_are_premises(project):
    commands = {
        "1": "cat 1",
        "2": "sed -n '1,5p' 2",
        "3": "head -n 3 <3 | wc -l",
        "sub/4": "(cd sub && nl -ba 4)",
        "5 x": 'sh -c "grep -n old 5\\ x"',
        "6.md": "true; cat *.md 2>/dev/null",
    }
    reader = project.session("codex")
    for name, command in {**commands, "unread": "echo cat unread # cat unread"}.items():
        project.write(name, "old\n")
        assert reader.shell(command) == NOTHING
    for name in [*commands, "unread"]:
        project.write(name, "new\n")
    notice = reader.look_around().context
    assert [name for name in commands if f"{name}, which you read, was changed by a person" not in notice] == []
    assert "unread" not in notice


def test_edits_through_the_shell_are_noticed_afterwards(project):
    holder, other = project.session(), project.session("gemini")
    holder.edit("a.txt", "one\n")
    commands = ["sed -i s/one/two/ a.txt", "echo three >>a.txt", "cat >a.txt <<'E'\nfour\nE", "cp b.txt a.txt"]
    for command in [*commands, "echo five | tee a.txt", 'f=a.txt; echo six >"$f"', "rm a.txt"]:
        told = other.shell(command)
        assert not told.refusal and f"{holder.name} holds a.txt" in told.context, command
        assert other.name in holder.look_around().context, command
    assert "removed" in holder.edit("a.txt", "mine\n").refusal


def test_an_edit_through_the_shell_reserves_a_free_file(project):
    session = project.session()
    session.read("a.txt")
    assert session.shell("sed -i s/one/1/ a.txt && echo new >c.txt") == NOTHING
    assert project.held_files() == {session.name: ["a.txt", "c.txt"]}
    assert session.edit("a.txt", "mine\n") == NOTHING


def test_an_agents_own_formatter_does_not_refuse_it(project):
    session = project.session()
    project.write("format.sh", "echo formatted >>a.txt")
    session.edit("a.txt", "mine\n")
    assert "+formatted" in session.shell("sh format.sh").context
    assert session.edit("a.txt", "more\n") == NOTHING


def test_a_change_that_is_undone_is_no_change(project):
    session = project.session()
    session.read("a.txt")
    project.write("a.txt", "other\n")
    project.session()
    project.write("a.txt", "one\ntwo\n")
    assert session.edit("a.txt", "mine\n") == NOTHING


def test_a_binary_file_costs_one_refusal(project):
    session = project.session()
    session.read("a.txt")
    project.write("a.txt", b"\0\xff")
    assert "no diff" in session.edit("a.txt", "mine\n").refusal
    assert session.edit("a.txt", "mine\n") == NOTHING


def test_every_path_to_a_file_is_the_same_file(project):
    first, second = project.session(), project.session()
    first.edit("real/c.txt", "first\n")
    (project.path / "link.txt").symlink_to("real/c.txt")
    (project.path / "folder").symlink_to("real")
    (project.path.parent / "alias").symlink_to(project.path)
    for name in ["link.txt", "folder/c.txt", "real/../real//c.txt", "../alias/real/c.txt"]:
        assert "holds real/c.txt" in second.edit(name, "second\n").refusal, name


def test_odd_names_are_guarded_and_kept_apart(project):
    names = ["x/y", "x:y", "x%3Ay", "x@y", "-n", ":(top)*", "é 日本", 'q"\\', "new\nline", "tab\t", " ", "..."]
    names += ["/".join(["d" * 100] * 4) + ending for ending in "12"]
    first, second = project.session(), project.session()
    for index, name in enumerate(names):
        holder, other = (first, second) if index % 2 else (second, first)
        assert holder.edit(name, "mine\n") == NOTHING, name
        assert holder.name in other.edit(name, "theirs\n").refusal, name


def test_contents_and_ignored_files_stay_out_of_the_store(project):
    first, second = project.session(), project.session()
    second.read("a.txt")
    first.edit("a.txt", "tracked-content\n")
    first.event("turn_end")
    assert second.edit("a.txt", "other\n").refusal
    project.write(".gitignore", "*.env\nbuild/\n")
    for name in ["private.env", "build/private", "../private", ".git/private"]:
        assert first.edit(name, "private-content\n") == first.read(name) == second.edit(name, "x") == NOTHING
    assert "a.txt" in history(project)
    stored = {file: file.read_bytes() for file in project.home.rglob("*") if file.is_file()}
    assert [file for file, content in stored.items() if b"private" in content] == []
    assert [file for file in stored if b"tracked-content" in stored[file] and "guard.db" not in file.name] == []


def test_a_killed_guard_forgets_nothing(project):
    first, second = project.session().start_task("parser"), project.session()
    first.read("b.txt")
    first.edit("a.txt", "first\n")
    project.stop_guard(signal.SIGKILL)
    project.write("b.txt", "green\n")
    assert first.name in second.edit("a.txt", "second\n").refusal
    notice = first.look_around().context
    assert "+green" in notice and "You are" not in notice
    first.call("finish", result="Done", seen=code_in(notice)).ok()


def test_a_killed_host_loses_its_claims_though_its_mcp_server_lives(project):
    session = Session(project, "claude", "doomed")
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment(project.settings)}
    with subprocess.Popen(["claude", "-c", HOST_PROGRAM], executable=sys.executable, **options) as host:
        print(session.input_for("start"), file=host.stdin, flush=True)
        assert "You are" in host.stdout.readline()
        session.start_task("parser").edit("a.txt", "half\n")
        assert project.held_files()
        host.kill()
    eventually(lambda: not project.held_files())
    assert project.states() == {"parser": "ready"}
    assert "host was killed" in project.session().call("take").ok()


def test_an_idle_agent_loses_its_claims_and_is_told(repository):
    repository.ok("init", "--template", "project", repository.home)
    policy = repository.home / "policy.yaml"
    policy.write_text(policy.read_text().replace("lease: 10m", "lease: 1s"))
    idle, other = repository.session().start_task("parser"), repository.session()
    idle.edit("a.txt", "half\n")
    eventually(lambda: not other.edit("a.txt", "other\n").refusal)
    other.call("take", id="parser", wait_seconds=10).ok()
    assert "no longer hold the task parser" in idle.call("finish", result="Done").refused()


def test_a_session_that_ends_gives_all_back(project):
    session = project.session().start_task("parser")
    session.edit("a.txt", "half\n")
    session.event("end")
    assert project.json("status")["agents"] == []
    assert project.states() == {"parser": "ready"}
    assert "no longer hold the task parser" in session.event("start", source="resume").context


def test_a_briefing_says_what_is_held_and_what_is_ready(project):
    project.add("next")
    project.add("later", "--needs", "next")
    session = project.session()
    assert "Ready: next" in session.briefing and "later" not in session.briefing
    session.start_task("parser").edit("a.txt", "half\n")
    session.call("note", text="Half way", checkpoint=True).ok()
    assert session.event("prompt") == NOTHING
    briefing = session.event("start", source="compact").context
    for part in ["You hold: Task parser", "Half way", "reserved: a.txt", "Ready: next"]:
        assert part in briefing
    assert session.look_around() == NOTHING


def test_messages_arrive_once_and_in_order(project):
    first, second = project.session().start_task("parser"), project.session("gemini")
    project.ok("tell", "parser", "Use tabs")
    second.call("tell", to=first.name, text="May I?").ok()
    assert project.json("tell", "all", "Lunch")["told"] == sorted([first.name, second.name])
    told = first.look_around().context
    assert told.index("Use tabs") < told.index(f"agent {second.name}:\n| May I?") < told.index("Lunch")
    assert "Lunch" in second.call("tasks").ok()
    assert first.look_around() == second.look_around() == NOTHING


def test_much_news_comes_in_parts_that_the_host_does_not_cut(project):
    session = project.session()
    for letter in "XYZ":
        project.ok("tell", "all", letter * 3900)
    parts = [session.look_around().context for _ in range(3)]
    assert max(map(len, parts)) < 10_000
    assert [sum(letter * 3900 in part for part in parts) for letter in "XYZ"] == [1, 1, 1]


@pytest.mark.parametrize("command", ["release", "cancel", "rm"])
def test_an_agent_is_told_once_of_a_lost_task(project, command):
    session = project.session().start_task("parser")
    session.edit("a.txt", "half\n")
    project.ok("task", command, "parser")
    assert "no longer hold the task parser" in session.edit("a.txt", "more\n").refusal
    assert session.look_around() == NOTHING
    assert project.held_files() == {}


@pytest.mark.parametrize("command", ["release", "cancel"])
def test_an_agent_is_told_why_its_task_was_taken(project, command):
    session = project.session().start_task("parser")
    project.ok("task", command, "parser", "--reason", "We buy one instead.")
    assert "We buy one instead." in session.look_around().context


def test_an_agent_that_takes_its_lost_task_again_is_not_told_to_stop(project):
    session = project.session().start_task("parser")
    project.ok("task", "release", "parser", "--reason", "Start over.")
    told = session.call("take").ok()
    assert "hold the task afresh" in told
    assert "Start over." in told
    assert "Stop working" not in told


def test_an_agent_that_is_let_back_in_is_listed_at_its_next_call(project):
    session = project.session()
    session.look_around()
    identity = project.json("get", f"agents/{session.name}", "presence")["owner"]
    project.ok("stop", identity, "--evidence", "it loops")
    assert pick(project.json("status"), "agents", "stopped") == ([], [identity])
    project.ok("unstop", identity, "--evidence", "mended")
    session.look_around()
    assert [agent["name"] for agent in project.json("status")["agents"]] == [session.name]


def test_status_says_why_edits_were_refused(project):
    holder, other = project.session().start_task("parser"), project.session()
    holder.edit("a.txt", "one\n")
    other.read("a.txt")
    for _ in range(2):
        assert other.edit("a.txt", "two\n").refusal
    holder.edit("a.txt", "three\n")
    holder.call("finish", result="Done")
    assert other.edit("a.txt", "two\n").refusal
    assert [pick(each, "agent", "reason") for each in project.json("status")["refusals"]] == [
        (other.name, f"a.txt was changed by {holder.name} since you read it"),
        (other.name, f"a.txt was held by {holder.name} for the task parser"),
    ]
    assert f"{other.name}: a.txt was held by" in project.ok("status")


def test_a_task_taken_from_a_silent_agent_frees_its_files(project):
    first, second = project.session().start_task("parser"), project.session()
    first.edit("a.txt", "half\n")
    project.ok("task", "release", "parser")
    second.call("take", id="parser").ok()
    assert second.edit("a.txt", "whole\n") == NOTHING


def test_an_edited_task_must_be_seen_before_it_is_finished(project):
    session = project.session().start_task("parser")
    project.ok("task", "edit", "parser", "--details", "Also parse dates")
    refusal = session.call("finish", result="Done").refused()
    assert "Also parse dates" in refusal
    session.call("finish", result="Done", seen=code_in(refusal)).ok()


def test_a_stopped_agent_cannot_edit(project):
    stopped, other = project.session().start_task("parser"), project.session()
    stopped.edit("a.txt", "half\n")
    identity = f"{project.json('whoami')['identity']}/{stopped.name}"
    project.ok("stop", identity, "--evidence", "Wrong branch")
    assert "Wrong branch" in stopped.edit("b.txt", "more\n").refusal
    stopped.call("finish", result="Done").refused()
    assert other.edit("a.txt", "other\n") == NOTHING
    project.ok("unstop", identity, "--evidence", "Sorted out")
    assert "no longer hold" in stopped.look_around().context
    assert stopped.edit("b.txt", "more\n") == NOTHING


def test_a_broken_gateway_blocks_no_edit_and_the_user_sees_it(repository):
    repository.ok("init", "--template", "project", repository.home)
    policy = repository.home / "policy.yaml"
    working = policy.read_text()
    policy.write_text("spec: [")
    for host in HOSTS:
        session = Session(repository, host, "outage")
        told = session.edit("a.txt", host)
        assert not told.refusal and "guard is off" in told.warning
    assert "not working" in session.call("take").refused()
    assert "policy.yaml" in repository.run("doctor").stdout
    policy.write_text(working)
    eventually(lambda: not session.edit("a.txt", "mended\n").warning)
    assert repository.session().edit("a.txt", "other\n").refusal


def test_a_damaged_memory_does_not_keep_the_guard_off(project):
    project.stop_guard()
    (project.home / "guard.db").write_text("not a database" * 100)
    project.ok("setup", "--host", "claude")
    assert project.session().edit("a.txt", "mine\n") == NOTHING


def test_input_that_makes_no_sense_blocks_nothing(project):
    session = project.session()
    odd_calls = [{}, {"tool_name": "Edit", "tool_input": None}, {"tool_name": "Edit", "tool_input": {"file_path": 1}}]
    odd_calls += [session.call_of("Bash", {"command": "cat 'a $( <<"}), session.call_of("Write", {"file_path": "a\0"})]
    for text in ["", "[]", '{"hook_event_name": "PreToolUse"', *(session.input_for("before", **c) for c in odd_calls)]:
        assert set(json.loads(project.ok("hook", "claude", stdin=text))) <= {"systemMessage"}, text
