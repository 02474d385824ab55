// What the shared scenarios cannot say of the client: signals, streams, settings and answers from a proxy.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { inspect } from "node:util";

import { afterAll, beforeAll, expect, test } from "vitest";

import { Client, Conflict, OutcomeUnknown, StalePremise, Unavailable } from "../src/index.js";
import { Gateway, tokenOf } from "./support/gateway.js";
import { collect } from "./support/player.js";
import { policyOf } from "./support/scenarios.js";

let gateway: Gateway;
let lead: Client;

beforeAll(async () => {
  gateway = await Gateway.start(policyOf("jobs", "summed"));
  lead = gateway.client();
});
afterAll(() => gateway.close());

/** A `fetch` that is never answered. */
const silent = (_: string, { signal }: RequestInit) =>
  new Promise<Response>((_, reject) => signal!.addEventListener("abort", () => reject(signal!.reason)));

test("a watch starts at its call, and resumes after the gateway is killed", async () => {
  const feed = lead.watch("jobs", { id: "watched" });
  await lead.append("jobs/watched", "log", 2n ** 60n + 1n);
  const first = (await feed.next()).value!;
  expect(first.value).toBe(2n ** 60n + 1n);
  await gateway.restart();
  await lead.append("jobs/watched", "log", "second");
  expect((await feed.next()).value).toMatchObject({ value: "second" });
  await feed.return();

  const resumed = lead.watch("jobs", { id: "watched", cursor: first.cursor });
  expect((await resumed.next()).value).toMatchObject({ value: "second" });
  await resumed.return();
});

test("a refused watch throws when it is read", async () => {
  const feed = lead.watch("absent");
  await lead.whoami();
  await expect(feed.next()).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a signal ends a watch and a waiting read with its reason", async () => {
  await lead.put("jobs/quiet", "note", 1);
  const signal = AbortSignal.timeout(200);
  const waits = [
    lead.watch("jobs", { signal }).next(),
    lead.getRecord("jobs/quiet", { after: 1, wait_seconds: 60, signal }),
  ];
  const outcomes = await Promise.allSettled(waits);
  expect(outcomes).toEqual(waits.map(() => ({ status: "rejected", reason: signal.reason })));
});

test("an aborted write has an unknown outcome only if it was sent", async () => {
  const client = gateway.client("lead", { fetch: silent });
  await expect(client.put("jobs/1", "note", 1, { signal: AbortSignal.abort("early") })).rejects.toBe("early");
  const error = await client.put("jobs/1", "note", 1, { signal: AbortSignal.timeout(200) }).catch((error) => error);
  expect(error).toBeInstanceOf(OutcomeUnknown);
  expect(error).toMatchObject({ body: { idempotency_key: expect.any(String) }, cause: { name: "TimeoutError" } });
});

test("a silent gateway times out", async () => {
  const client = gateway.client("lead", { fetch: silent, timeout: 0.02, retries: 0 });
  await expect(client.whoami()).rejects.toBeInstanceOf(Unavailable);
  await expect(client.put("jobs/1", "note", 1)).rejects.toBeInstanceOf(OutcomeUnknown);
});

test("a write that could not connect was not made", async () => {
  const gone = await Gateway.start(policyOf("jobs"));
  await gone.close();
  await expect(gone.client("lead", { retries: 1 }).put("jobs/1", "note", 1)).rejects.toBeInstanceOf(Unavailable);
});

test("TLS to a gateway that speaks none is a TlsError", async () => {
  const client = gateway.client("lead", { server: gateway.url.replace("http:", "https:"), retries: 0 });
  await expect(client.put("jobs/1", "note", 1)).rejects.toMatchObject({ name: "TlsError" });
});

test.each([
  [[502, 404], "OutcomeUnknown"],
  [[200, 200], "OutcomeUnknown"],
  [[429, 429], "Overloaded"],
  [[302], "KslateError"],
])("a proxy's pages with %j make a write fail with %s", async (statuses, name) => {
  const left = [...statuses];
  const fetch = async () => new Response("<html>", { status: left.shift() });
  await expect(gateway.client("lead", { fetch, retries: 1 }).put("jobs/1", "note", 1)).rejects.toMatchObject({ name });
  expect(left).toEqual([]);
});

test("a scoped client's reads are premises, and a refusal says what moved", async () => {
  await lead.put("jobs/scoped", "plan", "a", { expected_version: 0 });
  const scoped = lead.scoped("étape ✓");
  await scoped.getRecord("jobs/scoped");
  await lead.put("jobs/scoped", "plan", "b", { expected_version: 1 });
  const error = await scoped.put("jobs/scoped", "note", 1).catch((error) => error);
  expect(error).toBeInstanceOf(StalePremise);
  expect(error).toBeInstanceOf(Conflict);
  expect(error).toMatchObject({ code: "STALE_PREMISE", body: { moved: [{ field: "plan" }] } });
});

