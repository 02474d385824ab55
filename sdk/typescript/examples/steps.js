// An agent whose plan changes while it decides. Its first decision is refused, and it decides again.
// It needs a gateway with the starter policy, and an agent's token in KSLATE_APIKEY.

import { randomUUID } from "node:crypto";

import { Append, Client, Put, run } from "kslate";

const client = new Client();
const task = `tasks/${randomUUID()}`;
await client.put(task, "plan", "restart the server", { expected_version: 0 });

const worker = {
  async decide(record) {
    const plan = record.get("plan");
    console.log(`deciding on: ${plan.value}`);
    // This stands for a planner that changes its mind while a model is thinking.
    if (plan.version === 1) await client.put(task, "plan", "rotate the certificate", { expected_version: 1 });
    return [new Append("steps", `followed the plan to ${plan.value}`), new Put("status", "done")];
  },
};
await run(worker, client, { record: task, claim_field: "work" });

for await (const step of client.entries(task, "steps")) console.log(`on record: ${step.value}`);
