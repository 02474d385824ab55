"""What a write says it means, and what its writer was looking at."""

from functools import partial

import pytest
from harness import cite, column, outcomes, pick, race, write

pytestmark = pytest.mark.both_stores

NO_ROW = "sha256:" + "0" * 64


def test_citations_are_kept_in_the_row_and_shown_with_the_value(change, paper):
    cites = [cite(paper.put("note", 1).ok()), cite(change.put("plan", "own record", expected_version=0).ok())]
    receipt = change.put("note", "n", cites=cites).ok()
    entry = change.append("log", "e", cites=cites[:1]).ok()
    assert pick(change.field("note").ok(), "cites", "digest") == (cites, receipt["digest"])
    assert pick(change.field("log").ok()["entries"][0], "cites", "digest") == (cites[:1], entry["digest"])
    change.claim(cites=cites).ok()
    change.grant(1, cites=cites).ok()
    change.by("worker/0").spend(1, cites=cites).ok()
    change.by("worker/0").ask("note", 1, cites=cites).ok()
    assert column(change.export(), "cites") == [None, cites, cites[:1], *[cites] * 4]
    change.verify().ok()


def test_any_applied_row_may_be_cited_however_old(change, paper):
    erased = paper.put("note", "leaked").ok()
    receipts = [erased, paper.claim().ok(), paper.checkpoint({}).ok(), paper.by("union").ask("note", 1).ok()]
    receipts.append(paper.redact(erased["seq"]).ok())
    for _ in range(9):
        receipts.append(paper.client.transact(*[write("put", paper, "note", value=2)] * 64).ok()["receipts"][0])
    change.put("note", 1, cites=list(map(cite, receipts))).ok()
    assert column(change.view().ok()["sources"], "record") == [paper.name]


def test_a_citation_must_name_an_applied_row_of_that_record(change, paper, new_paper):
    good, other = cite(paper.put("note", 1).ok()), cite(new_paper().put("note", 1).ok())
    paper.put("stage", 9, expected_version=0).refused("MALFORMED")
    bad = [
        good | {"digest": NO_ROW},
        good | {"digest": other["digest"]},
        cite(paper.history()[0]),
        good | {"record": new_paper().name},
        good | {"record": "nothing/1"},
    ]
    for citation in bad:
        change.put("note", 1, cites=[good, citation, other]).refused("BAD_CITATION")
    assert [pick(row, "outcome", "cites") for row in change.export()] == [
        ("BAD_CITATION", [good, citation, other]) for citation in bad
    ]
    change.get().refused("NOT_FOUND")


def test_a_row_out_of_scope_is_refused_like_one_that_is_not_there(change, paper):
    public, secret = (cite(paper.put(field, 1).ok()) for field in ("note", "secret"))
    worker = paper.by("worker/0")
    hidden, absent = (worker.put("note", 2, cites=[cited]) for cited in (secret, secret | {"digest": NO_ROW}))
    hidden.refused("BAD_CITATION")
    assert hidden.text.replace(secret["digest"], NO_ROW) == absent.text
    worker.put("note", 2, cites=[public]).ok()
    change.by("guest").ask("note", 1, cites=[public]).refused("BAD_CITATION")


def test_a_citation_into_another_store_is_kept_unchecked(change):
    far = {"record": "nothing/1", "digest": NO_ROW, "store": "far"}
    change.put("verdict", 1, cites=[far]).ok()
    view = change.view().ok()
    assert pick(view, "sources", "elsewhere") == ([], [far])
    change.put("verdict", 2, basis=view["basis"]).ok()


@pytest.mark.parametrize(("member", "most"), [("cites", 256), ("basis", 1000)])
def test_a_misshapen_list_leaves_no_row(change, paper, member, most):
    good = cite(paper.put("note", 1).ok())
    change.put("note", 1, **{member: [good] * most}).ok()
    for items in [
        good,
        [good] * (most + 1),
        [good["digest"]],
        [{"record": paper.name}],
        [{"digest": good["digest"]}],
        [good | {"digest": good["digest"].upper()}],
        [good | {"digest": "sha256:00"}],
        [good | {"record": "papers"}],
        [good | {"seq": 1}],
        [good | {"store": "no name"}],
    ]:
        change.put("note", 2, **{member: items}).refused("MALFORMED")
    assert len(change.history()) == 1


def test_a_bad_citation_aborts_a_transaction(change, paper):
    good = cite(paper.put("note", 1).ok())
    fine, bad = (write("put", change, "note", value=1, cites=[cited]) for cited in (good, good | {"digest": NO_ROW}))
    assert change.client.transact(fine, bad, fine).refused("BAD_CITATION")["index"] == 1
    assert column(change.export(), "outcome") == ["ABORTED", "BAD_CITATION", "ABORTED"]


