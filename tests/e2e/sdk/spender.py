"""A deployer that says when it has reached the moment named by its argument, and waits there to be killed."""

import sys

from kslate import Client, Spend, run


def reach(moment):
    if moment == sys.argv[1]:
        print(moment, flush=True)
        sys.stdin.read()


class Deployer:
    def decide(self, record):
        reach("deciding")
        return Spend("permit", record["permit"].value, then=lambda: reach("acting"))


with Client() as client:
    run(Deployer(), client, record="releases/1", claim_field="deploy", lease_seconds=1)
