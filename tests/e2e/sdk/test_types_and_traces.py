"""The Python SDK writes everyday types, and joins OpenTelemetry's traces."""

import json
import subprocess
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from uuid import UUID

import kslate
import pytest
from harness import ROOT, TIMEOUT, environment, output

POLICY = """
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: {name: things}
spec:
  fields: {plan: {}, note: {mode: soft, index: true}}
  roles: {all: {identities: ["apikey:*"], read: ["*"], write: ["*"]}}
"""


class Colour(Enum):
    RED = "red"


@dataclass
class Line:
    price: Decimal
    due: list[date]


@pytest.fixture
def own(serve):
    return serve(policy=POLICY)


@pytest.fixture
def client(own):
    with kslate.Client(own.url, apikey=own.client().settings["KSLATE_APIKEY"]) as made:
        yield made


def test_everyday_types_are_written_whole_and_can_be_searched_for(client):
    price, moment = Decimal("0.1000000000000000000001"), datetime(2030, 1, 2, 3, tzinfo=UTC)
    client.put("things/a", "note", [Line(price, [date(2030, 1, 2), moment]), Colour.RED, UUID(int=1)])
    line = {"price": "0.1000000000000000000001", "due": ["2030-01-02", "2030-01-02T03:00:00+00:00"]}
    assert client.get_field("things/a", "note")["value"] == [line, "red", str(UUID(int=1))]
    client.put("things/b", "note", price)
    assert [found["record"] for found in client.list_records("things", where={"note": price})] == ["things/b"]


def test_a_value_that_would_lose_its_meaning_is_not_sent(client):
    for value, cause in ((datetime(2030, 1, 2), "no time zone"), (Decimal("NaN"), "finite"), (Line, "instance")):
        with pytest.raises((TypeError, ValueError), match=cause):
            client.put("things/a", "note", {"inner": value})
    assert list(client.list_records("things")) == []


def test_each_decision_has_a_span_to_which_its_rows_lead(own, client):
    command = [ROOT / "build/tools/libraries/bin/python", Path(__file__).with_name("traced.py"), "things/a"]
    settings = environment(own.client().settings) | {"PYTHONPATH": str(ROOT / "sdk/python/src")}
    spans = json.loads(output(subprocess.run(command, env=settings, capture_output=True, text=True, timeout=TIMEOUT)))
    assert [name for name, _ in spans] == ["kslate.decide", "kslate.decide", "outer"]
    rows = [(row["outcome"], row["traceparent"][3:-3]) for row in client.blame("things/a", "note")]
    assert rows == [("APPLIED", spans[1][1]), ("STALE_PREMISE", spans[0][1])]
    assert client.get_field("things/a", "note")["value"] == [{"amount": "0.10", "askedAt": "2030-01-02T00:00:00Z"}]
