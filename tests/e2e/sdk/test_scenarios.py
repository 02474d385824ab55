"""Plays the scenarios that both SDKs must pass; tests/sdk_scenarios/README.md describes their steps."""

import itertools
import json
import time
from collections.abc import Iterator

import kslate
import pytest
from harness import ROOT, eventually, shared_gateway, token_of
from sdk_support import agent, proxy

FOLDER = ROOT / "tests/sdk_scenarios"
SCENARIOS = {
    name: steps
    for file in ("client.json", "run.json")
    for name, steps in json.loads((FOLDER / file).read_text(encoding="utf-8")).items()
}
CLASSES = {name: f"class-{number}" for number, name in enumerate(SCENARIOS)}


class Broken(Exception):
    pass


def projected(actual, expected):
    """The part of `actual` that `expected` speaks of."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {name: projected(actual.get(name), member) for name, member in expected.items()}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(projected, actual, expected))
    return actual


def check(actual, expected, step):
    assert projected(actual, expected) == expected, step


def losing(gateway, count):
    """A proxy that loses the answers to the first `count` writes."""
    writes = itertools.count()
    return proxy(gateway, lambda method, reply: None if method != "GET" and next(writes) < count else reply)


class Player:
    def __init__(self, gateway, cleanup):
        self.gateway = gateway
        self.cleanup = cleanup
        self.clients = {}

    def play(self, steps, record=None):
        """Returns the writes among the steps."""
        writes = []
        for step in steps:
            if "call" in step or "run" in step:
                self.expect_outcome(step)
            elif "write" in step:
                writes.append(self.write(step))
            else:
                self.think(step, record)
        return writes

    def client(self, step):
        name = step.get("by", "lead")
        if "lose" in step or "retries" in step:
            url = self.cleanup.enter_context(losing(self.gateway, step.get("lose", 0)))
            return self.cleanup.enter_context(kslate.Client(url, apikey=token_of(name), retries=step.get("retries", 6)))
        if name not in self.clients:
            self.clients[name] = self.cleanup.enter_context(kslate.Client(self.gateway.url, apikey=token_of(name)))
        return self.clients[name]

    def expect_outcome(self, step):
        act = self.run if "run" in step else self.call
        if "throws" in step:
            with pytest.raises((kslate.KslateError, Broken, TimeoutError)) as thrown:
                act(step)
            assert thrown.type.__name__ == step["throws"], step
            return
        result = act(step)
        if "gives" in step:
            check(result, step["gives"], step)

    def call(self, step):
        result = getattr(self.client(step), step["call"])(*step["args"], **step.get("options", {}))
        return list(result) if isinstance(result, Iterator) else result

    def run(self, step):
        # The loop catches what `decide` raises.
        played, faults = [], []

        def decide(record):
            played.append(record)
            try:
                return self.play(step["decisions"][len(played) - 1], record)
            except Exception as error:
                if not isinstance(error, Broken):
                    faults.append(error)
                raise

        try:
            return kslate.run(agent(decide), self.client(step), **step["run"])
        finally:
            assert faults == []
            assert len(played) == len(step["decisions"])

    def write(self, step):
        action = {"then": lambda: self.play(step["then"])} if "then" in step else {}
        return getattr(kslate, step["write"])(*step["args"], **step.get("options", {}), **action)

    def think(self, step, record):
        match step:
            case {"look": name, "gives": expected}:
                check(vars(record[name]), expected, step)
            case {"no_premises": steps}:
                with kslate.no_premises():
                    self.play(steps, record)
            case {"checkpoint": document}:
                check(record.checkpoint, document, step)
            case {"changes": names}:
                assert list(record.changes) == names
            case {"save_checkpoint": document}:
                record.save_checkpoint(document)
            case {"cancelled": reason}:
                eventually(lambda: record.cancelled == reason)
            case {"sleep": seconds}:
                time.sleep(seconds)
            case {"throw": message}:
                raise Broken(message)
            case _:
                raise AssertionError(f"an unknown step: {step}")


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    one = (FOLDER / "policy.yaml").read_text()
    policy = "---\n".join(one.replace("own-class", name) for name in CLASSES.values())
    with shared_gateway(tmp_path_factory, empty_store, policy=policy) as shared:
        yield shared


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(server, cleanup, name):
    Player(server, cleanup).play(json.loads(json.dumps(SCENARIOS[name]).replace("own-class", CLASSES[name])))