test("iterators follow pages", async () => {
  for (const value of [1, 2, 3]) await lead.append("jobs/paged", "log", value);
  const values = async (items: AsyncIterable<{ value?: unknown }>) => (await collect(items)).map(({ value }) => value);
  expect(await values(lead.entries("jobs/paged", "log", { limit: 2 }))).toEqual([1, 2, 3]);
  expect(await values(lead.history("jobs/paged", { limit: 2 }))).toEqual([3, 2, 1]);
});

test("a history begins at a seq or a version of one life, and pages on from there", async () => {
  const record = "jobs/begun";
  const { epoch } = await lead.append(record, "log", 1);
  for (const value of [2, 3]) await lead.append(record, "log", value);
  for (const start of [{ from: 2 }, { field: "log", version: 2 }]) {
    expect(await collect(lead.history(record, { ...start, epoch, limit: 1 }))).toMatchObject([{ seq: 2 }, { seq: 1 }]);
  }
  const other = { epoch: "another" };
  const reads = [
    lead.blame(record, "log", other).next(),
    lead.impact(record, "log", other),
    lead.why(record, "log", other),
  ];
  expect(await Promise.allSettled(reads)).toMatchObject(reads.map(() => ({ reason: { code: "NOT_FOUND" } })));
});

test("a class is summed up as a board, its contention and its reviews", async () => {
  const worker = gateway.client("worker/1");
  for (const id of ["held", "free", "next"]) await lead.put(`summed/${id}`, "result", id);
  await lead.claim("summed/held", "work");
  await expect(worker.claim("summed/held", "work")).rejects.toMatchObject({ code: "HELD" });
  await worker.request("summed/free", "note", "mine");

  const board = await lead.getBoard("summed", "work", { states: ["free", "done"], fields: ["result"], limit: 1 });
  expect(board).toMatchObject({ total: 3, states: { free: 2, held: 1 }, tasks: [{ record: "summed/free" }] });
  const { clashes } = await lead.getContention("summed", { since: new Date(0) });
  expect(clashes).toMatchObject([{ winner: "apikey:lead", loser: "apikey:worker/1", outcome: "HELD", count: 1 }]);
  const reviews = await lead.listReviews("summed", { limit: 1 });
  expect(reviews).toMatchObject({ request_count: 1, requests: [{ request: { value: "mine" } }] });
});

test("the pages of contention are added up", async () => {
  const clash = (loser: string, count: number, seq: number) => ({ loser, outcome: "HELD", count, seq });
  const pages = [
    { refusals: 4, collisions: 3, clashes: [clash("a", 2, 9), clash("b", 1, 8)], next: "5" },
    { refusals: 2, collisions: 2, clashes: [clash("b", 2, 4)] },
  ];
  const client = gateway.client("lead", { fetch: async () => Response.json(pages.shift()) });
  const clashes = [clash("b", 3, 8), clash("a", 2, 9)];
  expect(await client.getContention("jobs")).toEqual({ refusals: 6, collisions: 5, clashes });
});

test.each(["jobs/.", "jobs/.."])("the name %s reaches its own record", async (record) => {
  await lead.put(record, "note", record);
  expect(await lead.getField(record, "note")).toMatchObject({ record, value: record });
});

test("a revert goes on past a refused step", async () => {
  for (const id of ["kept", "reverted"]) {
    await lead.put(`jobs/${id}`, "result", "good");
    await gateway.client("worker/1").put(`jobs/${id}`, "result", "bad");
  }
  expect((await lead.authorImpact("apikey:worker/1", { since: new Date(0) })).writes).toHaveLength(2);
  const plan = await lead.revertPlan("apikey:worker/1");
  await lead.put("jobs/kept", "result", "newer");
  const { steps } = await lead.revert(plan, { evidence: "a bad prompt" });
  const refused = Object.fromEntries(steps.map((step) => [step.record, step.refusal !== undefined]));
  expect(refused).toEqual({ "jobs/kept": true, "jobs/reverted": false });
  expect((await lead.getField("jobs/reverted", "result")).value).toBe("good");
});

test("the token file is read again for each request", async () => {
  const token_file = join(gateway.folder, "token");
  await writeFile(token_file, `${tokenOf("lead")}\n`);
  const client = new Client({ server: gateway.url, token_file });
  expect((await client.whoami()).identity).toBe("apikey:lead");
  await writeFile(token_file, tokenOf("guest"));
  expect((await client.whoami()).identity).toBe("apikey:guest");
});

test("neither a printed client nor an error shows the token", async () => {
  const client = new Client({ server: gateway.url, apikey: "s3cret\nline" });
  const error = await client.whoami().catch((error) => error);
  expect(error).toBeInstanceOf(TypeError);
  expect(inspect([client, error], { depth: null })).not.toContain("s3cret");
});

test.each(["jobs", "jobs/", "/1"])("the name %s is refused unsent", async (record) => {
  await expect(lead.getRecord(record)).rejects.toBeInstanceOf(TypeError);
});
