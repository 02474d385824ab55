import { afterAll, beforeAll, expect, expectTypeOf, test } from "vitest";
import { z } from "zod";

import { type Agent, type Client, defineClass, entriesOf, run, SchemaError } from "../src/index.js";
import { Gateway } from "./support/gateway.js";
import { policyOf } from "./support/scenarios.js";

const jobs = defineClass("jobs", {
  plan: z.enum(["build", "ship"]),
  note: z.object({ due: z.coerce.date(), id: z.coerce.bigint() }),
  result: z.number().int(),
  log: entriesOf(z.string()),
  mood: z.date(),
});

let gateway: Gateway;
let lead: Client;

beforeAll(async () => {
  gateway = await Gateway.start(policyOf("jobs"));
  lead = gateway.client();
});
afterAll(() => gateway.close());

test("values come back as their schemas' types", async () => {
  const note = { due: new Date(0), id: 2n ** 63n + 1n };
  const job = jobs.record(lead, "typed");
  await job.put("note", note);
  await job.append("log", "noted");
  const [read, log] = [await job.get("note"), await job.get("log")];
  expectTypeOf(read.value).toEqualTypeOf<typeof note | undefined>();
  expectTypeOf(log.value).toEqualTypeOf<string[]>();
  expect([read.value, log.value, (await job.get("plan")).value]).toEqual([note, ["noted"], undefined]);
});

test("a value that does not fit, or would not when it is read, is not sent", async () => {
  const job = jobs.record(lead, "unfit");
  // @ts-expect-error: the plan is not one of the schema's.
  await expect(job.put("plan", "sink", { expected_version: 0 })).rejects.toBeInstanceOf(SchemaError);
  // @ts-expect-error: the entries are strings.
  await expect(job.append("log", 1)).rejects.toBeInstanceOf(SchemaError);
  await expect(job.put("mood", new Date())).rejects.toBeInstanceOf(SchemaError);
  await expect(lead.getRecord(job.name)).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("another writer's value that does not fit is refused when it is read", async () => {
  await lead.put("jobs/foreign", "note", { due: "never", id: 1 });
  await expect(jobs.record(lead, "foreign").get("note")).rejects.toThrow(/^note\.due: /);
});

test("a typed agent rests only on what it looks at", async () => {
  await jobs.record(lead, "run").put("plan", "ship", { expected_version: 0 });
  const agent: Agent = {
    decide(record) {
      const plan = jobs.get(record, "plan").value ?? "build";
      return [jobs.put("result", plan.length), jobs.append("log", plan)];
    },
  };
  const receipts = await run(agent, lead, { record: "jobs/run" });
  expect(receipts[0]!.based_on).toEqual([{ field: "plan", version: 1 }]);
  expect((await jobs.record(lead, "run").get("log")).value).toEqual(["ship"]);
});
