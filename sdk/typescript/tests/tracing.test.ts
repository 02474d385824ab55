import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { afterAll, beforeAll, expect, test } from "vitest";

import { type Agent, Put, run } from "../src/index.js";
import { Gateway } from "./support/gateway.js";
import { collect } from "./support/player.js";
import { policyOf } from "./support/scenarios.js";

const exporter = new InMemorySpanExporter();
let gateway: Gateway;

beforeAll(async () => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  gateway = await Gateway.start(policyOf("jobs"));
});
afterAll(() => gateway.close());

test("each decision has a span, which its rows name", async () => {
  const lead = gateway.client();
  await lead.put("jobs/1", "plan", "a", { expected_version: 0 });
  const agent: Agent = {
    async decide(record) {
      if (record.get("plan").value === "a") await lead.put("jobs/1", "plan", "b", { expected_version: 1 });
      return new Put("result", "done");
    },
  };
  await run(agent, gateway.client("worker/0"), { record: "jobs/1" });

  const spans = exporter.getFinishedSpans();
  expect(spans.map(({ name, attributes }) => [name, attributes])).toEqual([
    ["kslate.decide", { "kslate.record": "jobs/1", "error.type": "StalePremise" }],
    ["kslate.decide", { "kslate.record": "jobs/1" }],
  ]);
  const [first, second] = spans.map((span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`);
  const rows = await collect(lead.export("jobs/1"));
  expect(rows.map((row) => row.traceparent)).toEqual([undefined, first, first, second]);
});
