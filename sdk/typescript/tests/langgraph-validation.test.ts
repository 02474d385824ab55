// LangGraph's own suite for checkpointers. Each checkpointer gets an empty store.

import { validate } from "@langchain/langgraph-checkpoint-validation";

import { KslateSaver } from "../src/langgraph/index.js";
import type { Gateway } from "./support/gateway.js";
import { AGENT, startGateway } from "./support/langgraph.js";

let gateway: Gateway;

validate({
  checkpointerName: "KslateSaver",
  async beforeAll() {
    gateway = await startGateway();
  },
  afterAll: () => gateway.close(),
  createCheckpointer: () => new KslateSaver(gateway.client(AGENT)),
  async destroyCheckpointer(saver) {
    const threads = new Set<string>();
    for await (const { config } of saver.list({})) threads.add(config.configurable?.thread_id);
    for (const thread of threads) await saver.deleteThread(thread);
  },
});
