"""`kslate setup` and `kslate doctor`."""

import json
import re
import subprocess
import tomllib

import pytest
from coding_agents import HOSTS, NOTHING, Session
from harness import KSLATE, eventually, failure, kslate
from mcp_client import is_locked

ALL_HOSTS = ["--host", ",".join(HOSTS)]
SETTINGS = ".claude/settings.json"
CODEX_CONFIG = ".codex/config.toml"
OWN_HOOK = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "./check \\u00e9"}]}'
USERS_FILES = {
    "spaces": {
        SETTINGS: f'{{\n    "price": 1.50,\n    "hooks": {{\n        "PreToolUse": [{OWN_HOOK}]\n    }}\n}}\n',
        ".mcp.json": '{"mcpServers":{"other":{"command":"other"}}}',
        ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n    "stop": [{ "command": "./bell" }]\n  }\n}\n',
        CODEX_CONFIG: '# Mine\n[mcp_servers.other]\ncommand = "x" # Why\n\n[mcp_servers.other.env]\nA = "é"\n',
    },
    "windows": {
        SETTINGS: '\ufeff{\r\n\t"model": "big",\r\n\t"env": {\r\n\t\t"A": "é"\r\n\t}\r\n}\r\n',
        CODEX_CONFIG: '\ufeffmodel = "big"\r\n\r\n[features]\r\nx = true\r\n',
    },
    "comments": {
        ".gemini/settings.json": '// Ours\n{\n  /* "hooks": {} */\n  "url": "http://x//y" // The last\n}\n// End\n',
        ".cursor/mcp.json": '{\n  "mcpServers": {\n    "other": {}, // Kept\n  },\n}\n',
    },
}


def is_within(part, whole):
    rest = iter(whole)
    return all(byte in rest for byte in part)


def faults(repository):
    report = json.loads(repository.run("doctor", "--json").stdout)
    return "\n".join(finding["text"] for finding in report["findings"] if finding["level"] == "todo")


def test_what_setup_writes_can_be_committed_repeated_and_removed(repository):
    repository.write("deep/down/file", "")
    before = repository.files()
    repository.ok("setup", *ALL_HOSTS, cwd="deep/down")
    wired = repository.files()
    written = b"".join(filter(None, wired.values())).decode()
    assert not re.search(r'["\s]/\w|ksl_', written)
    servers = {
        "claude": json.loads(wired[".mcp.json"])["mcpServers"],
        "codex": tomllib.loads(wired[CODEX_CONFIG].decode())["mcp_servers"],
        "gemini": json.loads(wired[".gemini/settings.json"])["mcpServers"],
        "cursor": json.loads(wired[".cursor/mcp.json"])["mcpServers"],
    }
    for host in HOSTS:
        assert servers[host]["kslate"]["args"] == ["mcp", "--host", host]
        assert f"kslate hook {host}" in written
    assert repository.home.stat().st_mode & 0o077 == 0
    repository.add("kept")

    assert "wired already" in repository.ok("setup", *ALL_HOSTS)
    assert repository.files() == wired
    repository.ok("setup", "--remove", "--host", "codex")
    assert repository.files() == {name: text for name, text in wired.items() if not name.startswith(".codex")}
    repository.ok("setup", "--remove")
    assert repository.files() == before
    assert "nothing to remove" in repository.ok("setup", "--remove")
    assert repository.states() == {"kept": "ready"}


