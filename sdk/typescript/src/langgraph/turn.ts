// Decides whether a run may still write to its thread.
// Reading a checkpoint starts a turn, which lasts until anyone else writes to that namespace.

import { randomBytes } from "node:crypto";

import type { RunnableConfig } from "@langchain/core/runnables";
import type { CheckpointMetadata, CheckpointTuple, PendingWrite } from "@langchain/langgraph-checkpoint";

import { Stale } from "../errors.js";
import type { Premise } from "../types.js";
import type { Log } from "./log.js";
import { ANSWER, type Turns } from "./namespace.js";

const TURN = Symbol("kslate.turn");
/** Where a run keeps its turn for its subgraphs. LangGraph leaves keys with this prefix out of traces and streams. */
const ROOT_TURN = "__pregel_kslate_turn";
/** A function that LangGraph calls after each node, and whose error ends the run. */
const NODE_FINISHED = "__pregel_node_finished";
/** A setting that LangGraph looks up only when a run brings an answer, and before any node starts. */
const STRICT_RESUME = "__pregel_strict_resume";
/** The task ids under which LangGraph writes a `Command`'s answer: the null one, or an interrupt's id. */
const COMMAND_TASK = /^([0-]{36}|[0-9a-f]{32})$/;
const ANSWERED = "the interrupt has already been answered; read the thread's state and decide again";
const OVERTAKEN = "the thread was advanced or deleted after this run read it; read its state and decide again";

interface Turn {
  id: string;
  record: string;
  ns: string;
  epoch?: string;
  readAt: number;
  /** A function, so that copying or printing a config does not reach the log. */
  log: () => Log;
  /** Why the turn has ended, once that is known. */
  refusal?: string;
}

/**
 * Puts a new turn into the configs of a checkpoint that `reader` asked for, if it found one.
 *
 * A graph copies those configs into each later write of its run. For other readers the turn is not enumerable, so
 * that their configs still compare as plain ones.
 */
export function startTurn(found: CheckpointTuple | undefined, reader: RunnableConfig, log: Log, ns: string): void {
  const id = randomBytes(8).toString("hex");
  const value: Turn = { id, record: log.record, ns, epoch: log.parts.epoch, readAt: log.version, log: () => log };
  for (const config of [found?.config, found?.parentConfig]) {
    if (config) Object.defineProperty(config.configurable, TURN, { value, enumerable: isRun(reader) });
  }
  // Only a run's own copy of its config has a writer. Its subgraphs inherit that copy.
  const own = "writer" in reader && ns === "" ? reader.configurable : undefined;
  if (!own || own[ROOT_TURN]?.record === log.record) return;
  own[ROOT_TURN] = value;
  const nodeFinished = own[NODE_FINISHED];
  own[NODE_FINISHED] = (name: string) => {
    if (value.refusal) throw new Stale(value.refusal);
    nodeFinished?.(name);
  };
  if (found && log.namespace(ns).settledIn.has(found.checkpoint.id)) {
    Object.defineProperty(own, STRICT_RESUME, { enumerable: false, get: refuseAnswer });
  }
}

function refuseAnswer(): never {
  throw new Stale(ANSWERED);
}

/** Throws Stale if a task's run has been overtaken. Gives premises that hold until its thread is next written. */
export async function checkRun(config?: RunnableConfig): Promise<Premise[] | undefined> {
  const turn: Turn | undefined = config?.configurable?.[ROOT_TURN];
  if (!turn) return undefined;
  const log = turn.log();
  return log.lock.hold(async () => {
    await log.refresh();
    if (hasEnded(turn, log)) throw new Stale(turn.refusal!);
    return log.version ? [{ record: log.record, field: "log", version: log.version }] : undefined;
  });
}

/** Ends the turn of a run whose writes answer an interrupt again, if `startTurn` could not refuse it earlier. */
export function checkAnswer(config: RunnableConfig, log: Log, task: string, writes: PendingWrite[]): void {
  const { checkpoint_ns: ns, checkpoint_id: id, [ROOT_TURN]: root } = config.configurable ?? {};
  const turn: Turn | undefined = Reflect.get(config.configurable ?? {}, TURN);
  if (ns || !turn || !isRun(config) || !COMMAND_TASK.test(task)) return;
  const settledIn = log.namespace("").settledIn.get(id);
  if (settledIn === undefined || settledIn === turn.id || !writes.some(([channel]) => channel === ANSWER)) return;
  turn.refusal = ANSWERED;
  if (root) root.refusal = turn.refusal;
  throw new Stale(turn.refusal);
}

/**
 * Throws Stale if the writer has been overtaken. Gives the members by which its entry names its turns.
 * `metadata` is that of the checkpoint to be written, and is absent for a task's writes.
 */
export function checkTurn(config: RunnableConfig, log: Log, ns: string, metadata?: CheckpointMetadata): Turns {
  const carried: Turn | undefined = Reflect.get(config.configurable ?? {}, TURN);
  const inherited: Turn | undefined = config.configurable?.[ROOT_TURN];
  // A run that found the thread empty has no checkpoint's config to carry its turn.
  const turn = [carried, inherited].find((one) => one?.record === log.record && one.ns === ns);
  const root = ns !== "" && inherited?.record === log.record ? inherited : undefined;
  const overtaken = turn ? hasEnded(turn, log) : isOvertakenWithoutTurn(config, log, ns, metadata);
  if (overtaken || (root && hasEnded(root, log))) {
    throw new Stale(turn?.refusal ?? root?.refusal ?? OVERTAKEN);
  }
  return { turn: turn?.id ?? null, root_turn: root?.id ?? null };
}

function hasEnded(turn: Turn, log: Log): boolean {
  const { advancedAt, advancedBy } = log.namespace(turn.ns);
  turn.epoch ??= log.parts.epoch;
  const moved = advancedAt > turn.readAt && advancedBy !== turn.id;
  if (moved || turn.epoch !== log.parts.epoch) turn.refusal ??= OVERTAKEN;
  return turn.refusal !== undefined;
}

function isOvertakenWithoutTurn(config: RunnableConfig, log: Log, ns: string, metadata?: CheckpointMetadata): boolean {
  const namespace = log.namespace(ns);
  const parent = config.configurable?.checkpoint_id ?? undefined;
  const forks = metadata !== undefined && parent !== namespace.head;
  // `updateState` loses its turn when it copies the config.
  if (!isRun(config)) return forks && metadata.source === "update" && namespace.readAsHead.has(parent);
  // A replay starts its subgraphs anew. Any other run with no turn found the namespace empty.
  return !config.configurable?.__pregel_replay_state && (forks || namespace.advancedBy !== null);
}

function isRun(config: RunnableConfig): boolean {
  return config.recursionLimit !== undefined;
}
