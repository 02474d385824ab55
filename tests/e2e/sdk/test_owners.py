"""Requests, citations, bases and one-use authority through the SDK's clients and its decide loop."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import kslate
import pytest
from harness import ROOT, TIMEOUT, class_yaml, column, environment, on, pick, race, sleep_past, token_of, while_waiting
from kslate import Append, AsyncClient, Client, Grant, Put, Revoke, Spend, run
from sdk_support import Awaited, agent, proxy

RELEASES = class_yaml(
    "releases",
    """{
    image: { type: string }, note: { mode: soft }, log: { mode: append }, deploy: { mode: task, reopen_on: [image] },
    stage: { type: string, enum: [new, approved, live], initial: [new], transitions: { new: [approved] } },
    permit: { mode: authority, depends_on: [image] }, spare: { mode: authority } }""",
    roles="""{
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"] },
    deployer: { identities: ["apikey:worker/*"], read: ["*"], write: [log, note, image], claim: [deploy],
                request: [permit], spend: [permit, spare] } }""",
)
PLANS = class_yaml(
    "plans",
    "{ text: { mode: soft }, verdict: { type: string, basis: required } }",
    owner="lead",
    roles="""{
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"] },
    asker: { identities: ["apikey:worker/*"], read: ["*"], request: [text] } }""",
)
ONE, PLAN, SOURCE = "releases/1", "plans/1", "plans/source"
ACTION = {"deploy": "v1"}
TERMS = {"to": "apikey:worker/0", "expires_seconds": 60}
CLAIMED = {"record": ONE, "claim_field": "deploy"}


@pytest.fixture
def server(serve):
    return serve(policy=RELEASES + PLANS)


@pytest.fixture
def connect(server, cleanup):
    return lambda name, url=server.url, **options: cleanup.enter_context(Client(url, apikey=token_of(name), **options))


@pytest.fixture(params=["blocking", "asyncio"])
def either(request, server, connect, cleanup):
    def awaited(name):
        runner = cleanup.enter_context(asyncio.Runner())
        client = Awaited(AsyncClient(server.url, apikey=token_of(name)), runner)
        cleanup.callback(client.aclose)
        return client

    return connect if request.param == "blocking" else awaited


@pytest.fixture
def lead(connect):
    """Has written the image of ONE."""
    client = connect("lead")
    client.put(ONE, "image", "v1", expected_version=0)
    return client


@pytest.fixture
def worker(connect, lead):
    """Holds the permit for ACTION."""
    lead.grant(ONE, "permit", ACTION, expected_version=0, based_on=[on("image", 1)], **TERMS)
    return connect("worker/0")


def cite(receipt):
    return {"record": receipt["record"], "digest": receipt["digest"]}


def state(client, field):
    return client.get_field(ONE, field)["state"]


class Deployer:
    """Spends without looking, or if `careful` only what it sees granted. `meanwhile` runs in its first decision."""

    def __init__(self, careful=False, meanwhile=lambda: None):
        self.careful, self.meanwhile = careful, meanwhile
        self.decisions = self.actions = 0

    def decide(self, record):
        self.decisions += 1
        if self.careful and (record["permit"].state != "granted" or record["permit"].outdated):
            return None
        if self.decisions == 1:
            self.meanwhile()
        return Spend("permit", ACTION, then=self.act)

    def act(self):
        self.actions += 1


def test_a_request_is_accepted_or_declined_once(either):
    owner, asker = either("lead"), either("worker/0")
    first, second = (asker.request(PLAN, "text", value, evidence="please")["request"] for value in ("a", None))
    assert column(owner.list_requests("plans"), "seq") == [first, second]
    assert asker.get_request(PLAN, first)["state"] == "open"
    owner.put(PLAN, "text", "a", answers=first)
    owner.decline(PLAN, second, evidence="it is empty")
    assert asker.get_request(PLAN, first)["state"] == "accepted"
    assert asker.get_request(PLAN, second)["answer"]["evidence"] == "it is empty"
    assert list(owner.list_requests("plans")) == []
    with pytest.raises(kslate.AlreadyAnswered) as answered:
        owner.decline(PLAN, first)
    assert answered.value.body["state"] == "accepted"


def test_a_wait_for_an_answer_outlasts_the_timeout(connect, lead):
    asker = connect("worker/0", timeout=1, retries=0)
    request = asker.request(PLAN, "text", "a")["request"]

    def decline_late():
        time.sleep(1)
        lead.decline(PLAN, request)

    assert while_waiting(lambda: asker.get_request(PLAN, request, wait_seconds=10), decline_late)["state"] == "declined"


def test_a_view_gives_the_basis_of_a_write(either):
    owner = either("lead")
    source = cite(owner.put(SOURCE, "text", "a"))
    with pytest.raises(kslate.BadCitation):
        owner.put(PLAN, "text", "b", cites=[source | {"record": PLAN}])
    owner.put(PLAN, "text", "b", cites=[source])
    basis = owner.get_view(PLAN)["basis"]
    owner.put(SOURCE, "text", "c")
    with pytest.raises(kslate.StaleBasis) as stale:
        owner.put(PLAN, "verdict", "yes", expected_version=0, basis=basis)
    assert column(stale.value.body["moved"], "record") == [SOURCE]
    view = owner.get_view(PLAN)
    assert column(view["sources"], "state") == ["stale"]
    assert owner.put(PLAN, "verdict", "yes", expected_version=0, basis=view["basis"])["version"] == 1


def test_a_view_includes_checkpoints_when_asked(either):
    owner = either("lead")
    owner.put(PLAN, "text", "a")
    assert owner.get_view(PLAN, include="checkpoints")["checkpoints"] == []
    for step in (1, 2):
        owner.checkpoint(PLAN, {"step": step})
    assert "checkpoints" not in owner.get_view(PLAN)
    [saved] = owner.get_view(PLAN, include="checkpoints")["checkpoints"]
    assert (saved["role"], saved["value"]) == ("lead", {"step": 2})
    with pytest.raises(kslate.Malformed):
        owner.get_view(PLAN, include="everything")


def test_a_grant_is_revoked_or_spent(either):
    owner, holder = either("lead"), either("worker/0")
    owner.grant(ONE, "spare", None, expected_version=0, **TERMS)
    assert owner.revoke(ONE, "spare", expected_version=1)["state"] == "revoked"
    with pytest.raises(kslate.AuthorityInvalid) as invalid:
        holder.spend(ONE, "spare", None)
    assert invalid.value.body["reason"] == "revoked"
    owner.grant(ONE, "spare", None, expected_version=2, **TERMS)
    spend = holder.spend(ONE, "spare", None, expected_version=3)
    with pytest.raises(kslate.AlreadySpent) as spent:
        holder.spend(ONE, "spare", None)
    assert spent.value.body["digest"] == spend["digest"]


def test_an_illegal_transition_is_not_decided_again(lead):
    decisions = []
    with pytest.raises(kslate.IllegalTransition) as illegal:
        run(agent(lambda record: decisions.append(record) or Put("stage", "live")), lead, record=ONE)
    assert (illegal.value.body["allowed"], len(decisions)) == (["new"], 1)


def test_a_decision_grants_on_what_it_looked_at_and_revokes(connect, lead):
    request = connect("worker/0").request(ONE, "permit", ACTION)["request"]

    def approve(record):
        image = record["image"]
        cites = [{"record": record.name, "digest": image.digest}]
        return Grant("permit", {"deploy": image.value}, answers=request, cites=cites, **TERMS)

    def withdraw(record):
        permit = record["permit"]
        assert (permit.state, permit.to, permit.value) == ("granted", TERMS["to"], ACTION)
        assert (permit.cites[0]["digest"], permit.grant_expires_at) == (
            record["image"].digest,
            grant["grant_expires_at"],
        )
        return Revoke("permit", evidence="second thoughts")

    [grant] = run(agent(approve), lead, record=ONE)
    assert pick(grant, "based_on", "answers") == ([on("image", 1)], request)
    assert column(run(agent(withdraw), lead, record=ONE), "state") == ["revoked"]


def test_a_grant_is_not_voided_by_its_own_decision(connect, lead):
    def approve(record):
        assert (record["stage"].value, record["image"].value) == (None, "v1")
        return [Grant("permit", ACTION, **TERMS), Put("stage", "new")]

    grant, put = run(agent(approve), lead, record=ONE)
    assert (column(grant["based_on"], "field"), len(put["based_on"])) == (["image"], 2)
    assert connect("worker/0").spend(ONE, "permit", ACTION)["state"] == "spent"


def test_a_grant_needs_its_dependencies_seen_and_left_alone(lead):
    grant = Grant("permit", ACTION, **TERMS)
    with pytest.raises(kslate.PremiseRequired):
        run(agent(lambda _: grant), lead, record=ONE)
    with pytest.raises(ValueError, match="depends on image"):
        run(agent(lambda record: [Put("image", record["image"].value + "b"), grant]), lead, record=ONE)
    assert lead.get_record(ONE)["record_version"] == 1


def test_a_request_that_another_answered_is_decided_again(connect, lead):
    connect("worker/0").request(PLAN, "text", "a")

    def accept(_):
        for request in lead.list_requests("plans"):
            lead.decline(PLAN, request["seq"])
            yield Put("text", request["value"], answers=request["seq"])

    assert run(agent(accept), lead, record=PLAN) == []
    assert column(lead.history(PLAN, outcome="refused"), "outcome") == ["ALREADY_ANSWERED"]


def test_a_required_basis_dates_from_before_the_decision(lead):
    lead.put(PLAN, "text", "b", cites=[cite(lead.put(SOURCE, "text", "a"))])

    def judge(_):
        seen = lead.get_field(SOURCE, "text")["value"]
        if seen == "a":
            lead.put(SOURCE, "text", "c")
        return Put("verdict", f"on {seen}")

    run(agent(judge), lead, record=PLAN)
    applied, refused = lead.history(PLAN, field="verdict")
    assert (applied["value"], refused["outcome"]) == ("on c", "STALE_BASIS")
    assert column(applied["basis"], "record") == [PLAN, SOURCE]


def test_a_record_that_does_not_exist_has_no_sources_and_needs_no_basis(lead):
    run(agent(lambda record: Put("verdict", f"{len(record.sources)} sources")), lead, record=PLAN)
    assert lead.get_field(PLAN, "verdict")["value"] == "0 sources"


def test_looking_at_the_sources_rests_the_writes_on_them(lead, worker):
    lead.put(ONE, "note", "see the plan", cites=[cite(lead.put(SOURCE, "text", "a"))])

    def report(record):
        [source] = record.sources
        if source["state"] == "current":
            lead.put(SOURCE, "text", "b")
        return Append("log", source["state"])

    assert run(agent(report), worker, **CLAIMED)[-1]["done"]
    assert column(lead.entries(ONE, "log"), "value") == ["stale"]


def test_a_basis_of_the_agents_own_is_sent(lead):
    old = cite(lead.put(SOURCE, "text", "a"))
    lead.put(SOURCE, "text", "b")
    with pytest.raises(kslate.StaleBasis):
        run(agent(lambda _: Append("log", "late", basis=[old])), lead, record=ONE, max_decisions=2)
    assert column(lead.history(ONE, field="log"), "outcome") == ["STALE_BASIS"] * 2


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("async_action", [False, True])
def test_the_action_follows_the_commit(server, worker, awaited, async_action):
    seen = []

    def act(receipt):
        seen.append((receipt, state(worker, "permit"), worker.get_field(ONE, "log")["version"]))

    async def act_later(receipt):
        await asyncio.sleep(0)
        act(receipt)

    deployer = agent(lambda _: [Spend("permit", ACTION, then=act_later if async_action else act), Append("log", "go")])

    async def main():
        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            return await run(deployer, client, record=ONE)

    receipts = asyncio.run(main()) if awaited else run(deployer, worker, record=ONE)
    assert seen == [(receipts[0], "spent", 1)]


def test_only_the_decision_that_commits_acts(lead, worker):
    acted = []

    def decide(record):
        note = record["note"].value
        if note is None:
            lead.put(ONE, "note", "moved")
        return Spend("permit", ACTION, then=lambda: acted.append(note))

    run(agent(decide), worker, record=ONE)
    assert acted == ["moved"]


def test_a_spend_whose_transaction_is_refused_does_not_act(worker):
    deployer = Deployer()
    with pytest.raises(kslate.ScopeDenied):
        run(agent(lambda record: [deployer.decide(record), Put("stage", "new")]), worker, record=ONE)
    assert (deployer.actions, state(worker, "permit")) == (0, "granted")


@pytest.mark.parametrize("then", ["the result of a call", lambda one, two: None])
def test_an_action_that_cannot_be_called_wastes_no_grant(worker, then):
    with pytest.raises(TypeError, match="then must be"):
        run(agent(lambda _: Spend("permit", ACTION, then=then)), worker, record=ONE)
    assert state(worker, "permit") == "granted"


def test_a_lost_answer_is_retried_and_acts_once(server, connect, worker):
    fates, deployer = iter([None, (502, b"Bad gateway")]), Deployer()
    with proxy(server, lambda method, reply: next(fates, reply) if method == "POST" else reply) as url:
        run(deployer, connect("worker/0", url), record=ONE)
    assert list(fates) == []
    assert (deployer.decisions, deployer.actions) == (1, 1)
    assert column(worker.history(ONE, field="permit"), "op") == ["spend", "grant"]


def test_no_run_acts_on_a_spend_whose_answer_never_came(server, connect, worker):
    deployer = Deployer()
    with (
        proxy(server, lambda method, reply: None if method == "POST" else reply) as url,
        pytest.raises(kslate.OutcomeUnknown),
    ):
        run(deployer, connect("worker/0", url, retries=1), record=ONE)
    with pytest.raises(kslate.AlreadySpent):
        run(deployer, worker, record=ONE)
    assert (deployer.decisions, deployer.actions) == (2, 0)


def test_a_lost_refusal_is_not_taken_for_a_commit(server, connect, worker):
    errors, deployer = [], Deployer(meanwhile=lambda: worker.spend(ONE, "permit", ACTION))

    def drop_the_first(method, reply):
        if method == "POST":
            errors.append(json.loads(reply[1])["error"])
        return None if method == "POST" and len(errors) == 1 else reply

    with proxy(server, drop_the_first) as url, pytest.raises(kslate.AlreadySpent):
        run(deployer, connect("worker/0", url), record=ONE)
    assert (errors, deployer.actions) == (["ALREADY_SPENT"] * 2, 0)


@pytest.mark.parametrize(("moment", "actions"), [("deciding", 1), ("acting", 0)])
def test_the_next_run_acts_only_if_the_killed_one_had_not_spent(server, worker, moment, actions):
    settings = server.client("worker/0").settings | {"PYTHONPATH": str(ROOT / "sdk/python/src")}
    command = [sys.executable, Path(__file__).with_name("spender.py"), moment]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(settings), **pipes) as process:
        reached = process.stdout.readline()
        process.kill()
    assert reached == f"{moment}\n"
    sleep_past(worker.get_field(ONE, "deploy")["lease_expires_at"])
    heir, stop = Deployer(careful=True), threading.Event()
    assert (
        run(agent(lambda r: stop.set() or heir.decide(r)), worker, cls="releases", claim_field="deploy", stop=stop) == 1
    )
    assert (heir.actions, state(worker, "permit"), state(worker, "deploy")) == (actions, "spent", "done")


def test_of_racing_runs_one_acts(worker):
    together = threading.Barrier(6)
    deployers = [Deployer(careful=True, meanwhile=lambda: together.wait(TIMEOUT)) for _ in range(6)]
    race([partial(run, deployer, worker, record=ONE) for deployer in deployers])
    assert sorted((deployer.decisions, deployer.actions) for deployer in deployers) == [(1, 1)] + [(2, 0)] * 5


@pytest.mark.parametrize("careful", [False, True])
@pytest.mark.parametrize("refusal", [kslate.AlreadySpent, kslate.AuthorityInvalid, kslate.StalePremise])
def test_a_refused_spend_is_decided_again_only_if_the_agent_would_see_why(lead, worker, refusal, careful):
    meanwhile = {
        kslate.AlreadySpent: lambda: worker.spend(ONE, "permit", ACTION),
        kslate.AuthorityInvalid: lambda: lead.revoke(ONE, "permit", expected_version=1),
        kslate.StalePremise: lambda: lead.put(ONE, "image", "v2", expected_version=1),
    }
    deployer = Deployer(careful, meanwhile[refusal])
    if careful:
        assert column(run(deployer, worker, **CLAIMED), "op") == ["release"]
    else:
        with pytest.raises(refusal):
            run(deployer, worker, **CLAIMED)
        assert state(worker, "deploy") == "free"
    assert (deployer.decisions, deployer.actions) == (1 + careful, 0)


def test_another_holders_grant_is_not_decided_again(connect, worker):
    deployer = Deployer(careful=True)
    with pytest.raises(kslate.AuthorityInvalid) as invalid:
        run(deployer, connect("worker/1"), record=ONE)
    assert (invalid.value.body["reason"], deployer.decisions, state(worker, "permit")) == ("other_holder", 1, "granted")


def test_the_task_is_held_through_an_action_that_outlasts_lease_and_deadline(worker):
    def act():
        time.sleep(2.2)
        worker.put(ONE, "note", state(worker, "deploy"))

    def decide(record):
        assert record["note"].value is None
        return [Put("image", "v1, pinned"), Spend("permit", ACTION, then=act)]

    receipts = run(agent(decide), worker, lease_seconds=2, deadline_seconds=2, **CLAIMED)
    assert column(receipts, "field") == ["image", "permit", "deploy"]
    assert (worker.get_field(ONE, "note")["value"], state(worker, "deploy")) == ("held", "done")


def test_an_input_that_moves_during_the_action_leaves_the_task_on_offer(lead, worker):
    def decide(record):
        action = {"deploy": record["image"].value}
        return Spend("permit", action, then=lambda: lead.put(ONE, "image", "v2", expected_version=1))

    assert not run(agent(decide), worker, **CLAIMED)[-1]["done"]
    assert (state(worker, "permit"), state(worker, "deploy")) == ("spent", "free")


def test_a_failed_action_ends_the_run_even_if_it_failed_with_a_conflict(lead, worker):
    lead.grant(ONE, "spare", ACTION, expected_version=0, **TERMS)
    calls = []

    def fail():
        calls.append("first")
        worker.put(ONE, "image", "v2", expected_version=0)

    spends = [Spend("permit", ACTION, then=fail), Spend("spare", ACTION, then=lambda: calls.append("second"))]
    with pytest.raises(kslate.Stale):
        run(agent(lambda _: calls.append("decide") or spends), worker, **CLAIMED)
    assert calls == ["decide", "first"]
    assert [state(worker, field) for field in ("permit", "spare", "deploy")] == ["spent", "spent", "free"]


def test_a_cancelled_run_lets_its_action_finish(server, worker):
    async def main():
        started, finished = asyncio.Event(), asyncio.Event()

        async def act():
            started.set()
            await asyncio.sleep(0.3)
            finished.set()

        async with AsyncClient(server.url, apikey=token_of("worker/0")) as client:
            running = asyncio.create_task(run(agent(lambda _: Spend("permit", ACTION, then=act)), client, **CLAIMED))
            await asyncio.wait_for(started.wait(), TIMEOUT)
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running
        return finished.is_set()

    assert asyncio.run(main())
    assert state(worker, "deploy") == "done"
