"""An incident fleet: the plan changes under the remediator, and the gateway stops it acting on the old one.

Afterwards, `impact` shows what had already been done because of the old plan.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "sdk/python/src"))

from fleet import say, scratch_fleet
from kslate import Append, Client, Put, Record, run

INCIDENT = "incidents/inc-7"
NOTICE = "notices/node-3"


@dataclass
class Diagnoser:
    action: str
    signal: str

    def decide(self, record: Record) -> Put:
        say("diagnoser", f'plans "{self.action}": {self.signal}')
        return Put("planned_action", self.action, evidence=self.signal)


@dataclass
class Remediator:
    """Chooses a step. It is carried out only after `run` has put it on record."""

    step: str = ""

    def decide(self, record: Record) -> Append:
        plan = record["planned_action"]
        needs_cordon = plan.value == "drain the node" and not self.step
        self.step = "cordon node-3" if needs_cordon else plan.value
        say("remediator", f'reads the plan (v{plan.version}) and decides to "{self.step}"')
        return Append("actions_taken", self.step, evidence="dry run passed")


@dataclass
class Overtaken:
    """Stages the race: the plan changes while the remediator is making up its mind."""

    remediator: Remediator
    diagnoser: Client

    def decide(self, record: Record) -> Append:
        decision = self.remediator.decide(record)
        if decision.value == "drain the node":
            run(Diagnoser("grow the volume", "the disk of node-3 is 99% full"), self.diagnoser, record=INCIDENT)
        return decision


def announce(announcer: Client, text: str) -> None:
    """Writes to another record, resting on the actions taken in the incident."""
    version = announcer.get_field(INCIDENT, "actions_taken")["version"]
    premise = {"record": INCIDENT, "field": "actions_taken", "version": version}
    announcer.put(NOTICE, "text", text, expected_version=0, based_on=[premise])
    say("announcer", f'sees that, and posts {NOTICE}: "{text}"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the store and keys in a new folder, for Studio")
    keep = parser.parse_args().keep
    names = ("diagnoser", "remediator", "announcer")
    with scratch_fleet(Path(__file__).with_name("policy.yaml"), *names, keep=keep) as fleet:
        diagnoser, remediator, announcer = map(fleet.client, names)
        agent = Remediator()

        run(Diagnoser("drain the node", "node-3 is NotReady"), diagnoser, record=INCIDENT)
        run(agent, remediator, record=INCIDENT)
        say("remediator", f'"{agent.step}" is on record, so it goes ahead')
        announce(announcer, "node-3 is being taken out of service")

        run(Overtaken(agent, diagnoser), remediator, record=INCIDENT)
        say("remediator", f'"{agent.step}" is on record, so it goes ahead')
        remediator.checkpoint(INCIDENT, {"done": [agent.step], "left": []})
        say("remediator", "saves a checkpoint")
        diagnoser.put(INCIDENT, "status", "resolved", expected_version=0)
        say("diagnoser", "marks the incident resolved")

        fleet.show("diagnoser", "blame", INCIDENT, "planned_action")
        fleet.show("diagnoser", "verify", INCIDENT)
        fleet.show("diagnoser", "impact", INCIDENT, "planned_action@1")
        if keep:
            fleet.show_studio("diagnoser", INCIDENT)


if __name__ == "__main__":
    main()
