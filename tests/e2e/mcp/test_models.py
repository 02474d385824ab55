"""A model may miss what it was sent, so its writes rest on what it has surely seen. Over HTTP and stdio alike."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Gateway, cite, class_yaml, column, eventually, on, pick, sleep_past, while_waiting
from mcp_client import HttpAgent, StdioAgent, notification, tool_call

FIELDS = """{
    team: { mode: soft, index: true }, title: { mode: soft }, details: { mode: soft }, plan: {},
    hint: { mode: soft, infer: false }, steps: { mode: append }, result: { mode: soft },
    work: { mode: task, infer: false, reopen_on: [title, details, hint] },
    guarded: { mode: task, premises: required }, permit: { mode: authority } }"""
ROLES = """{ anyone: {
    identities: ["apikey:lead", "apikey:both"],
    read: ["*"], write: ["*"], claim: ["*"], request: ["*"], spend: ["*"] } }"""
WIDE = [f"field_{number}" for number in range(150)]
POLICY = (
    class_yaml("desk", FIELDS, roles=ROLES, checkpoint="{ sections: [goal] }")
    + class_yaml("brief", FIELDS, roles=ROLES, ttl="{ after: 1s }")
    + class_yaml("wide", json.dumps({name: {"mode": "soft", "description": "d" * 200} for name in WIDE}), roles=ROLES)
)
NUMBERS = itertools.count(1)
# An answer is about 20,000 bytes at most, and advice may follow it.
MOST_BYTES = 23_000
LONG = "".join(f'line {number}: "é😀"\\\n' for number in range(3000))


@pytest.fixture(scope="module")
def office(tmp_path_factory, empty_store):
    with empty_store() as store:
        gateway = Gateway(tmp_path_factory.mktemp("gateway"), store, policy=POLICY)
        try:
            yield gateway.start()
            gateway.stop()
        finally:
            gateway.kill()


@pytest.fixture(params=["http", "stdio"])
def new_agent(request, office, cleanup):
    if request.param == "http":
        return lambda: HttpAgent(office.client().with_header("X-Kslate-Scope", f"agent-{next(NUMBERS)}"))
    return lambda: cleanup.enter_context(StdioAgent(env=office.client().settings))


@pytest.fixture
def agent(new_agent):
    return new_agent()


@pytest.fixture
def team():
    """Picks this test's records out of the class."""
    return {"team": f"team-{next(NUMBERS)}"}


@pytest.fixture
def new_task(office, team):
    """Makes a record with a title, as a planner sees it."""

    def make():
        record = office.client("both").record(f"desk/{next(NUMBERS)}")
        record.put("team", team["team"]).ok()
        record.put("title", "first").ok()
        return record

    return make


@pytest.fixture
def task(new_task):
    return new_task()


@pytest.fixture
def it(agent, task):
    return agent.on(task)


@pytest.fixture
def look(agent, task, team):
    """Shows the agent the task's title by the tool of that name, and returns the handle."""

    def by(tool):
        if tool == "list":
            return agent.call("list", cls="desk", where=team).ok()["records"][0].get("seen")
        field = {"field": "title"} if tool == "blame" else {}
        return agent.on(task)(tool, **field).ok().get("seen")

    return by


def moved(result):
    return column(result.refused("STALE_PREMISE")["moved"], "field")


def rests_on(result):
    return {premise["field"]: premise["version"] for premise in result.ok()["based_on"] if "record" not in premise}


def finish(it, **arguments):
    return it("release", field="work", done=True, **arguments)


def answer(it, **arguments):
    return it("put", field="result", value="r", **arguments)


def pieces(call, cut):
    """Fetches what was cut, one piece at a time."""
    piece = {"next_part": cut["part"]}
    while "next_part" in piece:
        piece = fitting(call(part=piece["next_part"])).ok()
        yield piece


def size_of(result):
    return sum(len(item["text"].encode()) for item in result.result["content"])


def fitting(result):
    assert size_of(result) <= MOST_BYTES
    return result


@pytest.mark.both_stores
@pytest.mark.parametrize("tool", ["read", "list"])
def test_a_read_in_the_same_turn_as_a_write_does_not_vouch_for_it(task, it, look, tool):
    look(tool)
    task.put("title", "second").ok()
    look(tool)
    assert [moved(answer(it)) for _ in range(2)] == [["title"]] * 2
    look(tool)
    assert rests_on(answer(it))["title"] == 2


