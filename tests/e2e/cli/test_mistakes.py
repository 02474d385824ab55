"""What the commands say to a slip, and how they keep one from doing harm."""

import json
import subprocess

import pytest
from harness import OWNERS, cite, failure, kslate, output, token_of


@pytest.mark.parametrize("command", [[], ["put"], ["mcp"]], ids=str)
def test_help_is_a_command(command):
    assert output(kslate("help", *command)) == output(kslate(*command, "--help"))


def test_whoami(gateway):
    guest = gateway.client("guest")
    told = guest.get("/v1/whoami").ok()
    assert output(guest.cli("whoami")) == f"apikey:guest ({told['identity_strength']})\n"
    assert json.loads(output(guest.cli("whoami", "--json"))) == told
    assert failure(gateway.client("nobody").cli("whoami")).startswith("UNAUTHENTICATED: ")


@pytest.mark.parametrize(
    ("arguments", "slip", "help_given"),
    [
        ("histroy jobs/job-0", "histroy", "did you mean 'history'?"),
        ("help histroy", "histroy", "did you mean 'history'?"),
        ("frobnicate", "frobnicate", "whoami, classes, get"),
        ("put jobs/job-0 x 1 --expected-verison 0", "--expected-verison", "did you mean '--expected-version'?"),
        ("get jobs/job-0 --frobnicate", "--frobnicate", "--json"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion_or_the_choices(gateway, arguments, slip, help_given):
    complaint = failure(gateway.client().cli(*arguments.split()), 2)
    assert f"'{slip}'" in complaint and help_given in complaint


def test_a_mistyped_field_gets_the_choices(job):
    job.put("memo", "m").ok()
    for arguments in [
        ("get", job.name, "pln"),
        ("put", job.name, "pln", "p"),
        ("blame", job.name, "pln"),
        ("ls", "jobs", "--where", "pln=p"),
    ]:
        complaint = failure(job.client.cli(*arguments))
        assert "pln" in complaint and "plan, steps, status" in complaint


def test_a_value_outside_the_enum_is_no_empty_listing(gateway):
    for command in [("ls", "jobs"), ("claim", "jobs", "work", "--next")]:
        complaint = failure(gateway.client("both").cli(*command, "--where", "status=opn"))
        assert complaint.startswith("MALFORMED: ") and all(word in complaint for word in ("opn", "open", "resolved"))


def test_an_author_without_a_provider_is_no_empty_history(job):
    job.by("worker/2").put("memo", "m").ok()
    for target in (job.name, "jobs"):
        complaint = failure(job.client.cli("history", target, "--author", "worker/2"))
        assert complaint.startswith("MALFORMED: ") and "'apikey:worker/2'" in complaint
    assert "memo" in output(job.client.cli("history", job.name, "--author", "apikey:worker/2"))


def test_a_replayed_spend_is_no_success(change):
    change.grant("deploy").ok()
    spend = ("spend", change.name, "permit", "deploy", "--idempotency-key", change.name)
    holder = change.by("worker/0").client
    output(holder.cli(*spend))
    assert failure(holder.cli(*spend)).startswith("ALREADY_SPENT: ")
    as_json = holder.cli(*spend, "--json")
    assert (as_json.returncode, json.loads(as_json.stdout)["error"]) == (1, "ALREADY_SPENT")


def test_verify_sends_each_gateway_only_its_own_token(serve):
    here, there = serve(policy=OWNERS), serve(policy=OWNERS)
    far_row, own_row = (cite(gateway.client().record("papers/1").put("note", 1).ok()) for gateway in (there, here))
    cites = [far_row | {"store": "far-off.eu"}, own_row | {"store": "self"}]
    here.client().record("changes/1").put("note", 1, cites=cites).ok()
    verify = ("verify", "--with", f"far-off.eu={there.url}", "--with", f"self={here.url}/")
    variable = "KSLATE_APIKEY_FAR_OFF_EU"

    def run(token=None):
        return here.client().cli(*verify, env={variable: token} if token else None)

    # The main token would be good there too, so each failure shows that it was not sent.
    assert variable in failure(run(), 2)
    assert "UNAUTHENTICATED" in failure(run("wrong"))
    assert "checked 2 citations" in output(run(token_of("both")))


@pytest.mark.parametrize("template", ["starter", "tasks"])
def test_init_keeps_the_keys_and_the_store_out_of_git(tmp_path, template):
    def git(*arguments):
        return output(subprocess.run(["git", *arguments], cwd=tmp_path, capture_output=True, text=True))

    new, old = tmp_path / "new", tmp_path / "old"
    output(kslate("init", "--template", template, new))
    (new / "kslate-data").mkdir()
    (new / "kslate-data" / "kslate.db").touch()
    git("init", "--quiet")
    assert git("ls-files", "--others", "--exclude-standard").split() == ["new/.gitignore", "new/policy.yaml"]
    old.mkdir()
    (old / ".gitignore").write_text("mine\n")
    output(kslate("init", "--template", template, old))
    assert (old / ".gitignore").read_text() == "mine\n"
