"""The heads that each merge puts into git, and how `audit` checks the stores against them."""

import json
import shutil

import pytest
from harness import ROOT, kslate, output, pick, sql
from keystone_delivery import EVIDENCE
from keystone_mocks import GITHUB_TOKEN, REPOSITORY, GitHub
from keystone_support import GATEWAY_KEYS, GATEWAY_TOKENS, OWNERS, PATH_OWNERS, Project, prepared

# On one worker, so that `history` is made once.
pytestmark = pytest.mark.xdist_group("anchors")


class History:
    """A project with the notes `first` and `second`, and then the merge of `d`.

    Nothing cites a note, so only a head shows that one is lost. `early` is a copy from between the notes.
    """

    def __init__(self, tmp_path_factory):
        self.project = prepared(tmp_path_factory, "granted")
        self.project.ok("mem", "add", "first", "Greet in English.")
        self.early = self.project.copy(tmp_path_factory.mktemp("early"))
        self.project.ok("mem", "add", "second", "Never greet twice.")
        self.project.advance("closed", since="granted")
        self.saved = self.project.copy(tmp_path_factory.mktemp("saved"))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return History(tmp_path_factory)


@pytest.fixture
def landed(history):
    """The project just after the merge, in the folder in which it made that."""
    shutil.rmtree(history.project.folder)
    return history.saved.copy(history.project.folder)


@pytest.fixture
def moved(history, tmp_path):
    """The same, in another folder."""
    return history.saved.copy(tmp_path)


@pytest.fixture
def early(history, tmp_path_factory):
    return history.early.copy(tmp_path_factory.mktemp("early"))


def trailers(project, key):
    message = project.remote_git("log", "-1", "--format=%B", "main")
    lines = project.git("interpret-trailers", "--parse", stdin=message + "\n").splitlines()
    return [line.removeprefix(f"{key}: ") for line in lines if line.startswith(f"{key}: ")]


def evidence(project):
    return json.loads(project.remote_git("show", f"{EVIDENCE}:{project.head()}.json"))


def by_owner(anchors):
    return dict(anchor.split(" ", 1) for anchor in anchors)


def head_of(store):
    """As a trailer has it."""
    return " ".join(output(kslate("head", "--store", store)).splitlines()[:4])


def coverage(project, *flags):
    """How many merges' heads a passing audit checked, and how many it could not."""
    return pick(project.ok("audit", *flags)["heads"], "checked", "unchecked")


def fault(project, owner="mem"):
    """The first complaint of a failing audit, which must name the last merge. All must name this store."""
    report = project.report("audit")
    problems = report["heads"]["problems"]
    assert all(f" of {owner} " in problem for problem in problems)
    assert project.head()[:12] in problems[0]
    assert not report["ok"]
    return problems[0]


def back_up(store, folder):
    output(kslate("backup", folder, "--store", store))
    return folder


def restore(backup, store):
    shutil.rmtree(store)
    output(kslate("restore", backup, "--store", store))


def remove_first_note(store):
    sql(store, "DELETE FROM rows WHERE chain IN (SELECT id FROM chains WHERE record = 'notes/first')")
    for table in ("chains", "entries"):
        sql(store, f"DELETE FROM {table} WHERE record = 'notes/first'")


def deliver(project, directive):
    project.git("pull", "-q", "origin", "main")
    project.advance("merged", since="planned", directive=directive)


def test_a_merge_has_the_head_of_each_store_with_rows_as_a_trailer(landed):
    heads, published = by_owner(trailers(landed, "Keystone-Head")), evidence(landed)
    assert list(heads) == list(by_owner(published["heads"])) == sorted([*PATH_OWNERS, "mem"])
    assert heads["mem"] == head_of(landed.store("mem"))
    assert trailers(landed, "Keystone-Clone") == [published["clone"]]
    assert trailers(landed, "Directive") == ["d"]


def test_the_heads_in_the_evidence_also_cover_the_outcome(landed):
    last = max(position for position, row in enumerate(landed.rows("ledger"), 1) if row["field"] == "outcome")
    anchors = trailers(landed, "Keystone-Head"), evidence(landed)["heads"]
    in_merge, in_evidence = (int(by_owner(each)["ledger"].split()[1]) for each in anchors)
    assert in_merge < last <= in_evidence