def test_one_refusal_excuses_one_read(task, it):
    it("read").ok()
    for title in ["second", "third"]:
        task.put("title", title).ok()
        it("read").ok()
        assert moved(answer(it)) == ["title"]
        it("read").ok()
    answer(it).ok()


def test_a_model_is_not_invited_to_reopen_a_finished_task(new_agent, task, it):
    it("claim", field="work").ok()
    it("release", field="work", done=True).ok()
    late = new_agent().on(task)("claim", field="work")
    late.refused("STALE")
    assert "kslate_claim_next" in late.advice and "expected_version" not in late.advice


def test_a_wait_that_the_host_abandoned_does_not_vouch_for_a_write(task, it):
    version = it("read").ok()["record_version"]
    while_waiting(lambda: it("wait", after=version), lambda: task.put("title", "second").ok()).ok()
    assert moved(answer(it)) == ["title"]


@pytest.mark.parametrize("tool", ["list", "wait", "view", "history", "blame"])
def test_whatever_shows_a_value_makes_it_a_premise_and_gives_a_handle(new_agent, task, it, look, tool):
    seen = look(tool)
    task.put("title", "second").ok()
    assert moved(answer(it)) == moved(answer(new_agent().on(task), seen=seen)) == ["title"]


def test_a_listing_does_not_vouch_for_the_entries_that_it_leaves_out(task, it, look):
    task.append("steps", "one").ok()
    seen = look("list")
    task.append("steps", "two").ok()
    premises = rests_on(answer(it, seen=seen))
    assert (premises.get("title"), premises.get("steps")) == (1, None)


def test_premises_that_a_model_names_add_to_what_it_read(task, it):
    it("read").ok()
    task.put("title", "second").ok()
    assert moved(answer(it, based_on=[on("details", 0)])) == ["title"]
    answer(it, based_on=[on("title", 2)]).ok()
    assert rests_on(answer(it))["title"] == 2


def test_every_decision_rests_on_what_was_read(task, it):
    asked = task.ask("plan", "p").ok()["request"]
    task.grant("deploy", to="apikey:lead").ok()
    it("claim", field="work").ok()
    it("read").ok()
    task.put("title", "second").ok()
    permit = {"field": "permit", "value": "deploy"}
    for result in [
        it("append", field="steps", value="s"),
        it("request", field="plan", value="p"),
        it("decline", request=asked, evidence="no"),
        it("spend", **permit),
        it("grant", **permit, to="apikey:both", expires_seconds=60, expected_version=1),
        finish(it),
    ]:
        assert moved(result) == ["title"]
    it("claim", field="work", renew=True).ok()
    it("revoke", field="permit", expected_version=1).ok()
    it("release", field="work").ok()


@pytest.mark.both_stores
def test_other_records_are_premises_only_if_read_during_the_claim(agent, it, new_task):
    before, during = new_task(), new_task()
    agent.on(before)("read").ok()
    it("claim", field="work").ok()
    agent.on(during)("read").ok()
    for other in (before, during):
        other.put("title", "second").ok()
    for result in (answer(it), finish(it)):
        assert column(result.refused("STALE_PREMISE")["moved"], "record") == [during.name]
    agent.on(during)("read").ok()
    answer(it).ok()
    assert finish(it).ok()["done"]
    during.put("title", "third").ok()
    answer(it).ok()


def test_over_http_each_identity_has_a_scope_by_default(office, task):
    first, second = (HttpAgent(office.client(name)).on(task) for name in ("lead", "both"))
    first("read").ok()
    task.put("title", "second").ok()
    assert moved(answer(first)) == ["title"]
    task.by("lead").scoped("mcp").put("result", "r").refused("STALE_PREMISE")
    assert rests_on(answer(second)) == rests_on(answer(first, scope="mine")) == {}


@pytest.mark.both_stores
def test_a_handle_spares_the_refusal_and_serves_several_writes(task, it):
    it("claim", field="work").ok()
    it("read").ok()
    task.put("title", "second").ok()
    seen = it("read").ok()["seen"]
    assert rests_on(answer(it, seen=seen))["title"] == 2
    for step in "ab":
        it("append", field="steps", value=step, seen=seen).ok()
    release = finish(it, seen=seen)
    assert (release.ok()["done"], rests_on(release)["title"]) == (True, 2)


def test_a_stale_handle_outranks_a_later_read(task, it):
    old = it("read").ok()["seen"]
    task.put("title", "second").ok()
    assert moved(answer(it, seen=old)) == ["title"]
    new = it("read").ok()["seen"]
    assert moved(answer(it, seen=old)) == ["title"]
    for both in [f"{old} {new}", f"{new} {old}", [new, old]]:
        assert rests_on(answer(it, seen=both))["title"] == 2


