"""A record with the state of all that it cites."""

import pytest
from harness import OWNERS, cite, class_yaml, column, on, pick, sleep_past, write

pytestmark = pytest.mark.both_stores


def states(record):
    sources = record.view().ok()["sources"]
    assert len(set(column(sources, "record"))) == len(sources)
    return dict(pick(source, "record", "state") for source in sources)


def basis_of(record):
    return sorted(column(record.view().ok()["basis"], "record"))


def test_a_view_follows_citations_and_stores_nothing(change, new_paper):
    far = new_paper().put("note", 1).ok()
    near = new_paper().put("note", 1, cites=[cite(far)]).ok()
    own = change.put("note", 1, cites=[cite(near)]).ok()
    view = change.view().ok()
    assert view == {
        "record": change.get().ok(),
        "sources": [
            {
                "record": row["record"],
                "cited_digest": row["digest"],
                "current_digest": row["digest"],
                "state": "current",
            }
            for row in (near, far)
        ],
        "basis": [cite(own), cite(near), cite(far)],
    }
    assert len(change.history()) == 1
    change.put("verdict", "fine", basis=view["basis"]).ok()


def test_a_view_needs_a_record_and_a_role(change):
    change.by("worker/0").ask("note", 1).ok()
    change.view().refused("NOT_FOUND")
    change.by("stranger").view().refused("SCOPE_DENIED")
    change.client.record("nothing/1").view().refused("NOT_FOUND")


def test_a_source_is_stale_only_once_the_cited_value_is_replaced(change, paper):
    cited = paper.put("note", 1).ok()
    change.put("note", 1, cites=[cite(cited)]).ok()
    for field, state in [("secret", "current"), ("note", "stale")]:
        now = paper.put(field, 2).ok()["digest"]
        [source] = change.view().ok()["sources"]
        assert pick(source, "state", "cited_digest", "current_digest") == (state, cited["digest"], now)
    change.put("verdict", "a stale source is no stale basis", basis=change.view().ok()["basis"]).ok()


def test_an_entry_is_never_replaced_and_a_checkpoint_is(change, new_paper):
    listing, saving = new_paper(), new_paper()
    saving.put("note", 1).ok()
    change.put("note", 1, cites=[cite(listing.append("log", 1).ok()), cite(saving.checkpoint({}).ok())]).ok()
    assert states(change) == {listing.name: "current", saving.name: "current"}
    listing.append("log", 2).ok()
    saving.checkpoint({"newer": True}).ok()
    assert states(change) == {listing.name: "current", saving.name: "stale"}


def test_only_current_values_count(change, paper):
    cites = [cite(paper.put("note", 1).ok())]
    change.put("note", 1, cites=cites).ok()
    change.put("note", 2).ok()
    change.put("size", "refused", cites=cites).refused("MALFORMED")
    change.by("worker/0").ask("note", 3, cites=cites).ok()
    assert states(change) == {}

    change.append("log", 0, cites=cites).ok()
    for count in (50, 49):
        change.client.transact(*[write("append", change, "log", value=1)] * count).ok()
    assert states(change) == {paper.name: "current"}
    change.append("log", 100).ok()
    assert states(change) == {}


def test_a_record_cited_twice_is_one_source_and_stale_if_either_is(change, paper):
    old, new = (cite(paper.put("note", value).ok()) for value in (1, 2))
    for cites in ([old, new], [new, old]):
        change.put("note", 1, cites=cites).ok()
        [source] = change.view().ok()["sources"]
        assert pick(source, "state", "cited_digest") == ("stale", old["digest"])


def test_a_newer_entry_speaks_for_an_older_that_cites_the_same_record(change, paper):
    change.append("log", 1, cites=[cite(paper.put("note", 1).ok())]).ok()
    replaced = cite(paper.put("note", 2).ok())
    assert states(change) == {paper.name: "stale"}
    change.append("log", 2, cites=[replaced]).ok()
    assert states(change) == {paper.name: "current"}