def test_audit_passes_after_more_work(landed):
    assert coverage(landed) == (1, 0)
    landed.ok("mem", "add", "third", "Greet once.", "--replaces", "second")
    deliver(landed, "e")
    assert coverage(landed) == (2, 0)
    assert coverage(landed, "--since", landed.remote_git("rev-parse", "main^")) == (1, 0)


def test_audit_passes_after_a_move_git_clean_and_another_init(moved):
    moved.git("clean", "-xdff")
    moved.ok("init")
    assert coverage(moved) == (1, 0)


def test_a_removed_record_fails_audit_and_verify(landed):
    remove_first_note(landed.store("mem"))
    problem = fault(landed)
    assert "changed or removed" in problem
    assert f"FAILED {problem}" in landed.keystone("audit").stdout
    assert landed.report("verify")["problems"][0].startswith("mem: ")


def test_an_edit_that_leaves_the_head_as_it_was_fails_the_audit(landed):
    sql(landed.store("mem"), "UPDATE rows SET payload = replace(payload, 'Never', 'Always')")
    [problem] = landed.report("audit")["heads"]["problems"]
    assert ("store of mem" in problem, "notes/second" in problem) == (True, True)


def test_a_store_that_was_rolled_back_fails_the_audit(landed, early):
    landed.restore("mem", early)
    assert "rolled back" in fault(landed)


def test_a_consistent_rewrite_passes_verify_and_fails_the_audit(landed, early):
    early.ok("mem", "add", "second", "Always greet twice.")
    landed.restore("mem", early)
    assert landed.ok("verify")["ok"]
    assert "changed or removed" in fault(landed)


def test_the_trailers_show_a_rollback_although_the_evidence_was_published_anew(landed, early):
    landed.restore("mem", early)
    landed.remote_git("update-ref", "-d", EVIDENCE)
    landed.merge()
    assert by_owner(evidence(landed)["heads"])["mem"] == head_of(early.store("mem"))
    assert "rolled back" in fault(landed)


@pytest.mark.parametrize("place", ["landed", "moved"])
def test_a_store_that_was_deleted_or_replaced_fails_the_audit(request, place):
    project = request.getfixturevalue(place)
    shutil.rmtree(project.store("mem"))
    assert "missing" in fault(project)
    project.ok("init", "--recreate")
    fault(project)


def test_a_deleted_store_of_the_path_fails_the_audit(landed):
    shutil.rmtree(landed.store("identity"))
    assert "missing" in fault(landed, "identity")
    landed.ok("init", "--recreate")
    fault(landed, "identity")


def test_after_the_loss_of_all_stores_audit_checks_no_head_and_verify_fails(landed):
    shutil.rmtree(landed.stores)
    landed.ok("init")
    assert coverage(landed) == (0, 1)
    assert "missing" in landed.report("verify")["problems"][0]


def test_stores_that_were_all_given_new_ids_fail_the_audit(landed):
    for owner in OWNERS:
        sql(landed.store(owner), "UPDATE origin SET content = json_set(content, '$.id', lower(hex(randomblob(12))))")
    assert landed.report("audit")["heads"]["problems"]


def test_a_rewrite_after_a_whole_restore_is_not_blamed_on_the_restore(landed, tmp_path):
    restore(back_up(landed.store("mem"), tmp_path / "backup"), landed.store("mem"))
    remove_first_note(landed.store("mem"))
    assert "changed or removed" in fault(landed)


def test_a_restore_that_lost_nothing_passes(landed, tmp_path):
    for owner in ("identity", "mem"):
        restore(back_up(landed.store(owner), tmp_path / owner), landed.store(owner))
    assert coverage(landed) == (1, 0)


def test_a_restore_that_lost_rows_is_reported_as_one_and_later_merges_pass(landed, early):
    restore(back_up(early.store("mem"), early.folder / "backup"), landed.store("mem"))
    assert "restored at" in fault(landed)
    accepted = landed.head()
    deliver(landed, "e")
    assert "/restored/" in by_owner(trailers(landed, "Keystone-Head"))["mem"]
    assert coverage(landed, "--since", accepted) == (1, 0)