def test_a_handle_excuses_only_its_holders_own_writes(task, it):
    seen = it("read").ok()["seen"]
    answer(it, seen=seen).ok()
    task.put("result", "another's").ok()
    assert moved(it("append", field="steps", value="s", seen=seen)) == ["result"]


def test_a_handle_needs_no_stored_read(new_agent, task, new_task):
    other, reader = new_task(), new_agent()
    seen = " ".join(reader.on(record)("read", field="title").ok()["seen"] for record in (task, other))
    premises = answer(new_agent().on(task), seen=seen).ok()["based_on"]
    assert {(premise.get("record"), premise["field"]) for premise in premises} == {
        (None, "title"),
        (other.name, "title"),
    }
    other.put("title", "second").ok()
    assert moved(answer(new_agent().on(task), seen=seen)) == ["title"]
    task.put("result", "r", seen=seen).refused("STALE_PREMISE")


def test_a_handle_cannot_be_made_up(agent, task, it, new_task):
    other = new_task()
    seen, foreign = (agent.on(record)("read", field="title").ok()["seen"] for record in (task, other))
    version, fields, check = seen.partition("@")[2].split("-")
    newer = task.put("title", "second").ok()["record_version"]
    for invented in [
        f"{task.name}@{newer}-{fields}-{check}",
        f"{task.name}@{newer + 1}-{fields}-{check}",
        f"{task.name}@{version}-f-{check}",
        foreign.replace(other.name, task.name),
        seen.replace(task.name, "desk/unwritten"),
    ]:
        result = answer(it, seen=invented)
        assert pick(result.refused("STALE_PREMISE"), "reason", "moved") == ("unknown_handle", [])
        assert "kslate_read" in result.advice
    for garbled in [f"{task.name}@{newer}", "yes", seen[:-1], 7, " ".join([seen] * 257)]:
        assert "seen" in answer(it, seen=garbled).refused("MALFORMED")["message"]
    assert task.field("result").ok()["version"] == 0


def test_a_handle_does_not_fit_the_next_life_of_its_record(office, agent):
    record = office.client().record(f"brief/{next(NUMBERS)}")
    it = agent.on(record)
    it("put", field="title", value="first").ok()
    read = it("read").ok()
    seen = read["seen"]
    sleep_past(read["expires_at"])
    record.put("title", "first").ok()
    assert answer(it, seen=seen, scope="new").refused("STALE_PREMISE")["reason"] == "unknown_handle"


def test_a_second_claim_is_refused_unless_it_renews(task, it):
    version = it("claim", field="work").ok()["version"]
    assert "renew" in it("claim", field="work").refused("HELD")["message"]
    assert pick(it("claim", field="work", renew=True).ok(), "op", "version") == ("renew", version)
    assert finish(it).ok()["done"]


def test_a_release_that_does_not_finish_says_why(task, it):
    it("claim", field="work").ok()
    task.put("details", "more").ok()
    release = finish(it)
    assert pick(release.ok(), "done", "unseen") == (False, ["details"])
    assert "details changed" in release.body["reason"] and "NOT done: details changed" in release.advice
    assert (task.history()[0]["unseen"], task.field("work").ok()["state"]) == (["details"], "free")


@pytest.mark.parametrize("field", ["title", "hint"], ids=["an input", "an input with infer off"])
def test_a_finish_rests_on_the_tasks_inputs_and_current_work_is_kept(task, it, field):
    it("claim", field="work").ok()
    it("read").ok()
    task.put(field, "second").ok()
    late = finish(it)
    assert moved(late) == [field] and "not finished" in late.advice
    it("read").ok()
    assert finish(it).ok()["done"]
    assert task.field("work").ok()["state"] == "done"


def test_a_task_that_needs_premises_is_renewed_and_released_without_them(office, task):
    with StdioAgent(env=office.client().settings) as agent:
        agent.on(task)("claim", field="guarded", lease_seconds=2, based_on=[on("title", 1)]).ok()
        renewal = eventually(lambda: [row for row in task.history() if row["op"] == "renew"])[-1]
        assert (renewal["outcome"], agent.finish()) == ("APPLIED", "")
    assert pick(task.history()[0], "op", "outcome") == ("release", "APPLIED")


