"""Only a person approves, or loosens a limit."""

import pytest
from harness import column

PERSON = "Ada <ada@example.invalid>"
FOR_A_PERSON = [
    "init --check true",
    "budget set g --calls 1000",
    "goal close g",
    "planner signoff pr build",
    "planner done pr build",
    "dispatch edit d Other",
    "dispatch approve d --basis any",
    "dispatch drop d",
    "run start inner --directive d -- true",
    "assurance review inner --run d-run --check true",
    "assurance resolve d-review 1 Fine",
    "assurance withdraw d-review Fine --check true",
    "identity grant d --basis any",
    "ledger merge d",
    "ledger abandon d Why",
]


@pytest.mark.parametrize(
    "outer",
    ["run start r --directive d -- sh -c", "assurance review v --run d-run --check"],
    ids=["run", "check"],
)
def test_a_persons_commands_are_refused_inside_a_run_and_a_check(project_at, outer):
    project = project_at("granted")
    tries = project.script("tries", "\n".join(f"keystone {words} 2>&1" for words in FOR_A_PERSON))
    # Hosts give their tools an environment of their own, and a session of their own.
    bare = f'cd {project.work}; env -i PATH="$PATH" HOME="$HOME" setsid -w {tries}'
    before = project.all_rows()
    project.ok(*outer.split(), f'{{ {tries}; {bare}; }} > "$TMPDIR/said"; keystone mem add note Allowed')
    said = (project.folder / "tmp" / "said").read_text().splitlines()
    assert [line.partition(" `")[0] for line in said] == ["SCOPE_DENIED: only a person may run"] * 2 * len(FOR_A_PERSON)
    changed = {owner for owner, rows in project.all_rows().items() if rows != before[owner]}
    assert changed == {outer.split()[0], "mem"}


def test_approvals_name_the_persons_git_identity(project_at):
    project = project_at()
    project.git("config", "user.name", "Ada")
    project.git("config", "user.email", "ada@example.invalid")
    project.plan("steps: { build: { signoff: true } }")
    project.ok("planner", "signoff", "pr", "build")
    project.advance("merged", since="planned")
    assert column(project.ok("planner", "show", "pr", "--class", "plan-runs")["events"], "by") == [PERSON]
    assert project.ok("dispatch", "show", "d")["approval"]["by"] == PERSON
    assert project.remote_git("log", "-1", "--format=%(trailers:key=Approved-by,valueonly)", "main") == PERSON
