// Decides whether a run may still write to its thread.
// Reading a checkpoint starts a turn, which lasts until anyone else writes to that namespace.

import { randomBytes } from "node:crypto";

import type { RunnableConfig } from "@langchain/core/runnables";
import type { CheckpointMetadata, CheckpointTuple } from "@langchain/langgraph-checkpoint";

import { Stale } from "../errors.js";
import type { Log } from "./log.js";
import type { Turns } from "./namespace.js";

const TURN = Symbol("kslate.turn");
/** Where a run keeps its turn for its subgraphs. LangGraph leaves keys with this prefix out of traces and streams. */
const ROOT_TURN = "__pregel_kslate_turn";

interface Turn {
  id: string;
  record: string;
  ns: string;
  epoch?: string;
  readAt: number;
}

/**
 * Puts a new turn into the configs of a checkpoint that `reader` asked for.
 *
 * A graph copies those configs into each later write of its run. For other readers the turn is not enumerable, so
 * that their configs still compare as plain ones.
 */
export function startTurn(found: CheckpointTuple, reader: RunnableConfig, log: Log, ns: string): void {
  const id = randomBytes(8).toString("hex");
  const value: Turn = { id, record: log.record, ns, epoch: log.parts.epoch, readAt: log.version };
  for (const config of [found.config, found.parentConfig]) {
    if (config) Object.defineProperty(config.configurable, TURN, { value, enumerable: isRun(reader) });
  }
  // Only a run's own copy of its config has a writer. Its subgraphs inherit that copy.
  const own = "writer" in reader && ns === "" ? reader.configurable : undefined;
  if (own && own[ROOT_TURN]?.record !== log.record) own[ROOT_TURN] = value;
}

/**
 * Throws Stale if the writer has been overtaken. Gives the members by which its entry names its turns.
 * `metadata` is that of the checkpoint to be written, and is absent for a task's writes.
 */
export function checkTurn(config: RunnableConfig, log: Log, ns: string, metadata?: CheckpointMetadata): Turns {
  const carried: Turn | undefined = Reflect.get(config.configurable ?? {}, TURN);
  const turn = carried?.record === log.record && carried.ns === ns ? carried : undefined;
  const inherited: Turn | undefined = config.configurable?.[ROOT_TURN];
  const root = ns !== "" && inherited?.record === log.record ? inherited : undefined;
  const overtaken = turn ? hasEnded(turn, log) : isOvertakenWithoutTurn(config, log, ns, metadata);
  if (overtaken || (root && hasEnded(root, log))) {
    throw new Stale("the thread was advanced or deleted after this run read it; read its state and decide again");
  }
  return { turn: turn?.id ?? null, root_turn: root?.id ?? null };
}

function hasEnded(turn: Turn, log: Log): boolean {
  const { advancedAt, advancedBy } = log.namespace(turn.ns);
  return turn.epoch !== log.parts.epoch || (advancedAt > turn.readAt && advancedBy !== turn.id);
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
