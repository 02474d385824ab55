"""Writers that keep gateways busy while something goes wrong."""

import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from harness import column, eventually


def await_more(receipts, count=150):
    enough = len(receipts) + count
    eventually(lambda: len(receipts) >= enough)


@contextmanager
def load(gateways, receipts, tolerated=("UNAVAILABLE",)):
    """Appends from eight threads, collecting receipts. A thread ends with the block, or with its gateway."""
    done = threading.Event()

    def write(number):
        client = gateways[number % len(gateways)].client()
        with suppress(OSError, http.client.HTTPException):
            while not done.is_set():
                number += 1
                reply = client.record(f"jobs/job-{number % 3}").append("steps", number)
                if reply.outcome in tolerated:
                    done.wait(0.02)
                else:
                    receipts.append(reply.ok())

    with ThreadPoolExecutor(8) as pool:
        writers = pool.map(write, range(8))
        try:
            await_more(receipts)
            yield
        finally:
            done.set()
            list(writers)


def stored_digests(gateway, receipts):
    """The digests in the records that the receipts name, after verifying every chain."""
    assert gateway.client().get("/v1/verify").ok()["ok"]
    records = map(gateway.client().record, set(column(receipts, "record")))
    return {row["digest"] for record in records for row in record.export()}