@pytest.mark.parametrize("value", [LONG, {"lines": LONG.split("\n")}], ids=["text", "JSON"])
def test_a_cut_value_is_seen_once_its_last_part_is_fetched(task, it, value):
    it("read").ok()
    task.put("details", value).ok()
    assert moved(answer(it)) == ["details"]
    read = fitting(it("read")).ok()
    details, fetched = read["fields"]["details"], []
    assert "value" not in details and read["fields"]["title"]["value"] == "first"
    assert moved(answer(it, seen=read["seen"])) == ["details"]
    for piece in pieces(lambda part: it("read", part=part), details["value_cut"]):
        fetched.append(piece["text"])
        assert (piece["of"], "seen" in piece) == ("value", "next_part" not in piece)
        assert answer(it).outcome == ("STALE_PREMISE" if "next_part" in piece else "OK")
    text = "".join(fetched)
    assert len(fetched) > 2 and len(text.encode()) == details["value_cut"]["bytes"]
    assert (text if value is LONG else json.loads(text)) == value


def test_a_write_on_the_start_of_a_value_is_refused_once_it_has_changed(task, it):
    task.put("details", LONG).ok()
    it("read", part=it("read").ok()["fields"]["details"]["value_cut"]["part"]).ok()
    task.put("details", "something else").ok()
    assert moved(answer(it)) == ["details"]


def test_a_record_that_is_cut_whole_is_seen_once_its_last_part_is_fetched(office, agent):
    record = office.client().record(f"wide/{next(NUMBERS)}")
    it = agent.on(record)
    for name in WIDE[:60]:
        record.put(name, "v" * 200).ok()
    fetched = pieces(lambda part: it("read", part=part), it("read").ok()["fields_cut"])
    assert json.loads("".join(column(fetched, "text"))) == record.get().ok()["fields"]
    record.put(WIDE[0], "changed").ok()
    assert moved(it("put", field=WIDE[1], value="late")) == [WIDE[0]]


def test_a_part_belongs_to_one_value(task, it):
    task.put("details", LONG).ok()
    part = it("read", field="details").ok()["value_cut"]["part"]
    name = part.partition(".")[0]
    for wrong in ["1", name, f"{name}.-1", f"{name}.{10**9}", f"{name}.{LONG.encode().index('é'.encode()) + 1}"]:
        it("read", field="details", part=wrong).refused("MALFORMED")
    it("read", field="details", part=part).ok()
    task.put("details", LONG + "more").ok()
    assert "without part" in it("read", field="details", part=part).refused("MALFORMED")["message"]


def test_a_long_list_is_seen_only_without_a_gap(task, it):
    it("read").ok()
    entries = [f"{number} {'x' * 2000}" for number in range(20)]
    for entry in entries:
        task.append("steps", entry).ok()
    assert moved(answer(it)) == ["steps"]
    read = fitting(it("read")).ok()
    newest = column(read["fields"]["steps"]["entries"], "value")
    assert read["fields"]["steps"]["truncated"] and newest == entries[-len(newest) :]
    assert moved(answer(it)) == moved(answer(it, seen=read["seen"])) == ["steps"]
    page, shown = {"entries": [{"version": -1}], "truncated": True}, []
    while page.get("truncated"):
        assert moved(answer(it)) == ["steps"]
        page = fitting(it("read", field="steps", after=page["entries"][-1]["version"])).ok()
        shown += column(page["entries"], "value")
    assert shown == entries
    assert rests_on(answer(it))["steps"] == len(entries)


def test_a_long_listing_comes_in_pages(agent, team, new_task):
    names, listed, page = [new_task().name for _ in range(40)], [], {"next": ""}
    while "next" in page:
        page = fitting(agent.call("list", cls="desk", where=team, limit=1000, cursor=page["next"])).ok()
        listed += page["records"]
    assert column(listed, "record") == names == [item["seen"].partition("@")[0] for item in listed]


