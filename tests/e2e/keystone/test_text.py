"""Ids, branch names and texts that look like options, shell or markup stay text."""

import pytest
from harness import column, output
from keystone_support import AGENT


def test_instructions_reach_the_agent_word_for_word(project_at):
    text = "  $(touch gotcha); `touch gotcha` 'a' \"b\" \\ {0} %s\n\n\x1b[2J完 \n"
    project = project_at("planned")
    assert project.direct(text=text)["content"] == {"instructions": text}
    project.approve()
    agent = ["sh", "-c", 'cat; printf %s "$1"', "agent", text]
    assert project.run(command=agent)["result"]["output"] == f"{text}\n{text}"
    assert "\x1b" not in project.text("dispatch", "list") + project.text("run", "show", "d-run")
    assert not (project.work / "gotcha").exists()


def test_a_text_may_look_like_a_list_a_command_or_an_option(project_at):
    project = project_at()
    for number, words in enumerate(["[a,b]", "[[a]]", "{}", "%%", "list", "run", "-- ++", "-- --help"]):
        assert project.ok("goal", "create", number, *words.split())["purpose"] == words.split()[-1]
    assert project.ok("goal", "create", "b", "-", stdin="- one\n- two\n")["purpose"] == "- one\n- two"


def test_checks_are_kept_as_they_were_typed(project_at):
    checks = ["[ -f README ]", "[ a,b = a,b ]", "echo {}", "'true'", '"true"']
    flags = [word for check in checks for word in ("--check", check)]
    verdict = project_at("ran").ok("assurance", "review", "v", "--run", "d-run", *flags)["verdict"]
    assert column(verdict["checks"], "command") == checks


@pytest.mark.parametrize("name", ["$(touch gotcha);'a b'%2F?é#", "..", "-x", "a\nb", "a/b", "a" * 300])
def test_an_id_is_refused_or_goes_all_the_way(project_at, name):
    project = project_at("planned")
    made = project.keystone("dispatch", "create", "--goal", "g", "--branch", "b", "--", name, "Do it.")
    if made.returncode != 0:
        assert project.ok("dispatch", "list") == {"directives": []}
        return
    [item] = project.ok("vantage", "status")["waiting_for_a_person"]
    output(project.execute("sh", "-c", item["command"]))
    project.run(name, run="r", command=[*AGENT[:-1], f"KEYSTONE_DIRECTIVE=file; {AGENT[-1]}"])
    project.review(review="v", run="r")
    project.advance("closed", since="reviewed", directive=name)
    assert column(project.ok("verify")["changes"], "directive") == [name]
    assert not (project.work / "gotcha").exists()


def test_an_id_cannot_pass_for_another_directives_digest(project_at):
    project = project_at("directed")
    digest = project.ok("dispatch", "show", "d")["digest"]
    result = project.keystone("dispatch", "create", digest, "Something else", "--goal", "g", "--branch", "b")
    assert result.returncode in (1, 2)
    assert column(project.ok("dispatch", "list")["directives"], "id") == ["d"]


def test_an_odd_branch_name_is_merged(project_at):
    branch = "+größe,a=b/$(touch${IFS}gotcha);'{0}'"
    project = project_at("planned")
    project.ok("dispatch", "create", "d", "Do it.", "--goal", "g", "--branch", branch)
    project.approve()
    push = """git update-ref "$1" $(git commit-tree -p HEAD -m Work $(git mktree < /dev/null))
        git push -q origin "$1:$1" """
    [commit] = project.run(command=["sh", "-ec", push, "agent", f"refs/heads/{branch}"])["result"]["commits"]
    project.review(check="test ! -f README")
    project.advance("merged", since="reviewed")
    assert project.remote_git("rev-parse", "refs/heads/main^2") == commit
    assert not (project.work / "gotcha").exists()


@pytest.mark.parametrize("flag", ["--branch", "--target", "--remote"])
def test_a_name_that_git_would_read_as_more_is_refused(project_at, flag):
    project = project_at("planned")
    for name in ("--upload-pack=touch gotcha", "-f", "a:main", "work/*", "refs/heads/main", "../remote.git", "a\nb"):
        flags = [f"{key}={value}" for key, value in {"--goal": "g", "--branch": "b", flag: name}.items()]
        complaint = project.refused("dispatch", "create", "d", "Do it.", *flags)
        assert ("no remote" if flag == "--remote" else "cannot name a branch") in complaint
    assert project.rows("dispatch") == []
