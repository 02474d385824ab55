import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

import { Annotation, Command, END, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import type { BaseCheckpointSaver } from "@langchain/langgraph-checkpoint";
import { afterEach, beforeEach, expect, test } from "vitest";

import { Stale } from "../src/index.js";
import { KslateSaver } from "../src/langgraph/index.js";
import { type Gateway, ROOT, tokenOf } from "./support/gateway.js";
import { approvalGraph, State, THREAD } from "./support/langgraph-approval.js";
import { AGENT, startGateway, stopInOrder } from "./support/langgraph.js";

let gateway: Gateway;
beforeEach(async () => void (gateway = await startGateway()));
afterEach(() => gateway.close());

const newSaver = () => new KslateSaver(gateway.client(AGENT));

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

async function storedBytes(): Promise<Buffer> {
  const folder = join(gateway.folder, "data");
  return Buffer.concat(await Promise.all((await readdir(folder)).map((name) => readFile(join(folder, name)))));
}

/** Holds the next two reads back until both are done. */
function readTogether(...savers: KslateSaver[]): void {
  let release = () => {};
  const bothRead = new Promise<void>((resolve) => (release = resolve));
  let reads = 0;
  for (const saver of new Set(savers)) {
    const read = saver.getTuple.bind(saver);
    saver.getTuple = async (config) => {
      const found = await read(config);
      if (++reads === 2) release();
      await bothRead;
      return found;
    };
  }
}

/** Requires that one of two calls is refused, and gives the other's result. */
async function oneWinner<T>(calls: Promise<T>[]): Promise<T> {
  const settled = await Promise.allSettled(calls);
  expect(settled.flatMap((one) => (one.status === "rejected" ? [one.reason] : []))).toEqual([expect.any(Stale)]);
  return Promise.any(calls);
}

function nestedGraph(checkpointer: BaseCheckpointSaver) {
  return new StateGraph(State).addNode("inner", approvalGraph()).addEdge(START, "inner").compile({ checkpointer });
}

function countingGraph(checkpointer: BaseCheckpointSaver) {
  return new StateGraph(Annotation.Root({ blob: Annotation<Uint8Array>, count: Annotation<number> }))
    .addNode("add", ({ count }) => ({ count: count + 1 }))
    .addEdge(START, "add")
    .compile({ checkpointer });
}

test.for([
  ["async", false],
  ["async", true],
  ["sync", false],
  ["exit", true],
] as const)("only one of two workers advances a thread (%s, one saver: %s)", async ([durability, shared]) => {
  const first = newSaver();
  const second = shared ? first : newSaver();
  await approvalGraph(first).invoke({ steps: [] }, { ...THREAD, durability });
  readTogether(first, second);
  const resume = (saver: KslateSaver, answer: string) =>
    approvalGraph(saver).invoke(new Command({ resume: answer }), { ...THREAD, durability });
  const { steps } = await oneWinner([resume(first, "yes"), resume(second, "no")]);

  const history = await all(newSaver().list(THREAD));
  expect(history[0].checkpoint.channel_values.steps).toEqual(steps);
  expect(history.slice(0, -1).map((one) => one.parentConfig)).toEqual(history.slice(1).map((one) => one.config));
  expect(JSON.stringify(history.map((one) => one.pendingWrites))).not.toContain(steps[1] === "yes" ? '"no"' : '"yes"');
});

test("a worker that was overtaken cannot answer in a subgraph", async () => {
  await nestedGraph(newSaver()).invoke({ steps: [] }, THREAD);
  const late = newSaver();
  const read = late.getTuple.bind(late);
  late.getTuple = async (config) => {
    late.getTuple = read;
    const found = await read(config);
    await nestedGraph(newSaver()).invoke(null, THREAD);
    return found;
  };
  await expect(nestedGraph(late).invoke(new Command({ resume: "no" }), THREAD)).rejects.toThrow(Stale);
  const { steps } = await nestedGraph(newSaver()).invoke(new Command({ resume: "yes" }), THREAD);
  expect(steps).toEqual(["draft", "yes", "ship"]);
});

test("only one of two workers starts a thread, or updates it", async () => {
  for (const act of ["invoke", "updateState"]) {
    const savers = [newSaver(), newSaver()];
    readTogether(...savers);
    const graphs = savers.map(countingGraph);
    await oneWinner<unknown>(
      graphs.map((graph, count) =>
        act === "invoke" ? graph.invoke({ count }, THREAD) : graph.updateState(THREAD, { count }, "add"),
      ),
    );
  }
  expect(await all(newSaver().list(THREAD))).toHaveLength(4);
});

test.for([false, true])("time travel and forks give what the saver in memory gives (nested: %s)", async (nested) => {
  async function story(checkpointer: BaseCheckpointSaver) {
    const graph = nested ? nestedGraph(checkpointer) : approvalGraph(checkpointer);
    const results = [await graph.invoke({ steps: [] }, THREAD)];
    results.push(await graph.invoke(new Command({ resume: "yes" }), THREAD));
    const older = await all(graph.getStateHistory(THREAD));
    results.push(await graph.invoke(null, older.at(-2).config));
    results.push(await graph.invoke(null, await graph.updateState(older.at(-2).config, { steps: ["fork"] })));
    results.push(await graph.invoke(new Command({ resume: "no" }), THREAD));
    await graph.updateState(older[1].config, undefined, "__copy__");
    const history = await all(graph.getStateHistory(THREAD));
    return [results.map(({ steps }) => steps), history.map(({ values, next }) => [values, next])];
  }
  expect(await story(newSaver())).toEqual(await story(new MemorySaver()));
});

test("any thread id", async () => {
  const names = ["a/b", "..", "\0\n", "é🙂%2F", "\ud800", "\ud801", "__proto__", randomBytes(1 << 20).toString("hex")];
  for (const [count, thread_id] of names.entries()) {
    await countingGraph(newSaver()).invoke({ count }, { configurable: { thread_id } });
  }
  const last = await all(newSaver().list({}, { filter: { step: 1 } }));
  expect(last.map((one) => [one.config.configurable?.thread_id, one.checkpoint.channel_values.count])).toEqual(
    names.map((name, count) => [name, count + 1]),
  );
});

test("a large value is not stored again, and is erased with its thread", async () => {
  const client = gateway.client(AGENT);
  const blob = new Uint8Array(randomBytes(1_200_000));
  const graph = countingGraph(newSaver());
  await graph.invoke({ blob, count: 0 }, THREAD);
  const [{ record }] = await all(client.listRecords("langgraph-threads"));
  const parts = await client.getField(record, "parts", { after: 0, limit: 1 });
  await graph.invoke({ count: 5 }, THREAD);
  expect((await client.getField(record, "parts", { limit: 1 })).version).toBe(parts.version);
  const { values } = await countingGraph(newSaver()).getState(THREAD);
  expect([Buffer.compare(values.blob, blob), values.count]).toEqual([0, 6]);

  const samples = String(parts.entries?.[0].value).slice(0, 400).match(/.{40}/g)!;
  const isOnDisk = () => storedBytes().then((bytes) => samples.some((sample) => bytes.includes(sample)));
  expect(await isOnDisk()).toBe(true);
  await newSaver().deleteThread("t");
  expect(await isOnDisk()).toBe(false);
  expect(await graph.invoke({ count: 0 }, THREAD)).toEqual({ count: 1 });
});

test("another process resumes a paused graph after the gateway is killed", { timeout: 180_000 }, async () => {
  const sdk = join(ROOT, "sdk/typescript");
  const env = { ...process.env, KSLATE_SERVER: gateway.url, KSLATE_APIKEY: tokenOf(AGENT) };
  const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd: gateway.folder, env });
  await symlink(join(sdk, "node_modules"), join(gateway.folder, "node_modules"));
  await writeFile(join(gateway.folder, "package.json"), '{"type": "module"}');
  await node("node_modules/typescript/bin/tsc", "-p", sdk, "--noCheck", "--declaration", "false", "--outDir", "sdk");
  const program = `
    import { Command } from "@langchain/langgraph";
    import { Client } from "./sdk/index.js";
    import { KslateSaver } from "./sdk/langgraph/index.js";
    import { approvalGraph, THREAD } from ${JSON.stringify(join(sdk, "tests/support/langgraph-approval.js"))};
    const input = process.argv[2] ? new Command({ resume: process.argv[2] }) : { steps: [] };
    console.log(JSON.stringify(await approvalGraph(new KslateSaver(new Client())).invoke(input, THREAD)));`;
  await writeFile(join(gateway.folder, "worker.js"), program);
  const work = async (...answer: string[]) => JSON.parse((await node("worker.js", ...answer)).stdout);

  expect(await work()).toMatchObject({ steps: ["draft"], __interrupt__: [{ value: "may it ship?" }] });
  await gateway.restart();
  expect(await work("yes")).toEqual({ steps: ["draft", "yes", "ship"] });
});

test("1,000 checkpoints of one 100 KB channel take under 10 MB", { timeout: 300_000 }, async () => {
  const text = (length: number) => randomBytes((length * 3) / 4).toString("base64");
  const builder = new StateGraph(Annotation.Root({ step: Annotation<number>, large: Annotation<string> }))
    .addNode("work", ({ step, large }) => {
      const start = ((step * 37) % 100) * 1000;
      return { step: step + 1, large: large.slice(0, start) + text(1000) + large.slice(start + 1000) };
    })
    .addEdge(START, "work")
    .addConditionalEdges("work", ({ step }) => (step === 1000 ? END : "work"));
  const graph = () => builder.compile({ checkpointer: newSaver() });
  const result = await graph().invoke({ step: 0, large: text(100_000) }, { ...THREAD, recursionLimit: 2000 });
  expect((await graph().getState(THREAD)).values).toEqual(result);

  await stopInOrder(gateway);
  const { length } = await storedBytes();
  console.log(`${(length / 1e6).toFixed(1)} MB`);
  expect(length).toBeGreaterThan(1_000_000);
  expect(length).toBeLessThan(10_000_000);
});
