"""Agents that die or idle, and a guard that cannot work."""

import contextlib
import os
import re
import signal
import subprocess

from codex import Codex
from host import is_running
from project import eventually


@contextlib.contextmanager
def frozen(pid):
    """Stops an MCP process, so that it does not see its input close and outlives its host. Kills it afterwards."""
    process = os.pidfd_open(pid)
    signal.pidfd_send_signal(process, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(process, signal.SIGKILL)
        os.close(process)


def test_a_killed_host_frees_its_task_and_its_files(project, kind):
    agent, peer = project.agent(kind), project.peer()
    project.add_task("retry", "Retry more often")
    agent.prompt()
    agent.tool("kslate_take")
    agent.write("backoff.txt", "factor = 2\n")
    assert project.reserved() == {agent.name: ["backoff.txt"]}

    (server,) = agent.host.mcp_processes()
    with frozen(server):
        agent.host.kill(spare=[server])
        # The leases last ten minutes, which is longer than this waits.
        eventually("the files are free", lambda: not project.reserved())
        # Even a stopped MCP process of Codex ends when Codex dies.
        assert is_running(server) or kind is Codex
    assert "its agent's host was killed" in peer.tool("kslate_take", id="retry", wait_seconds=50)
    assert project.task("retry")["holder"] == peer.name
    assert peer.edit("backoff.txt", "2", "3") == ""


def test_an_idle_agents_task_and_files_lapse_while_its_mcp_process_lives(project, kind):
    project.stop_guard()
    policy = project.store / "policy.yaml"
    policy.write_text(policy.read_text().replace("lease: 10m", "lease: 2s"))
    agent = project.agent(kind)
    project.add_task("retry", "Retry more often")
    agent.prompt()

    # In this order, no step fails if a slow machine lets a lease lapse early.
    agent.write("backoff.txt", "factor = 2\n")
    assert "Task retry" in agent.tool("kslate_take")
    agent.end_turn()
    assert project.authors("files", "hold") == {agent.name}
    (server,) = agent.host.mcp_processes()

    eventually("the leases have lapsed", lambda: project.task("retry")["state"] != "held" and not project.reserved())
    peer = project.peer()
    assert peer.edit("backoff.txt", "2", "3") == ""
    assert "Task retry" in peer.tool("kslate_take", id="retry", wait_seconds=50)
    assert is_running(server)

    agent.prompt()
    assert "you hold no task" in agent.tool("kslate_finish", result="Done.")
    assert agent.times_told("You no longer hold the task retry") == 1


def use_shared_gateway(project, name):
    """Starts a gateway, points the project at it, and returns its process and its URL."""
    folder = project.scratch / name
    folder.mkdir()
    project.kslate("init", "--template", "project", folder=folder)
    token = re.search(r"ksl_\w+", (folder / "keys.yaml").read_text())[0]
    flags = ["--policy", "policy.yaml", "--apikeys", "keys.yaml", "--listen", "127.0.0.1:0"]
    gateway = project.start("serve", *flags, folder=folder, stderr=subprocess.STDOUT)
    url = next(found[0] for line in gateway.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
    project.kslate("setup", "--host", "claude", "--server", url, environment={"KSLATE_APIKEY": token})
    return gateway, url


def test_editing_goes_on_without_the_guard_and_the_user_is_warned(project, kind):
    def assert_unguarded(path, cause):
        agent.write(path, "written\n")
        assert project.text(path) == "written\n"
        # In quotes, the words are only part of a hook's command, which a host may show too.
        warning = re.compile(f'(?<!")kslate: the guard is off.*{cause}')
        agent.host.wait_for(f"showed {warning.pattern}", lambda: warning.search(agent.host.shown()))

    project.uninstall()
    agent = project.agent(kind)
    agent.prompt()
    assert_unguarded("no-program.txt", "Is it on the PATH")
    project.install()

    # The local gateway cannot start.
    project.stop_guard()
    (project.store / "policy.yaml").write_text("kind: [\n")
    assert_unguarded("broken.txt", "the gateway did not start")

    # A shared gateway is gone.
    gateway, url = use_shared_gateway(project, "gone")
    gateway.kill()
    gateway.wait()
    assert_unguarded("gone.txt", re.escape(url))

    # With a gateway that works, the same session is guarded again.
    gateway, url = use_shared_gateway(project, "hung")
    peer = project.peer()
    peer.edit("server.txt", "2", "4")
    agent.read("server.txt")
    assert f"{peer.name} holds server.txt" in agent.edit("server.txt", "workers = 4", "workers = 8")

    # It accepts connections and never answers.
    gateway.send_signal(signal.SIGSTOP)
    assert_unguarded("hung.txt", re.escape(url))