def test_every_kind_of_answer_fits_a_host(office, agent, team, task, it):
    evidence = {"evidence": "e" * 60_000}
    for version in range(2):
        receipt = task.put("plan", LONG * (version + 1), expected_version=version, **evidence).ok()
    task.put("details", LONG, cites=[cite(receipt)]).ok()
    task.checkpoint({"goal": LONG}).ok()
    for _ in range(120):
        task.append("steps", "s" * 300, based_on=[on("plan", 2)]).ok()
    asked = task.ask("title", LONG, **evidence).ok()["request"]
    task.decline(task.ask("title", LONG).ok()["request"], **evidence).ok()
    wide = office.client().record(f"wide/{next(NUMBERS)}")
    for name in WIDE:
        wide.put(name, "v" * 200).ok()
    others = [on(name, 0, record=f"wide/{'n' * 200}") for name in WIDE]
    results = {
        "class": agent.call("classes", cls="wide"),
        "record": it("read"),
        "wide record": agent.on(wide)("read"),
        "past record": it("read", at=receipt["record_version"]),
        "field": it("read", field="plan"),
        "entries": it("read", field="steps", after=-1, limit=1000),
        "listing": agent.call("list", cls="desk", where=team),
        "wide listing": agent.call("list", cls="wide"),
        "wait": it("wait", after=1),
        "resume": it("resume"),
        "history": it("history", limit=1000),
        "blame": it("blame", field="plan"),
        "impact": it("impact", field="plan"),
        "view": it("view"),
        "answer": it("answer", request=asked + 1),
        "requests": agent.call("requests", cls="desk"),
        "receipt": answer(it, based_on=others, scope="unread"),
    }
    refusals = {
        "STALE": it("put", field="plan", value="late", expected_version=1),
        "STALE_PREMISE": answer(it, based_on=[premise | {"version": 1} for premise in others]),
        "MALFORMED": answer(it, seen="s" * 100_000),
    }
    every = results | refusals
    assert [name for name, result in every.items() if size_of(result) > MOST_BYTES] == []
    assert [result.outcome for result in every.values()] == ["OK"] * len(results) + list(refusals)
    assert list(refusals["STALE"].body["value_cut"]) == list(results["receipt"].body["based_on_cut"]) == ["bytes"]


def test_an_argument_that_a_host_adds_is_ignored_but_a_mistyped_one_is_not(task, it):
    added = {"wait_for_previous": True, "explanation": "why I call it", "toolCallId": "call-7"}
    it("read", **added).ok()
    for mistyped in ["expected_verison", "expectedVersion", "basedOn", "sean", "fence", "lease_seconds"]:
        message = answer(it, **{mistyped: 1}).refused("MALFORMED")["message"]
        assert mistyped in message and "expected_version, seen" in message
    assert answer(it, **added).ok()["version"] == 1


def test_a_wait_longer_than_a_hosts_patience_is_shortened_and_not_refused(agent, team, task, it):
    asked = task.ask("title", "t").ok()["request"]
    task.decline(asked).ok()
    assert it("wait", after=1, wait_seconds=3600).ok()["record"] == task.name
    assert it("answer", request=asked, wait_seconds=3600).ok()["state"] == "declined"
    assert agent.call("claim_next", cls="desk", field="work", where=team, wait_seconds=3600).ok()["op"] == "claim"


@pytest.mark.both_stores
def test_over_http_a_cancellation_ends_only_its_own_wait(office, team, new_task):
    agent = HttpAgent(office.client())
    namesakes = [HttpAgent(office.client("both")), HttpAgent(office.client().with_header("X-Kslate-Scope", "other"))]
    cancelled, kept = (tool_call("claim_next", cls="desk", field="work", where=team, wait_seconds=15) for _ in "ab")

    def cancel(sender, call):
        assert sender.post(notification("notifications/cancelled", requestId=call["id"])).status == 202

    def has_ended():
        # A cancellation can overtake its call.
        for namesake in namesakes:
            cancel(namesake, kept)
        cancel(agent, cancelled)
        return first.done()

    with ThreadPoolExecutor(2) as pool:
        second, first = (pool.submit(agent.ask, call) for call in (kept, cancelled))
        eventually(has_ended)
        assert first.result()["result"]["isError"] and not second.done()
        tasks = [new_task(), new_task()]
        assert not second.result()["result"]["isError"]
    assert sorted(task.field("work").ok()["state"] for task in tasks) == ["free", "held"]


def test_the_advice_fits_the_call(task, it):
    task.grant("deploy", to="apikey:lead").ok()
    it("read").ok()
    task.put("title", "second").ok()
    put, spend = answer(it), it("spend", field="permit", value="deploy")
    assert moved(put) == ["title"]
    assert "kslate_read" in put.advice and not any(word in put.advice for word in ("spend", "grant", "finished"))
    assert moved(spend) == ["title"] and "Do not do the action" in spend.advice
    it("read").ok()
    _, again = (it("spend", field="permit", value="deploy", idempotency_key=task.name) for _ in range(2))
    assert again.ok()["replayed"] and "do not do it again" in again.advice
