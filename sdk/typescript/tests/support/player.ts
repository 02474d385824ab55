// Plays the steps that tests/sdk_scenarios/README.md describes.

import { setTimeout as sleep } from "node:timers/promises";

import { expect, vi } from "vitest";

import * as kslate from "../../src/index.js";
import type { Gateway } from "./gateway.js";

export interface Step {
  call?: string;
  run?: kslate.RecordRunOptions;
  decisions?: Step[][];
  args?: unknown[];
  options?: object;
  by?: string;
  gives?: unknown;
  throws?: string;
  lose?: number;
  retries?: number;
  look?: string;
  write?: "Put" | "Append" | "Grant" | "Revoke" | "Spend" | "Postpone";
  then?: Step[];
  no_premises?: Step[];
  checkpoint?: unknown;
  changes?: string[];
  save_checkpoint?: kslate.Json;
  cancelled?: string;
  sleep?: number;
  throw?: string;
}

class Broken extends Error {
  override name = "Broken";
}

/** A `fetch` that lets the gateway answer the first `count` writes, and loses those answers. */
export function losing(count: number): kslate.ClientOptions["fetch"] {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (init.method === "GET" || count-- <= 0) return response;
    await response.text();
    throw new TypeError("fetch failed");
  };
}

/** The part of `actual` that `expected` speaks of. */
function projected(actual: unknown, expected: unknown): unknown {
  if (!actual || !expected || typeof actual !== "object" || typeof expected !== "object") return actual ?? null;
  if (Array.isArray(actual)) return actual.map((item, index) => projected(item, Reflect.get(expected, index)));
  return Object.fromEntries(
    Object.entries(expected).map(([name, member]) => [name, projected(Reflect.get(actual, name), member)]),
  );
}

function check(actual: unknown, expected: unknown, step: Step): void {
  expect(projected(actual, expected), kslate.stringifyJson(step)).toEqual(expected);
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export class Player {
  constructor(private readonly gateway: Gateway) {}

  /** Returns the writes among the steps. */
  async play(steps: Step[], record?: kslate.AgentRecord): Promise<kslate.Write[]> {
    const writes = [];
    for (const step of steps) {
      if (step.call || step.run) await this.#expectOutcome(step);
      else if (step.write) writes.push(this.#write(step));
      else await this.#think(step, record!);
    }
    return writes;
  }

  async #expectOutcome(step: Step): Promise<void> {
    const client = this.gateway.client(step.by, { retries: step.retries, fetch: losing(step.lose ?? 0) });
    const outcome = step.run ? this.#run(step, client) : this.#call(step, client);
    if (step.throws) await expect(outcome).rejects.toHaveProperty("name", step.throws);
    else if ("gives" in step) check(await outcome, step.gives, step);
    else await outcome;
  }

  async #call(step: Step, client: kslate.Client): Promise<unknown> {
    const name = step.call!.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    const result = Reflect.get(client, name).call(client, ...step.args!, step.options);
    return Symbol.asyncIterator in result ? collect(result) : result;
  }

  async #run({ run: options, decisions = [] }: Step, client: kslate.Client): Promise<unknown> {
    // The loop catches what `decide` throws, and does not wait for a decision that it has dropped.
    const played: Promise<unknown>[] = [];
    const decide = (record: kslate.AgentRecord) => {
      const decision = this.play(decisions[played.length] ?? [], record);
      played.push(decision.catch((error) => (error instanceof Broken ? [] : error)));
      return decision;
    };
    try {
      return await kslate.run({ decide }, client, { ...options!, logger: { warn() {} } });
    } finally {
      expect((await Promise.all(played)).filter((outcome) => outcome instanceof Error)).toEqual([]);
      expect(played.length, "the number of decisions").toBe(decisions.length);
    }
  }

  #write({ write, args = [], options, then }: Step): kslate.Write {
    return Reflect.construct(kslate[write!], [...args, then ? { ...options, then: () => this.play(then) } : options]);
  }

  async #think(step: Step, record: kslate.AgentRecord): Promise<void> {
    if (step.look) check(record.get(step.look), step.gives, step);
    else if (step.no_premises) await kslate.noPremises(() => this.play(step.no_premises!, record));
    else if ("checkpoint" in step) check(record.checkpoint, step.checkpoint, step);
    else if (step.changes) expect([...record.changes].map(([name]) => name)).toEqual(step.changes);
    else if (step.save_checkpoint) await record.saveCheckpoint(step.save_checkpoint);
    else if (step.cancelled) await vi.waitFor(() => expect(record.cancelled).toBe(step.cancelled), 20_000);
    else if (step.sleep) await sleep(step.sleep * 1000);
    else if (step.throw) throw new Broken(step.throw);
    else throw new Error(`an unknown step: ${kslate.stringifyJson(step)}`);
  }
}
