// `run`: its options, and the choice between one record and a class.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";

import type { Client } from "../client.js";
import { splitRecord } from "../paths.js";
import { noPremises } from "../read-log.js";
import type { Json, Receipt } from "../types.js";
import { Claim } from "./claim.js";
import type { Logger, RunContext } from "./context.js";
import { type Agent, Decider } from "./decider.js";
import { Outline } from "./outline.js";
import { Worker } from "./worker.js";

const DEFAULT_MAX_DECISIONS = 5;

interface RunOptions {
  /** The task to hold while deciding. */
  claim_field?: string;
  /** How often to call `decide` for a record before giving up with the last Conflict. The default is 5. */
  max_decisions?: number;
  /** The time for a record, over all its decisions. */
  deadline_seconds?: number;
  lease_seconds?: number;
  /** A name by which an operator can stop this run. */
  instance?: string;
  /** Whose checkpoint to use. */
  role?: string;
  /** Drops the decision in hand, releases its task undone, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Where failures that do not end the run are reported. The default is `console`. */
  logger?: Logger;
}

export interface RecordRunOptions extends RunOptions {
  record: string;
}

export interface ClassRunOptions extends RunOptions {
  cls: string;
  claim_field: string;
  where?: Json;
  /** Returns once nothing is on offer or about to be. */
  until_idle?: boolean;
  /** Finishes the record in hand, and returns. */
  stop?: AbortSignal;
}

type AnyOptions = Partial<RecordRunOptions & ClassRunOptions>;

/**
 * Reads a record, calls `agent.decide(record)` and applies what it returns, as one transaction. Gives the receipts.
 *
 * The fields that `decide` looked at, or read through a client, are the premises. If one has moved, it reads and
 * decides again. With `claim_field` it holds that task meanwhile, fences the writes, and releases the task as done.
 */
export function run(agent: Agent, client: Client, options: RecordRunOptions): Promise<Receipt[]>;
/** Does the same for one record of a class after another, and logs those that fail. Gives the number finished. */
export function run(agent: Agent, client: Client, options: ClassRunOptions): Promise<number>;
export async function run(agent: Agent, client: Client, options: AnyOptions): Promise<Receipt[] | number> {
  check(options);
  // The loop names its premises itself, so neither the gateway nor an enclosing decision may infer any from its reads.
  return noPremises(() => carryOut(agent, client.scoped(undefined), options));
}

function check(options: AnyOptions): void {
  const { record, cls, claim_field } = options;
  if (!record === !cls) throw new TypeError("give either record or cls");
  if (!claim_field && (cls || options.lease_seconds || options.instance)) {
    throw new TypeError("cls, lease_seconds and instance need a claim_field");
  }
  if (record && (options.where || options.until_idle || options.stop)) {
    throw new TypeError("where, until_idle and stop go with cls");
  }
  for (const name of ["max_decisions", "deadline_seconds", "lease_seconds"] as const) {
    if (!((options[name] ?? 1) > 0)) throw new RangeError(`${name} must be positive`);
  }
}

async function carryOut(agent: Agent, client: Client, options: AnyOptions): Promise<Receipt[] | number> {
  const { record = "", claim_field: task, role, signal, logger = console } = options;
  const { max_decisions = DEFAULT_MAX_DECISIONS, deadline_seconds = Infinity } = options;
  const cls = options.cls || splitRecord(record)[0];
  const context: RunContext = { client, outline: await Outline.of(client, cls, signal), logger, role, signal };
  const decider = new Decider(context, agent, max_decisions, deadline_seconds);
  if (!task) return decider.settle(record);

  context.outline.requireTask(task);
  const terms = { instance: instanceName(options.instance), lease_seconds: options.lease_seconds };
  if (record) return decider.settle(record, new Claim(context, task, terms, await client.claim(record, task, terms)));
  const { where, stop, until_idle: untilIdle = false } = options;
  return new Worker(context, decider, { cls, task, where, terms, untilIdle, stop }).work();
}

function instanceName(given: string | undefined): string {
  // The random part tells apart the runs of one process, and containers that share a name and a process id.
  const own = `${hostname()}-${process.pid}-${randomBytes(4).toString("hex")}`;
  // A stop of an instance covers its parts.
  return given ? `${given}/${own}` : own;
}