def test_a_stale_basis_lists_each_record_that_moved(change, new_paper):
    still, moving, absent = new_paper(), new_paper(), new_paper()
    basis = [cite(record.put("note", 1).ok()) for record in (still, moving)]
    change.put("note", 1, basis=basis).ok()
    now = moving.append("log", "another field").ok()
    basis.append({"record": absent.name, "digest": NO_ROW})
    moved = change.put("note", 2, basis=basis).refused("STALE_BASIS")["moved"]
    assert moved == [
        {"record": moving.name, "declared_digest": basis[1]["digest"], "current_digest": now["digest"]},
        {"record": absent.name, "declared_digest": NO_ROW, "current_digest": None},
    ]
    assert pick(change.history()[0], "outcome", "basis", "moved") == ("STALE_BASIS", basis, moved)
    assert change.value("note") == 1
    assert change.export()[0]["basis"] == basis[:2]
    change.verify().ok()


def test_refusals_renewals_requests_and_checkpoints_move_no_digest(change, paper):
    basis = [cite(paper.claim().ok())]
    paper.put("stage", 9, expected_version=0).refused("MALFORMED")
    paper.claim(renew=True).ok()
    paper.decline(paper.by("union").ask("note", 1).ok()["request"]).ok()
    paper.checkpoint({}).ok()
    assert paper.view().ok()["basis"] == basis
    change.put("note", 1, basis=basis).ok()
    paper.release().ok()
    change.put("note", 2, basis=basis).refused("STALE_BASIS")


def test_naming_a_record_needs_a_role_in_its_class_and_no_more(change, paper):
    basis = [cite(paper.put("secret", 1).ok())]
    assert "moved" not in change.by("guest").ask("note", 1, basis=basis).refused("SCOPE_DENIED")
    change.by("worker/0").ask("note", 1, basis=basis).ok()
    change.put("note", 1, basis=[{"record": "nothing/1", "digest": NO_ROW}]).refused("MALFORMED")
    change.put("note", 1, basis=[basis[0] | {"store": "far"}]).refused("MALFORMED")


def test_a_required_basis_covers_the_record_and_its_direct_sources(change, new_paper):
    far = cite(new_paper().put("note", 1).ok())
    near, listed = cite(new_paper().put("note", 1, cites=[far]).ok()), cite(new_paper().put("note", 1).ok())
    change.put("verdict", "before the record exists").ok()
    change.put("verdict", 1).refused("PREMISE_REQUIRED")
    change.put("note", "replaced", cites=[far]).ok()
    change.put("note", 1, cites=[near]).ok()
    change.append("log", 1, cites=[listed]).ok()
    whole = [cite(change.append("log", 2).ok()), near, listed]
    for left_out in whole:
        refusal = change.put("verdict", 1, basis=[item for item in whole if item != left_out])
        assert refusal.refused("PREMISE_REQUIRED")["missing"] == [left_out["record"]]
    change.put("verdict", 1, basis=whole).ok()
    change.put("verdict", 2, basis=whole).refused("STALE_BASIS")


def test_a_required_basis_leaves_out_what_the_writer_cannot_see(paper, new_paper):
    secret, public = (cite(new_paper().put(field, 1).ok()) for field in ("secret", "note"))
    paper.put("secret", 1, cites=[public]).ok()
    own = [cite(paper.put("note", 1, cites=[secret]).ok())]
    paper.put("verdict", 1, basis=own).refused("PREMISE_REQUIRED")
    paper.by("worker/0").put("verdict", 1, basis=own).ok()


def test_a_transaction_is_judged_on_the_state_before_it(change, paper, new_paper):
    basis = [cite(record.put("note", 1).ok()) for record in (change, paper)]
    later = cite(new_paper().put("note", 1).ok())
    writes = [
        write("put", paper, "note", value=2),
        write("put", change, "note", value=2, cites=[later]),
        write("put", change, "verdict", value=1, basis=basis),
    ]
    change.client.transact(*writes).ok()
    writes[2]["basis"] = [*basis, later]
    refusal = change.client.transact(*writes).refused("STALE_BASIS")
    assert (refusal["index"], column(refusal["moved"], "record")) == (2, [change.name, paper.name])


def one_of_two_crossed_writes_wins(first, second):
    basis = [cite(record.put("note", 0).ok()) for record in (first, second)]
    replies = race([partial(record.put, "note", 1, basis=basis) for record in (first, second) * 3])
    assert outcomes(replies) == {"OK": 1, "STALE_BASIS": 5}


def test_one_basis_lets_one_write_through(new_change):
    one_of_two_crossed_writes_wins(new_change(), new_change())


@pytest.mark.postgres
def test_one_basis_lets_one_write_through_two_gateways(owner_pair):
    for _ in range(10):
        one_of_two_crossed_writes_wins(owner_pair[0]["a"], owner_pair[1]["b"])
