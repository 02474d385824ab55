// Policies, records and steps that several test files use.

import { button, on } from "./support.js";

export const RELEASE = "releases/r1";
export const REFUSED = "Refused: this changed while you were reading.";

/** Roles that may read every field. */
export const leadWho = (rights) => ({ identities: ["apikey:lead"], read: ["*"], ...rights });
export const agentsWho = (rights) => ({ identities: ["apikey:agent/*"], read: ["*"], ...rights });
export const allWho = (rights) => ({ identities: ["apikey:lead", "apikey:agent/*"], read: ["*"], ...rights });

/** The text of a policy file, from each class's `spec` by its name. */
export function policyOf(specs) {
  const classOf = ([name, spec]) => ({
    apiVersion: "kslate.dev/v1alpha1",
    kind: "SharedContext",
    metadata: { name },
    spec,
  });
  return Object.entries(specs)
    .map((each) => JSON.stringify(classOf(each)))
    .join("\n---\n");
}

/** Each put is `[record, field, value, expected_version]`. A transaction takes 64. */
export async function putAll(client, puts) {
  const writes = puts.map(([record, field, value, expected_version]) => ({
    op: "put",
    record,
    field,
    value,
    expected_version,
  }));
  while (writes.length) await client.call("POST", "transactions", { writes: writes.splice(0, 64) });
}

/** Agent b writes a note on a's plan; a replaces the plan; two writes by b are refused for it. */
export async function quarrel(a, b) {
  await a.put("jobs/j1", "plan", "restart the cache", 0, { evidence: "it is full" });
  await b.put("jobs/j1", "note", "restarting", undefined, { based_on: [on("plan", 1)] });
  await a.put("jobs/j1", "plan", "restart the database", 1, { evidence: "the cache was fine" });
  await b.refused("STALE_PREMISE").put("jobs/j1", "status", "resolved", 0, { based_on: [on("plan", 1)] });
  await b.refused("STALE").put("jobs/j1", "plan", "wait", 1);
}

export const changes = (page) => page.getByRole("list", { name: "What changed" });

/** Presses a button, and gives the body that it sent. */
export async function press(page, name) {
  const [sent] = await Promise.all([
    page.waitForRequest((each) => each.method() !== "GET"),
    button(page, name).click(),
  ]);
  return sent.postDataJSON();
}

/** Fills in the open dialog, by the start of each label, and sends it. */
export async function confirm(page, verb, values = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, text] of Object.entries(values)) await dialog.getByLabel(new RegExp(`^${label}`)).fill(text);
  await button(dialog, verb).click();
}