@pytest.mark.parametrize("style", USERS_FILES)
def test_setup_only_adds_bytes_and_remove_takes_them_out(repository, style):
    for name, text in USERS_FILES[style].items():
        repository.write(name, text).chmod(0o640)
    before = repository.files()
    repository.ok("setup", *ALL_HOSTS)
    for name, text in USERS_FILES[style].items():
        wired = repository.text(name)
        assert "kslate" in wired and is_within(text, wired)
        assert (repository.path / name).stat().st_mode & 0o777 == 0o640
        if style == "windows":
            assert wired.count("\n") == wired.count("\r\n") and "\n " not in wired
        if style != "comments":
            (tomllib if name == CODEX_CONFIG else json).loads(wired.removeprefix("\ufeff"))
    repository.ok("setup", "--remove")
    assert repository.files() == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".gemini/settings.json", '{\n  "a": 1\n  "b": 2\n}', "line 3"),
        (".gemini/settings.json", "[]", "JSON object"),
        (".cursor/hooks.json", '{"hooks": []}', '"hooks" must be an object'),
        (SETTINGS, '{"hooks": {"Stop": {}}}', '"Stop" must be an array'),
        (SETTINGS, "{}".encode("utf-16"), "UTF-8"),
        (CODEX_CONFIG, 'a = 1\nb = "open\n', "line 2"),
        (CODEX_CONFIG, 'mcp_servers = { other = { command = "x" } }\n', "[mcp_servers.NAME]"),
        (CODEX_CONFIG, '[mcp_servers.kslate]\ncommand = "mine"\n', "did not write"),
        (".mcp.json", '{"mcpServers": {"kslate": {"command": "kslate", "args": ["mcp", "--local"]}}}', "did not write"),
    ],
)
def test_a_file_that_cannot_be_merged_is_named_and_nothing_changes(repository, name, content, cause):
    repository.write(name, content)
    before = repository.files()
    error = failure(repository.run("setup", *ALL_HOSTS))
    assert name in error and cause in error
    assert not repository.home.exists()
    repository.run("setup", "--remove")
    assert repository.files() == before


def test_remove_takes_the_sub_tables_of_its_own_server_only(repository):
    repository.ok("setup", "--host", "codex")
    later = '[mcp_servers.other.env]\nB = "2"\n'
    own = '[mcp_servers.kslate.env]\nA = """\n[x]\n"""\n[mcp_servers.kslate.tools.kslate_take]\nask = false\n'
    repository.write(CODEX_CONFIG, repository.text(CODEX_CONFIG) + later + own)
    assert "wired already" in repository.ok("setup", "--host", "codex")
    repository.ok("setup", "--remove")
    assert repository.text(CODEX_CONFIG) == later


def test_setup_writes_through_no_link_that_leaves_the_work_tree(repository, tmp_path):
    (tmp_path / "dotfiles").mkdir()
    (repository.path / ".claude").symlink_to(tmp_path / "dotfiles")
    assert "outside the work tree" in failure(repository.run("setup", "--host", "claude"))
    assert not any((tmp_path / "dotfiles").iterdir())


def test_commands_say_what_to_do_before_setup(repository, tmp_path):
    for command in (["setup"], ["doctor"], ["task", "ls"], ["studio"]):
        assert "not a git repository" in failure(kslate(*command, cwd=tmp_path))
    for command in (["task", "ls"], ["status"], ["tell", "all", "hello"]):
        assert "run `kslate setup`" in failure(repository.run(*command))
    assert "kslate setup" in faults(repository)
    assert not repository.home.exists()


def test_work_trees_share_a_store_that_survives_git_clean(project):
    project.commit()
    linked = project.work_tree()
    linked.add("shared")
    for tree in (project, linked):
        tree.git("clean", "-xdff")
        assert tree.states() == {"shared": "ready"}
        assert tree.git("status", "--porcelain", "--ignored") == ""
    linked.ok("doctor")


@pytest.mark.parametrize("folder", [".", "team"])
def test_the_store_of_mcp_local_survives_git_clean(repository, folder):
    repository.ok("init", "--template", "tasks", folder)
    repository.commit()
    agent = repository.mcp("--local", folder)
    agent.call("put", record="tasks/kept", field="title", value="Kept", expected_version=0).ok()
    agent.finish()
    repository.git("clean", "-xdf")
    assert repository.git("status", "--porcelain") == ""
    repository.ok("mcp", "--local", folder)
    assert repository.mcp("--local", folder).call("read", record="tasks/kept", field="title").ok()["value"] == "Kept"


