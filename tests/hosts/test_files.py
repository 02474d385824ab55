"""Files as premises: reservations, stale edits, the shell, and what is recorded."""

from agent import code_in

REFUSED = "kslate refused this edit: "


def test_an_edit_reserves_a_file_until_the_turn_or_the_task_ends(project, kind):
    agent, peer = project.agent(kind), project.peer()
    project.add_task("retry", "Retry more often")
    project.add_task("scale", "Add workers")
    agent.prompt()
    assert agent.name.startswith(f"{kind.name}-")

    # With no task, until the turn ends.
    agent.read("api.txt")
    agent.edit("api.txt", "timeout = 30", "timeout = 40")
    assert f"{REFUSED}{agent.name} holds api.txt until its turn ends" in peer.edit("api.txt", "40", "50")
    agent.end_turn()
    assert peer.edit("api.txt", "40", "50") == ""
    peer.end_turn()

    # With a task, beyond the turn.
    agent.prompt()
    agent.tool("kslate_take", id="retry")
    agent.read("client.txt")
    agent.edit("client.txt", "retries = 1", "retries = 2")
    agent.end_turn()
    assert f"{REFUSED}{agent.name} holds client.txt for the task retry" in peer.edit("client.txt", "2", "3")
    assert project.task("retry")["holder"] == agent.name

    # The host honours a refusal, of an edit and of a whole file.
    peer.tool("kslate_take", id="scale")
    peer.edit("server.txt", "2", "4")
    agent.prompt()
    agent.read("server.txt")
    refusal = f"{REFUSED}{peer.name} holds server.txt for the task scale"
    assert refusal in agent.edit("server.txt", "workers = 4", "workers = 8")
    assert refusal in agent.write("server.txt", "workers = 8\n")
    assert project.text("server.txt") == "workers = 4\n"
    assert project.authors("files", "hold", "HELD") == {agent.name, peer.name}

    # In another work tree, each is told of the overlap once, and neither is refused.
    tree = project.add_work_tree()
    distant = project.peer(tree)
    overlap = f"In the work tree {project.folder}, {agent.name} holds client.txt for the task retry"
    assert overlap in distant.edit("client.txt", "1", "9")
    distant.edit("notes.txt", "draft", "dropped")
    agent.read("notes.txt")
    overlap = f"In the work tree {tree}, {distant.name} holds notes.txt until its turn ends"
    assert overlap in agent.edit("notes.txt", "status = draft", "status = ready")
    agent.edit("notes.txt", "status = ready", "status = final")
    assert agent.times_told(overlap) == 1
    assert "status = final" in project.text("notes.txt")

    assert "Finished retry" in agent.tool("kslate_finish", result="It retries twice.")
    peer.edit("client.txt", "2", "3")
    assert project.text("client.txt") == "retries = 3\n"
    assert project.authors("tasks/retry", "result") == {agent.name}
    assert "the guard is off" not in agent.host.shown()


def test_a_change_to_a_file_that_was_read_stops_an_edit_and_a_finish(project, kind):
    agent, peer = project.agent(kind), project.peer()
    project.add_task("retry", "Retry within the timeout")
    agent.prompt()

    # The edit would apply, but it rests on a stale reading.
    agent.read("notes.txt")
    peer.edit("notes.txt", "nobody", "ada")
    peer.end_turn()
    refusal = agent.edit("notes.txt", "status = draft", "status = final")
    assert f"{REFUSED}notes.txt was changed by {peer.name} since you read it" in refusal
    assert "| -owner = nobody\n| +owner = ada" in refusal
    assert project.text("notes.txt") == "owner = ada\nstatus = draft\n"
    assert "kslate:" not in agent.read("notes.txt")
    agent.edit("notes.txt", "status = draft", "status = final")
    assert project.text("notes.txt") == "owner = ada\nstatus = final\n"

    # A file that was only read: the agent is told at its next call, once.
    agent.tool("kslate_take", id="retry")
    agent.read("api.txt")
    peer.edit("api.txt", "30", "5")
    changed = f"api.txt, which you read, was changed by {peer.name}"
    notice = agent.next_call()
    assert changed in notice
    assert "| -timeout = 30\n| +timeout = 5" in notice
    assert "kslate:" not in agent.next_call()
    assert agent.times_told(changed) == 1

    # Only the code in a notice shows that the model has seen it.
    assert "the task is not finished" in agent.tool("kslate_finish", result="Done.")
    refusal = agent.tool("kslate_finish", result="Done.", seen="guess")
    assert "the task is not finished" in refusal

    # A change just before the finish outdates the code, and the refusal brings the diff.
    peer.edit("api.txt", "5", "6")
    refusal = agent.tool("kslate_finish", result="Done.", seen=code_in(refusal))
    assert "the task is not finished" in refusal
    assert "+timeout = 6" in refusal
    assert project.task("retry")["state"] == "held"
    assert "Finished retry" in agent.tool("kslate_finish", result="Done.", seen=code_in(refusal))
    assert project.task("retry")["state"] == "done"

    peer.edit("api.txt", "6", "7")
    assert "kslate:" not in agent.next_call()


def test_shell_edits_are_noticed_afterwards_and_contents_are_never_recorded(project, kind):
    agent, peer = project.agent(kind), project.peer()
    (project.folder / "bump.sh").write_text("echo 'workers = 16' > server.txt\n")
    agent.prompt()

    # A command changes a file that another holds, first by name and then from inside a script.
    peer.edit("server.txt", "2", "4")
    held = f"but {peer.name} holds server.txt until its turn ends"
    assert f"Your command changed a file, {held}" in agent.shell("echo 'workers = 8' > server.txt")
    assert f"server.txt, which you read, was changed by {agent.name}" in peer.shell("true")
    assert f"A file changed while your command ran, {held}" in agent.shell("sh bump.sh")
    assert "| -workers = 8\n| +workers = 16" in peer.shell("true")

    # A command reserves a free file, and another's command is noticed too.
    agent.shell("echo 'retries = 77' > client.txt")
    assert f"{REFUSED}{agent.name} holds client.txt" in peer.edit("client.txt", "77", "3")
    agent.read("api.txt")
    peer.shell("sed -i s/30/60/ api.txt")
    assert f"api.txt, which you read, was changed by {peer.name}" in agent.next_call()

    # An ignored file is neither reserved nor watched.
    agent.write("private.env", "password = swordfish\n")
    agent.read("private.env")
    assert peer.edit("private.env", "swordfish", "marlin") == ""
    assert "kslate:" not in agent.next_call()

    agent.write("plan.txt", "codename = albatross\n")
    assert project.text("plan.txt") == "codename = albatross\n"
    in_history = bytes_in(project.store / "kslate-data")
    assert b"plan.txt" in in_history
    for content in (b"albatross", b"workers =", b"timeout =", b"retries ="):
        assert content not in in_history
    anywhere = bytes_in(project.store)
    for trace in (b"private.env", b"swordfish", b"marlin"):
        assert trace not in anywhere


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
