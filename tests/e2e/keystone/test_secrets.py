"""The values of secret-looking variables reach neither the screen nor the disk."""

import json

from harness import eventually
from keystone_mocks import MODEL_KEY, Model, stored_bytes
from keystone_support import PAUSE

START = ("run", "start", "r", "--directive", "d", "--")
SECRETS = {
    "ANTHROPIC_API_KEY": "sk-ant-hush01",
    "AWS_SECRET_ACCESS_KEY": "hush02/+=",
    "PGPASSWORD": 'hush03"quoted',
    "npm_config__authToken": "hush04",
    "DEPLOY_KEY": "first hush05 line\nsecond hush06 line",
    "DATABASE_URL": "postgres://me:hush07@db.invalid/app",
}


def test_secrets_are_masked_in_a_runs_output_arguments_and_notes(project_at):
    project = project_at("approved")
    project.settings = {**SECRETS, "KEYBOARD": "dvorak"}
    script = 'env; echo "$@"; echo "$DEPLOY_KEY" | tail -1; keystone mem add note "It is $ANTHROPIC_API_KEY"'
    words = [SECRETS["AWS_SECRET_ACCESS_KEY"], json.dumps(SECRETS["PGPASSWORD"]), "--api-key", "only-here-hush08"]
    result = project.keystone(*START, "sh", "-ec", script, "sh", *words)
    shown = project.text("run", "show", "r")
    assert result.returncode == 0
    assert "KEYBOARD=dvorak" in shown
    assert "hush" not in result.stdout + result.stderr + shown
    assert b"hush" not in stored_bytes(project)


def test_a_secret_that_comes_in_two_pieces_is_not_on_disk_during_the_run(project_at):
    project = project_at("approved")
    project.settings["API_TOKEN"] = "hush-and-more"
    script = f'printf "begun %.6s" "$API_TOKEN"; {PAUSE}; echo "${{API_TOKEN#??????}}"'
    with project.paused(*START, "sh", "-c", script):
        eventually(lambda: "begun" in project.ok("run", "show", "r")["result"]["output"])
        assert b"hush" not in stored_bytes(project)
    assert project.ok("run", "show", "r")["result"]["output"] == "begun ${API_TOKEN}\n"


def test_secrets_are_masked_in_a_check_that_still_gets_them_when_it_is_repeated(project_at):
    project = project_at("ran")
    project.settings["API_TOKEN"] = "hush01"
    project.review(check='env; test hush01 = "$API_TOKEN"')
    project.grant()
    project.push_file("main", "meanwhile")
    result = project.keystone("ledger", "merge", "d")
    assert (result.returncode, "API_TOKEN=${API_TOKEN}" in result.stderr) == (0, True)
    assert b"hush" not in stored_bytes(project)


def test_a_masked_check_is_never_run_in_the_place_of_the_real_one(project_at):
    project = project_at("ran")
    check = ("assurance", "review", "v", "--run", "d-run", "--check", "! grep -s test rival")
    project.ok(*check, env={"DB_PASSWORD": "test"})
    project.grant()
    project.push_file("main", "rival", "test\n")
    project.refused("ledger", "merge", "d")
    assert (project.merges(), project.spends()) == ([], 0)


def test_a_check_with_a_secret_of_its_own_can_land_on_a_moved_target(project_at):
    project = project_at("ran")
    check = "API_KEY=only-here-hush true"
    project.review(check=check)
    project.grant()
    project.push_file("main", "meanwhile")
    assert "review with it again" in project.refused("ledger", "merge", "d")
    project.review(review="again", check=check)
    project.advance("merged", since="reviewed")
    assert len(project.merges()) == 1
    assert b"hush" not in stored_bytes(project)


def test_a_prompt_is_kept_without_its_secrets(project_at):
    project = project_at("approved")
    project.settings = {"OPENAI_API_KEY": MODEL_KEY, "API_TOKEN": "hush01"}
    with Model().running() as model:
        project.run(command=["keystone", *model.call(text="Why is hush01 refused?", goal=None)])
    assert b"hush" not in stored_bytes(project)
