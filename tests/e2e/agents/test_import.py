"""`kslate task import`, from beads and from Taskmaster."""

import json

from harness import failure, pick

BEADS = ".beads/issues.jsonl"
TASKMASTER = ".taskmaster/tasks/tasks.json"


def bead(name, status="open", links=(), **members):
    dependencies = [{"issue_id": name, "depends_on_id": other, "type": kind} for kind, other in links]
    return {"id": name, "title": f"Do {name}", "status": status, "priority": 2, "dependencies": dependencies, **members}


def task(number, status="pending", needs=(), **members):
    return {"id": number, "title": f"Do {number}", "status": status, "dependencies": needs, **members}


def import_beads(project, *issues):
    project.write(BEADS, "".join(json.dumps(issue) + "\n" for issue in issues))
    return project.json("task", "import")


def import_taskmaster(project, content):
    project.write(TASKMASTER, json.dumps(content, indent=2))
    return project.json("task", "import")


def counts(report):
    return tuple(report.get(name, 0) for name in ("added", "updated", "unchanged"))


def graph(project):
    return {name: pick(found, "state", "needs") for name, found in project.tasks().items()}


def test_beads(project):
    issues = [
        bead("bd-2", "in_progress", [("blocks", "bd-1"), ("related", "bd-3")], description="Why", design="How"),
        bead("bd-1", "closed", close_reason="Merged", comments=[{"author": "ann", "text": "Mind the dates"}]),
        bead("bd-3", links=[("blocks", "bd-2"), ("blocks", "bd-gone")], priority=0),
        bead("bd-4", issue_type="epic", links=[("blocks", "bd-3")]),
        bead("bd-4.1", links=[("parent-child", "bd-4")]),
        bead("bd-5", "deferred"),
        bead("bd-6", "tombstone"),
        bead("bd-7", "closed", [("blocks", "bd-3")], updated_at="2025-03-02T10:00:00.123456-08:00"),
        bead("bd-7", updated_at="2025-03-02T11:00:00Z"),
    ]
    report = import_beads(project, *issues)
    assert counts(report) == (7, 0, 0) and "bd-gone" in report["remarks"][0]
    assert graph(project) == {
        "bd-1": ("done", []),
        "bd-2": ("ready", ["bd-1"]),
        "bd-3": ("blocked", ["bd-2"]),
        "bd-4": ("blocked", ["bd-3", "bd-4.1"]),
        "bd-4.1": ("blocked", ["bd-3"]),
        "bd-5": ("cancelled", []),
        "bd-7": ("done", ["bd-3"]),
    }
    taken = project.session().call("take").ok()
    assert all(part in taken for part in ("Task bd-2", "Why", "How", "related bd-3", "Merged"))
    history = project.ok("history", "tasks", "--json")
    assert counts(import_beads(project, *issues)) == (0, 0, 7)
    assert project.ok("history", "tasks", "--json") == history
    assert [note["text"] for note in project.json("task", "show", "bd-1")["notes"]] == ["ann: Mind the dates"]


def test_a_later_import_follows_the_file_and_keeps_what_was_done_here(project):
    project.add("own")
    import_beads(project, *map(bead, ["renamed", "closed", "edited", "finished"]))
    project.ok("task", "edit", "edited", "--title", "Mine")
    session = project.session()
    session.call("take", id="finished").ok()
    session.call("finish", result="Done").ok()
    later = [bead(name, title="New") for name in ("own", "renamed", "edited", "finished", "added")]
    import_beads(project, *later, bead("closed", "closed", [("blocks", "added")]))
    assert {name: pick(found, "title", "state", "needs") for name, found in project.tasks().items()} == {
        "own": ("Do own", "ready", []),
        "renamed": ("New", "ready", []),
        "edited": ("Mine", "ready", []),
        "finished": ("Do finished", "done", []),
        "added": ("New", "ready", []),
        "closed": ("Do closed", "done", ["added"]),
    }


def test_a_deferred_issue_that_is_closed_later_frees_what_needs_it(project):
    import_beads(project, bead("a", "deferred"), bead("b", links=[("blocks", "a")]))
    import_beads(project, bead("a", "closed"), bead("b", links=[("blocks", "a")]))
    assert project.states() == {"a": "done", "b": "ready"}


def test_a_removed_task_does_not_stop_a_later_import(project):
    import_beads(project, bead("a"))
    project.ok("task", "rm", "a")
    import_beads(project, bead("a"), bead("b"))
    assert project.states()["b"] == "ready"


def test_taskmaster_with_tags_and_subtasks(project):
    parts = [task(1, "done"), task(2, needs=[1]), task(3, needs=["2.2"])]
    master = [task(1, "done"), task(2, needs=[1], subtasks=parts, priority="high", testStrategy="Run it")]
    content = {
        "master": {"tasks": master, "metadata": {}},
        "feature/x": {"tasks": [task("1", "cancelled", subtasks=[task(1)]), task("2"), task("3", needs=["2"])]},
    }
    assert counts(import_taskmaster(project, content)) == (9, 0, 0)
    assert graph(project) == {
        "1": ("done", []),
        "2": ("blocked", ["1", "2.1", "2.2", "2.3"]),
        "2.1": ("done", ["1"]),
        "2.2": ("ready", ["2.1", "1"]),
        "2.3": ("blocked", ["2.2", "1"]),
        "feature-x:1": ("cancelled", []),
        "feature-x:1.1": ("cancelled", []),
        "feature-x:2": ("ready", []),
        "feature-x:3": ("blocked", ["feature-x:2"]),
    }
    assert project.tasks()["2.2"]["priority"] == 1 and "Run it" in project.tasks()["2"]["details"]
    assert counts(import_taskmaster(project, content)) == (0, 0, 9)


def test_taskmasters_legacy_layout_has_the_ids_of_the_master_tag(project):
    tasks = [task(1), task(2, needs=[1])]
    import_taskmaster(project, {"meta": {"projectName": "Shop"}, "tasks": tasks})
    assert graph(project) == {"1": ("ready", []), "2": ("blocked", ["1"])}
    assert counts(import_taskmaster(project, {"master": {"tasks": tasks}})) == (0, 0, 2)


def test_repeated_taskmaster_ids(project):
    content = {"tasks": [task(1, subtasks=[task(1, title="First"), task(1, title="Second")])]}
    assert import_taskmaster(project, content)["remarks"]
    assert [project.tasks()[name]["title"] for name in ("1.1", "1.1-2")] == ["First", "Second"]
    assert counts(import_taskmaster(project, content)) == (0, 0, 3)


def test_a_circle_in_the_file(project):
    report = import_taskmaster(project, {"tasks": [task(1, needs=[2]), task(2, needs=[1])]})
    assert "circle" in report["remarks"][0]
    assert sorted(project.states().values()) == ["blocked", "ready"]


def test_a_bad_file_is_explained_and_adds_nothing(project):
    assert "name the file" in failure(project.run("task", "import"), 2)
    assert "absent.json" in failure(project.run("task", "import", "absent.json"))
    good = json.dumps(bead("good")) + "\n"
    for text, cause in [
        (good + "<<<<<<< HEAD\n", "merge conflict"),
        (good + '{"id": "cut', "line 2"),
        (good + '{"title": "No id"}\n', "line 2"),
        (good + json.dumps(bead("a/b")), "a/b"),
        ('{\n  "name": "a package"\n}\n', "neither"),
    ]:
        assert cause in failure(project.run("task", "import", project.write("bad", text)))
    assert project.states() == {}