def test_a_cycle_is_visited_once(change, paper):
    first = cite(change.put("note", 1).ok())
    change.append("log", 1, cites=[cite(paper.put("note", 1, cites=[first]).ok())]).ok()
    assert states(change) == {paper.name: "current", change.name: "current"}
    assert basis_of(change) == [change.name, paper.name]
    change.put("verdict", 1, basis=change.view().ok()["basis"]).ok()


def test_a_hidden_source_gives_nothing_away(change, paper, new_paper):
    beyond = new_paper()
    secret = cite(paper.put("secret", 1, cites=[cite(beyond.put("note", 1).ok())]).ok())
    change.put("status", "draft", expected_version=0, cites=[secret]).ok()
    paper.put("secret", 2, cites=[cite(beyond.put("note", 2).ok())]).ok()
    assert states(change) == {paper.name: "stale", beyond.name: "current"}
    for name in ("worker/0", "guest"):
        view = change.by(name).view().ok()
        assert [pick(source, "record", "state", "current_digest") for source in view["sources"]] == [
            (paper.name, "hidden", None)
        ]
        assert column(view["basis"], "record") == [change.name]


def test_the_citations_of_a_field_out_of_scope_are_left_out(change, new_change):
    source = cite(new_change().put("status", "draft", expected_version=0).ok())
    change.put("note", 1, cites=[source, source | {"store": "far"}]).ok()
    guest = change.by("guest")
    reply = guest.view()
    assert pick(reply.ok(), "record", "sources") == (guest.get().ok(), [])
    assert source["digest"] not in reply.text


def test_redaction_keeps_citations(change, paper):
    cited = paper.put("note", "hunter2").ok()
    own = change.put("note", "hunter2", cites=[cite(cited)]).ok()
    paper.redact(cited["seq"]).ok()
    change.redact(own["seq"]).ok()
    assert "hunter2" not in change.view().text
    assert states(change) == {paper.name: "current"}


def test_a_labelled_view_supplies_premises(change):
    change.put("plan", "a", expected_version=0).ok()
    scoped = change.scoped("turn")
    scoped.view().ok()
    assert on("plan", 1, inferred=True) in scoped.put("note", 1).ok()["based_on"]


def test_an_expired_source_is_missing_even_when_its_id_is_used_again(serve):
    lead = serve(policy=OWNERS + class_yaml("brief", ttl="{ after: 700ms, onExpire: archive }")).client()
    change, brief = lead.record("changes/1"), lead.record("brief/1")
    cited = cite(brief.put("text", 1).ok())
    change.put("note", 1, cites=[cited]).ok()
    sleep_past(brief.history()[0]["expires_at"])
    for version in range(2):
        assert (states(change), basis_of(change)) == ({brief.name: "missing"}, [change.name])
        change.put("verdict", version, basis=change.view().ok()["basis"]).ok()
        change.append("log", 1, cites=[cited]).refused("BAD_CITATION")
        change.append("log", 1, basis=[cited]).refused("STALE_BASIS")
        brief.put("text", 1).ok()


def test_a_source_whose_class_has_left_the_policy_is_still_read(serve):
    gateway = serve(policy=OWNERS + class_yaml("former"))
    change, former = map(gateway.client().record, ["changes/1", "former/1"])
    change.put("note", 1, cites=[cite(former.put("text", 1).ok())]).ok()
    gateway.reload(gateway.policy, OWNERS)
    assert states(change) == {former.name: "current"}
    change.put("verdict", 1, basis=change.view().ok()["basis"]).ok()


@pytest.mark.embedded
def test_a_view_of_too_many_sources_says_so_and_its_basis_serves(change, new_paper):
    for _ in range(16):
        made = change.client.transact(*[write("put", new_paper(), "note", value=1) for _ in range(64)]).ok()
        change.append("log", 1, cites=list(map(cite, made["receipts"]))).ok()
    view = change.view().ok()
    assert (view["truncated"], len(view["basis"])) == (True, 1000)
    change.put("verdict", 1, basis=view["basis"]).ok()