def test_a_backup_that_was_put_in_a_stores_place_is_reported_as_one(landed, early):
    shutil.rmtree(landed.store("mem"))
    back_up(early.store("mem"), landed.store("mem"))
    assert "is a backup" in fault(landed)


def test_a_clone_without_stores_audits_and_says_what_it_could_not_check(landed):
    clone = landed.clone("fresh")
    assert coverage(clone) == (0, 1)
    assert "this clone does not have" in clone.text("audit")
    assert not clone.stores.exists()


def test_a_new_clone_in_the_place_of_the_one_that_merged_passes(landed):
    shutil.rmtree(landed.work)
    landed.git("clone", "-q", landed.remote, landed.work, cwd=landed.folder)
    landed.ok("init")
    assert coverage(landed) == (0, 1)


def test_two_clones_each_check_their_own_merges(landed):
    other = landed.clone("other")
    other.ok("init")
    other.ok("goal", "create", "g", "Greet the users")
    deliver(other, "e")
    assert coverage(landed) == coverage(other) == (1, 1)


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merge_on_github_is_anchored(project_at, method):
    project = project_at("granted")
    project.settings["GITHUB_TOKEN"] = GITHUB_TOKEN
    with GitHub(project).running() as github:
        project.ok("ledger", "merge", "d", "--github", REPOSITORY, "--github-api", github.url, "--merge-method", method)
    assert ("commit_message" in github.sent("PUT")[0].body) == (method != "rebase")
    assert list(by_owner(trailers(project, "Keystone-Head"))) == ([] if method == "rebase" else sorted(PATH_OWNERS))
    assert coverage(project) == (1, 0)
    project.restore("identity", project_at("granted"))
    assert "rolled back" in fault(project, "identity")


def test_an_owner_at_a_gateway_is_anchored_and_checked(project_at, serve):
    project = project_at("granted")
    gateway = serve(policy=project.text("policy", "mem"), keys=GATEWAY_KEYS)
    project.settings.update(GATEWAY_TOKENS)
    project.ok("init", "--gateway", f"mem={gateway.url}")
    for note in ("first", "second"):
        project.ok("mem", "add", note, "Greet in English.")
    project.merge()
    assert coverage(project) == (1, 0)
    gateway.stop()
    assert by_owner(trailers(project, "Keystone-Head"))["mem"] == head_of(gateway.store)
    assert "could not be checked" in fault(project)
    remove_first_note(gateway.store)
    project.ok("init", "--gateway", f"mem={gateway.start().url}")
    assert "changed or removed" in fault(project)


def test_a_shared_gateway_that_is_away_fails_the_audit_of_another_clone(project_at, serve):
    project = project_at("granted")
    gateway = serve(policy=project.text("policy", "mem"), keys=GATEWAY_KEYS)
    other = project.clone("other")
    for clone in (project, other):
        clone.settings.update(GATEWAY_TOKENS)
        clone.ok("init", "--gateway", f"mem={gateway.url}")
    project.ok("mem", "add", "first", "Greet in English.")
    project.merge()
    assert coverage(other) == (0, 1)
    gateway.stop()
    assert gateway.url in other.report("audit")["heads"]["problems"][0]


def test_a_lost_store_that_has_no_part_in_the_change_does_not_stop_its_merge(early):
    shutil.rmtree(early.store("mem"))
    early.merge()
    assert list(by_owner(trailers(early, "Keystone-Head"))) == sorted(PATH_OWNERS)


def test_stores_of_format_1_are_anchored_by_their_next_merge(tmp_path):
    project = Project.create(tmp_path, init=False)
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1/keystone.tar.xz", project.work)
    # The stores also have a merge in a repository that was not kept.
    since = ("--since", project.head())
    project.advance("closed")
    assert list(by_owner(trailers(project, "Keystone-Head"))) == OWNERS
    assert coverage(project, *since) == (1, 0)
    assert project.ok("verify")["ok"]