def test_the_store_of_serve_survives_git_clean(repository):
    repository.ok("init")
    command = [KSLATE, "serve", "--policy", "policy.yaml", "--apikeys", "keys.yaml", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=repository.path, stderr=subprocess.PIPE, text=True) as gateway:
        try:
            assert any("listening" in line for line in gateway.stderr)
        finally:
            gateway.terminate()
    repository.commit()
    assert "kslate-data" not in repository.git("ls-files")
    repository.git("clean", "-xdf")
    repository.ok("verify", "--store", "kslate-data")


def test_a_team_mates_clone_warns_until_it_is_set_up(project):
    project.add("mine")
    project.commit()
    clone = project.clone()
    told = Session(clone, "claude", "early").edit("a.txt", clone.text("a.txt"))
    assert not told.refusal and "kslate setup" in told.warning
    clone.ok("setup")
    assert clone.git("status", "--porcelain") == ""
    assert clone.states() == {}
    assert clone.session().edit("a.txt", "newer\n") == NOTHING


def test_clones_share_a_gateway(project, serve, tmp_path):
    project.ok("init", "--template", "project", tmp_path / "team")
    keys = (tmp_path / "team/keys.yaml").read_text()
    entry, powerless = project.ok("keygen", "team/bob", "--agents"), project.ok("keygen", "team/eve")
    ann, bob, eve = ({"KSLATE_APIKEY": re.search(r"ksl_\w+", text)[0]} for text in (keys, entry, powerless))
    gateway = serve(policy=(tmp_path / "team/policy.yaml").read_text(), keys=keys + entry + powerless)
    project.add("local")
    project.commit()
    clone = project.clone()
    assert "KSLATE_APIKEY" in failure(clone.run("setup", "--server", gateway.url), 2)
    assert "--agents" in failure(clone.run("setup", "--server", gateway.url, env=eve))
    assert not clone.home.exists()
    project.ok("setup", "--server", gateway.url, env=ann)
    clone.ok("setup", "--server", gateway.url, env=bob)
    assert clone.git("status", "--porcelain") == ""

    first, second = project.session().start_task("shared"), clone.session()
    assert first.edit("a.txt", "mine\n") == NOTHING
    told = second.edit("a.txt", "theirs\n")
    assert not told.refusal and first.name in told.context
    assert clone.tasks()["shared"]["holder"] == first.name
    clone.ok("tell", "shared", "Hello")
    assert "person bob" in first.look_around().context
    gateway.kill()
    told = second.edit("b.txt", "theirs\n")
    assert not told.refusal and "guard is off" in told.warning
    assert "guard is off" in faults(clone)
    project.ok("setup", "--local")
    assert project.states() == {"local": "ready"}


def test_doctor_names_each_fault_with_its_cure(project):
    assert "Claude Code is wired" in project.ok("doctor")
    assert "commit these" in project.ok("doctor")
    project.commit()
    assert "commit these" not in project.ok("doctor")

    project.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in faults(project)
    settings = json.loads(project.text(SETTINGS))
    del settings["hooks"]["Stop"]
    project.write(SETTINGS, json.dumps(settings))
    assert "only partly wired; run `kslate setup --host claude`" in faults(project)

    assert "/hooks" in project.ok("setup", "--host", "codex")
    assert "Codex" not in faults(project)
    (project.path.parent / ".codex").mkdir()
    assert "Codex is wired, but it skips hooks until you trust them" in faults(project)
    (project.path.parent / "bin/kslate").unlink()
    assert "not on the PATH" in faults(project)
    failure(project.run("doctor"))


def test_a_missing_program_leaves_a_warning_and_no_refusal(project):
    command = json.loads(project.text(SETTINGS))["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    ran = subprocess.run(["/bin/sh", "-c", command], env={"PATH": str(project.path)}, capture_output=True, check=True)
    assert "guard is off" in json.loads(ran.stdout)["systemMessage"]


def test_the_gateway_ends_with_the_guard(project):
    announcement = project.home / "kslate-data/gateway.url"
    project.ok("setup", "--remove")
    assert not is_locked(project.home / "guard.lock")
    eventually(lambda: not is_locked(announcement))
