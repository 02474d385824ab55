// Runs, branches and subgraphs that compete for one thread or one item.

import { Command, interrupt, Send, START, StateGraph } from "@langchain/langgraph";
import { afterEach, beforeEach, expect, test } from "vitest";

import { Stale } from "../src/index.js";
import { KslateSaver, KslateStore } from "../src/langgraph/index.js";
import type { Gateway } from "./support/gateway.js";
import { approvalGraph, State, THREAD } from "./support/langgraph-approval.js";
import { AGENT, startGateway } from "./support/langgraph.js";

const USERS = ["users"];
const EMPTY = { steps: [] };

let gateway: Gateway;
let store: KslateStore;
let checkpointer: KslateSaver;
beforeEach(async () => {
  gateway = await startGateway();
  store = new KslateStore(gateway.client(AGENT));
  checkpointer = new KslateSaver(gateway.client(AGENT));
});
afterEach(() => gateway.close());

test("an overtaken run cannot put, and stops", async () => {
  const seen: unknown[] = [];
  const graph = new StateGraph(State)
    .addNode("pay", async (_, config) => {
      await config.store!.put(USERS, "ada", { by: "in time" });
      await checkpointer.deleteThread("t");
      await config.store!.put(USERS, "ada", { by: "loser" }).catch((error) => seen.push(error));
    })
    .addNode("later", () => void seen.push("later"))
    .addEdge(START, "pay")
    .addEdge("pay", "later")
    .compile({ checkpointer, store });
  await expect(graph.invoke(EMPTY, THREAD)).rejects.toThrow(Stale);
  expect([seen, (await store.get(USERS, "ada"))?.value]).toEqual([[expect.any(Stale)], { by: "in time" }]);
});

test("parallel branches cannot lose an update", async () => {
  const graph = new StateGraph(State)
    .addNode("add", async (_, config) => {
      await config.store!.get(USERS, "ada");
      await config.store!.put(USERS, "ada", { count: 1 });
    })
    .addConditionalEdges(START, () => [new Send("add", EMPTY), new Send("add", EMPTY)])
    .compile({ store });
  await expect(graph.invoke(EMPTY)).rejects.toThrow(Stale);
});

test("a search does not excuse a stale put, which fails alone", async () => {
  const graph = new StateGraph(State)
    .addNode("work", async (_, config) => {
      await config.store!.get(USERS, "ada");
      await store.forRun().put(USERS, "ada", { count: 100 });
      await config.store!.search(USERS);
      const puts = await Promise.allSettled(["bob", "ada"].map((key) => config.store!.put(USERS, key, {})));
      await config.store!.search(USERS);
      await config.store!.put(USERS, "ada", { count: 101 });
      return { steps: puts.map(({ status }) => status) };
    })
    .addEdge(START, "work")
    .compile({ store });
  expect(await graph.invoke(EMPTY)).toEqual({ steps: ["fulfilled", "rejected"] });
});

test.for(["async", "exit"] as const)("a second answer needs a replay first (%s)", async (durability) => {
  const graph = approvalGraph(checkpointer);
  await graph.invoke(EMPTY, THREAD);
  const config = { ...(await graph.getState(THREAD)).config, durability };
  await graph.invoke(new Command({ resume: "yes" }), config);
  await expect(graph.invoke(new Command({ resume: "no" }), config)).rejects.toThrow(Stale);
  expect((await graph.getState(THREAD)).values).toEqual({ steps: ["draft", "yes", "ship"] });
  await graph.invoke(null, config);
  expect(await graph.invoke(new Command({ resume: "no" }), THREAD)).toEqual({ steps: ["draft", "no", "ship"] });
});

test("a second answer is refused while the first is acted on", async () => {
  const acted: string[] = [];
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  const graph = new StateGraph(State)
    .addNode("ask", async () => {
      acted.push(interrupt("may it ship?"));
      if (acted.length === 1) await held;
    })
    .addEdge(START, "ask")
    .compile({ checkpointer });
  await graph.invoke(EMPTY, THREAD);
  const first = graph.invoke(new Command({ resume: "yes" }), THREAD);
  const stored = async () => JSON.stringify(await checkpointer.getTuple(THREAD));
  await expect.poll(stored, { timeout: 30_000 }).toContain("__resume__");
  await expect(graph.invoke(new Command({ resume: "no" }), THREAD)).rejects.toThrow(Stale);
  release();
  await first;
  expect(acted).toEqual(["yes"]);
});

test("a subgraph shares the reads of its run", async () => {
  const inner = new StateGraph(State)
    .addNode("put", (_, config) => config.store!.put(USERS, "ada", {}))
    .addEdge(START, "put")
    .compile();
  const graph = new StateGraph(State)
    .addNode("read", async (_, config) => {
      await config.store!.get(USERS, "ada");
      await store.forRun().put(USERS, "ada", { count: 100 });
    })
    .addNode("inner", inner)
    .addEdge(START, "read")
    .addEdge("read", "inner")
    .compile({ store });
  await expect(graph.invoke(EMPTY)).rejects.toThrow(Stale);
});

test("a node may ask twice", async () => {
  const graph = new StateGraph(State)
    .addNode("ask", () => ({ steps: [interrupt("a"), interrupt("b")] }))
    .addEdge(START, "ask")
    .compile({ checkpointer });
  await graph.invoke(EMPTY, THREAD);
  await graph.invoke(new Command({ resume: "one" }), THREAD);
  expect(await graph.invoke(new Command({ resume: "two" }), THREAD)).toEqual({ steps: ["one", "two"] });
});
