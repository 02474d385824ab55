"""Writes everyday types and makes a traced decision, under the Python that has Pydantic 2 and OpenTelemetry."""

import json
import sys
from datetime import UTC, datetime
from decimal import Decimal

from kslate import Client, Put, run
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel, Field


class Refund(BaseModel):
    amount: Decimal
    asked_at: datetime = Field(alias="askedAt")


class Overtaken:
    """Its first decision is overtaken."""

    def __init__(self, client):
        self.client = client

    def decide(self, record):
        if record["plan"].version == 0:
            self.client.put(record.name, "plan", "new", expected_version=0)
        return Put("note", [Refund(amount=Decimal("0.10"), askedAt=datetime(2030, 1, 2, tzinfo=UTC))])


spans = InMemorySpanExporter()
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(provider)
with Client() as client, trace.get_tracer("test").start_as_current_span("outer"):
    run(Overtaken(client), client, record=sys.argv[1])
found = [
    (span.name, f"{span.context.trace_id:032x}-{span.context.span_id:016x}") for span in spans.get_finished_spans()
]
print(json.dumps(found))
