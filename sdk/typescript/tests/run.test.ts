// What the shared scenarios cannot say of `run`: signals, promises and long records.

import { setTimeout as sleep } from "node:timers/promises";

import { afterAll, beforeAll, expect, test, vi } from "vitest";

import { type Agent, type AgentRecord, type Client, Put, run, Spend } from "../src/index.js";
import { Gateway } from "./support/gateway.js";
import { policyOf } from "./support/scenarios.js";

let gateway: Gateway;
let lead: Client;
let worker: Client;

beforeAll(async () => {
  gateway = await Gateway.start(policyOf("jobs", "queue"));
  [lead, worker] = [gateway.client(), gateway.client("worker/0")];
});
afterAll(() => gateway.close());

const grant = (record: string) =>
  lead.grant(record, "permit", "ship", { to: "role:worker", expires_seconds: 600, expected_version: 0 });

test("a Spend that an async decide returns alone is not taken for a promise", async () => {
  await grant("jobs/alone");
  const then = vi.fn();
  await run({ decide: async () => new Spend("permit", "ship", { then }) }, worker, { record: "jobs/alone" });
  expect(then).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ state: "spent" }));
});

test("an action is not repeated for a Conflict of its own, and outlasts an abort", async () => {
  await grant("jobs/acting");
  const controller = new AbortController();
  const then = async () => {
    controller.abort();
    await lead.put("jobs/acting", "plan", "a", { expected_version: 7 });
  };
  const decide = vi.fn(() => new Spend("permit", "ship", { then }));
  const running = run({ decide }, worker, { record: "jobs/acting", signal: controller.signal });
  await expect(running).rejects.toMatchObject({ name: "Stale" });
  expect(decide).toHaveBeenCalledOnce();
});

test("an abort releases the task of a decision that never ends, and uses no attempt", async () => {
  const controller = new AbortController();
  const decide = () => new Promise<void>(() => controller.abort("enough"));
  const running = run({ decide }, worker, { record: "jobs/hung", claim_field: "work", signal: controller.signal });
  await expect(running).rejects.toBe("enough");
  expect(await lead.getField("jobs/hung", "work")).toMatchObject({ state: "free", attempts: 0 });
});

test("a call that the record's signal ends makes the agent decide again", async () => {
  await lead.put("jobs/told", "plan", "a", { expected_version: 0 });
  const agent: Agent = {
    async decide(record) {
      const plan = record.get("plan").value;
      if (plan === "a") {
        await lead.put("jobs/told", "plan", "b", { expected_version: 1 });
        await sleep(60_000, undefined, { signal: record.signal });
      }
      return new Put("result", plan);
    },
  };
  await run(agent, worker, { record: "jobs/told", claim_field: "work" });
  expect(await lead.getField("jobs/told", "result")).toMatchObject({ value: "b", version: 1 });
});

test("runs at the same time keep their premises apart", async () => {
  const receipts = await Promise.all(
    ["left", "right"].map(async (id) => {
      await lead.put(`jobs/${id}-source`, "note", id);
      const decide = async () => new Put("result", (await worker.getField(`jobs/${id}-source`, "note")).value);
      return run({ decide }, worker, { record: `jobs/${id}` });
    }),
  );
  const sources = receipts.map(([receipt]) => receipt!.based_on.map(({ record }) => record));
  expect(sources).toEqual([["jobs/left-source"], ["jobs/right-source"]]);
});

test("an agent is shown all entries of a long field", async () => {
  const values = Array.from({ length: 128 }, (_, index) => index);
  const writes = values.map((value) => ({ op: "append" as const, record: "jobs/long", field: "log", value }));
  await lead.transaction(writes.slice(0, 64));
  await lead.transaction(writes.slice(64));
  const decide = (record: AgentRecord) => new Put("result", record.get("log").value);
  await run({ decide }, worker, { record: "jobs/long" });
  expect((await lead.getField("jobs/long", "result")).value).toEqual(values);
});

test("a look at the sources gives the writes a basis", async () => {
  const { record, digest } = await lead.put("jobs/cited", "note", "a");
  await lead.put("jobs/citing", "note", "b", { cites: [{ record, digest }] });
  const states: string[] = [];
  const agent: Agent = {
    async decide(citing) {
      const [source] = await citing.sources();
      if (states.push(source!.current_digest === digest ? "as cited" : "moved") === 1)
        await lead.put(record, "note", "c");
      return new Put("result", "checked");
    },
  };
  await run(agent, worker, { record: "jobs/citing" });
  expect(states).toEqual(["as cited", "moved"]);
});

test("a class-scoped run rides out a restart, and finishes the record in hand when it is stopped", async () => {
  const stop = new AbortController();
  const agent: Agent = {
    decide(record) {
      if (record.id === "last") stop.abort();
      return new Put("result", "done");
    },
  };
  await lead.put("queue/first", "note", 1);
  const running = run(agent, worker, { cls: "queue", claim_field: "work", stop: stop.signal });
  await vi.waitFor(async () => expect((await lead.getField("queue/first", "work")).state).toBe("done"), 20_000);
  await gateway.restart();
  await lead.put("queue/last", "note", 1);
  expect(await running).toBe(2);
});

test.each([
  [{}, "either record or cls"],
  [{ cls: "jobs" }, "need a claim_field"],
  [{ record: "jobs/1", until_idle: true }, "go with cls"],
  [{ record: "jobs/1", max_decisions: 0 }, "must be positive"],
  [{ record: "jobs/1", claim_field: "plan" }, "no task named"],
  [{ record: "jobs/1" }, "decide must return"],
])("%j, with a decision that is no write, is refused", async (options, message) => {
  await expect(run({ decide: () => "approve" as never }, worker, options as never)).rejects.toThrow(message);
});

test("a write that holds the record itself rests on its fields", async () => {
  await lead.put("jobs/copied", "plan", "a", { expected_version: 0 });
  let decisions = 0;
  const decide = async (record: AgentRecord) => {
    if (!decisions++) await lead.put("jobs/copied", "plan", "b", { expected_version: 1 });
    return new Put("result", { input: record });
  };
  await run({ decide }, worker, { record: "jobs/copied" });
  expect((await lead.getField("jobs/copied", "result")).value).toMatchObject({ input: { plan: { value: "b" } } });
});
