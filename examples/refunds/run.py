"""Refunds on a queue: one is delayed, one fails and backs off, and one is taken from a payer that hangs.

Each is paid once, under an approval that any payer may spend. Then a customer is deleted, and the store still verifies.
"""

import argparse
import json
import logging
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "sdk/python/src"))

from fleet import say, scratch_fleet
from kslate import Client, Grant, Malformed, Record, Spend, Stopped, run
from pydantic import BaseModel, ConfigDict, Field


class Refund(BaseModel):
    """What a customer gets back."""

    model_config = ConfigDict(extra="forbid")

    customer: str = Field(pattern=r"^c-[0-9]+$")
    amount: tuple[int, Literal["EUR", "USD"]] = Field(description="In cents.")
    reason: Literal["damaged", "late", "unwanted"]
    note: str | None = Field(default=None, max_length=200)


class Approver:
    def decide(self, record: Record) -> Grant:
        say("approver", f"allows any payer to pay {record.name}")
        return Grant("approval", record["request"].value, to="role:payer", expires_seconds=3600)


@dataclass
class Bank:
    outages: int

    def connect(self) -> None:
        if self.outages:
            self.outages -= 1
            raise ConnectionError("the bank does not answer")

    def pay(self, name: str, refund: Refund) -> None:
        cents, currency = refund.amount
        say("bank", f"pays {name}: {cents / 100:.2f} {currency} to {refund.customer}")


@dataclass
class Payer:
    bank: Bank

    def decide(self, record: Record) -> Spend:
        if error := record["pay"].error:
            say("payer/2", f'tries {record.name} again after "{error}"')
        approved = record["approval"].value
        refund = Refund.model_validate(approved)
        # What may fail comes before the spend, since the approval is good for one payment.
        self.bank.connect()
        return Spend("approval", approved, then=lambda: self.bank.pay(record.name, refund))


def file_refunds(desk: Client) -> list[str]:
    """Returns their names."""
    desk.put("customers/c-17", "email", "ada@example.com", expected_version=0)
    try:
        desk.put(
            "refunds/0", "request", {"customer": "c-17", "amount": [5, "XYZ"], "reason": "late"}, expected_version=0
        )
    except Malformed as refusal:
        say("desk", f"is refused refunds/0: {refusal}")

    refunds = {
        "refunds/1": Refund(customer="c-17", amount=(1999, "EUR"), reason="damaged"),
        "refunds/2": Refund(customer="c-17", amount=(450, "EUR"), reason="late"),
        "refunds/3": Refund(customer="c-23", amount=(12000, "USD"), reason="unwanted"),
    }
    for name, refund in refunds.items():
        desk.put(name, "request", refund.model_dump(mode="json"), expected_version=0)
        say("desk", f"files {name}")
    desk.put("refunds/3", "due", (datetime.now(UTC) + timedelta(seconds=1.5)).isoformat(), expected_version=0)
    say("desk", "holds refunds/3 back for 1.5 seconds")
    return list(refunds)


def stop_a_payer(payer: Client, operator: Client) -> None:
    payer.claim("refunds/1", "pay")
    say("payer/1", "takes refunds/1, and hangs")
    (freed,) = operator.stop("apikey:payer/1", evidence="it hangs")["freed"]
    say("operator", f"stops payer/1, which frees {freed['record']}")
    try:
        payer.spend("refunds/1", "approval", operator.get_field("refunds/1", "approval")["value"])
    except Stopped as refusal:
        say("payer/1", f"wakes up, and may not pay: {refusal}")


def without_traceback(entry: logging.LogRecord) -> bool:
    if entry.exc_info:
        entry.msg, entry.args, entry.exc_info = f"{entry.getMessage()}: {entry.exc_info[1]}", (), None
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schema", action="store_true", help="print what refund.schema.json must hold, and exit")
    if parser.parse_args().schema:
        print(json.dumps(Refund.model_json_schema(), indent=2))
        return
    logging.getLogger("kslate").addFilter(without_traceback)
    names = ("desk", "approver", "payer/1", "payer/2", "operator")
    with scratch_fleet(Path(__file__).with_name("policy.yaml"), *names) as fleet:
        desk, approver, hanging, payer, operator = map(fleet.client, names)

        for name in file_refunds(desk):
            run(Approver(), approver, record=name)
        stop_a_payer(hanging, operator)
        paid = run(Payer(Bank(outages=1)), payer, cls="refunds", claim_field="pay", until_idle=True)
        say("payer/2", f"finished {paid} refunds")
        operator.delete("customers/c-17", evidence="the customer asked to be forgotten")
        say("operator", "deletes customers/c-17")

        fleet.show("operator", "ls", "refunds")
        fleet.show("operator", "history", "customers")
        fleet.show("operator", "verify")


if __name__ == "__main__":
    main()
