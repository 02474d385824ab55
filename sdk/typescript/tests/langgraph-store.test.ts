import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";

import { Annotation, START, StateGraph } from "@langchain/langgraph";
import { afterEach, beforeEach, expect, test } from "vitest";

import { Stale } from "../src/index.js";
import { KslateStore } from "../src/langgraph/index.js";
import { type Gateway, ROOT, tokenOf } from "./support/gateway.js";
import { AGENT, startGateway } from "./support/langgraph.js";

const USERS = ["users"];

let gateway: Gateway;
let store: KslateStore;
beforeEach(async () => {
  gateway = await startGateway();
  store = new KslateStore(gateway.client(AGENT));
});
afterEach(() => gateway.close());

function addingGraph(direct: boolean, between = async () => {}) {
  return new StateGraph(Annotation.Root({ count: Annotation<number> }))
    .addNode("read", async (_, config) => (await (direct ? store : config.store!).get(USERS, "ada"))!.value)
    .addNode("write", async ({ count }, config) => {
      await between();
      await (direct ? store : config.store!).put(USERS, "ada", { count: count + 1 });
    })
    .addEdge(START, "read")
    .addEdge("read", "write")
    .compile({ store });
}

test.for([false, true])("a run cannot put over what another run changed (direct: %s)", async (direct) => {
  await store.put(USERS, "ada", { count: 0 });
  let resume = () => {};
  let slow: Promise<unknown> | undefined;
  await new Promise<void>((hasRead) => {
    const wait = () => new Promise<void>((resolve) => ((resume = resolve), hasRead()));
    slow = addingGraph(direct, wait).invoke({ count: 0 });
  });
  await addingGraph(direct).invoke({ count: 0 });
  resume();
  await expect(slow).rejects.toThrow(Stale);
  await addingGraph(direct).invoke({ count: 0 });
  expect((await store.get(USERS, "ada"))?.value).toEqual({ count: 2 });
});

test("reads outside a graph guard puts and deletes", async () => {
  const other = store.forRun();
  expect(await store.get(USERS, "ada")).toBeNull();
  await other.put(USERS, "ada", { count: 1 });
  await expect(store.put(USERS, "ada", { count: 9 })).rejects.toThrow(Stale);
  const [first] = await store.search(USERS);
  await other.put(USERS, "ada", { count: 2 });
  await expect(store.delete(USERS, "ada")).rejects.toThrow(Stale);
  await store.get(USERS, "ada");
  await store.put(USERS, "ada", { count: 3 });
  await store.put(USERS, "ada", { count: 4 });
  expect(await other.get(USERS, "ada")).toMatchObject({ value: { count: 4 }, createdAt: first.createdAt });
});

test("Python reads and replaces an item of plain JSON, and explains why it cannot read another", async () => {
  await store.put(["é", "\ud800"], "ada", { count: 1, absent: undefined });
  const program = `
from kslate import Client
from kslate.langgraph import KslateStore
store = KslateStore(Client())
[item] = store.search(("é", "\\ud800"))
store.put(item.namespace, item.key, {"count": item.value["count"] + 1})`;
  const settings = { KSLATE_SERVER: gateway.url, KSLATE_APIKEY: tokenOf(AGENT) };
  const env = { ...process.env, ...settings, PYTHONPATH: join(ROOT, "sdk/python/src") };
  const python = () => promisify(execFile)(join(ROOT, "build/tools/libraries/bin/python"), ["-c", program], { env });
  await python();
  expect((await store.get(["é", "\ud800"], "ada"))?.value).toEqual({ count: 2 });
  await store.put(["é", "\ud800"], "ada", { at: new Date() });
  await expect(python()).rejects.toThrow("only TypeScript can read it");
});

test("search and namespaces", async () => {
  const deep = [..."abcdefghij"];
  for (const [rank, namespace] of [["a"], ["a", "b"], ["ab"], deep, [..."abcdefghix"]].entries()) {
    await store.put(namespace, "key", { rank, tags: { odd: rank % 2 === 1 } });
  }
  const ranks = async (...query: Parameters<KslateStore["search"]>) =>
    (await store.search(...query)).map((item) => item.value.rank);
  expect(await ranks(["a"])).toEqual([4, 3, 1, 0]);
  expect(await ranks(deep)).toEqual([3]);
  expect(await ranks([], { offset: 1, limit: 2 })).toEqual([3, 2]);
  expect(await ranks([], { filter: { rank: { $gte: 2 }, tags: { odd: false } } })).toEqual([4, 2]);
  expect(await store.listNamespaces({ maxDepth: 2 })).toEqual([["a"], ["a", "b"], ["ab"]]);
  expect(await store.listNamespaces({ prefix: ["*", "b"], suffix: ["j"] })).toEqual([deep]);
});

test("any name and value, and their erasure", async () => {
  const namespace = ["a/b", "\n\ud800🙂".repeat(200)];
  const key = randomBytes(100_000).toString("hex");
  const value = { blob: randomBytes(2 << 20), at: new Date() };
  await store.put(namespace, key, { earlier: true });
  await store.put(namespace, key, value);
  const item = await store.forRun().get(namespace, key);
  expect(item).toMatchObject({ namespace, key, value: { at: value.at } });
  expect(value.blob.equals(item?.value.blob)).toBe(true);
  await store.delete(namespace, key);
  expect([await store.get(namespace, key), await store.search([])]).toEqual([null, []]);
  const values = new Set();
  for await (const row of gateway.client(AGENT).classHistory("langgraph-items")) values.add(row.value ?? null);
  expect([...values]).toEqual([null]);
});
