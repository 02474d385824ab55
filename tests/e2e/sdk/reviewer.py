"""A reviewer process for tests to kill or pause. It saves a checkpoint, says so, and waits for a line of input."""

import sys

from kslate import Client, Put, run


class Reviewer:
    def decide(self, record):
        record.save_checkpoint({"read": record["diff"].value})
        print("halfway", flush=True)
        sys.stdin.readline()
        return Put("verdict", "late")


if __name__ == "__main__":
    print("finished", run(Reviewer(), Client(), cls="reviews", claim_field="review", lease_seconds=1, until_idle=True))
