// LangGraph's checkpointer interface, on one log for each thread.

import { isDeepStrictEqual } from "node:util";

import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
  WRITES_IDX_MAP,
} from "@langchain/langgraph-checkpoint";

import type { Client } from "../client.js";
import { NotFound } from "../errors.js";
import { noPremises } from "../read-log.js";
import { Log } from "./log.js";
import { THREADS, threadRecord } from "./names.js";
import type { CheckpointChange, StoredWrite, Write } from "./namespace.js";
import { checkAnswer, checkTurn, startTurn } from "./turn.js";

const CACHED_THREADS = 64;
/** Limit on the tasks' writes that a channel's new value is compared with. */
const COMPARED_WRITES = 4;
/** Checkpoints of earlier formats leave their sends among their parent's writes. */
const FORMAT_WITH_SENDS = 4;

/** Keeps checkpoints in kslate. A run gets `Stale` if another has written to its thread since it read it. */
export class KslateSaver extends BaseCheckpointSaver {
  readonly #client: Client;
  /** The least recently used comes first. */
  readonly #logs = new Map<string, Log>();

  constructor(client: Client, serde?: SerializerProtocol) {
    super(serde);
    this.#client = client.scoped(undefined);
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (config.configurable?.thread_id === undefined) return undefined;
    const { threadId, ns, checkpointId } = address(config);
    return this.#open(threadRecord(threadId), async (log) => {
      await log.refresh();
      const namespace = log.namespace(ns);
      const id = checkpointId ?? namespace.head;
      if (!namespace.head) startTurn(undefined, config, log, ns);
      if (!id || !namespace.checkpoints.has(id)) return undefined;
      if (checkpointId) namespace.readAsHead.delete(id);
      else namespace.readAsHead.add(id);
      return this.#load(log, ns, id, config);
    });
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    let left = options.limit ?? Infinity;
    if (left <= 0) return;
    const threadId = config.configurable?.thread_id;
    const records = threadId === undefined ? await noPremises(() => this.#records()) : [threadRecord(String(threadId))];
    for (const record of records) {
      for await (const found of this.#search(record, config, options)) {
        yield found;
        if (--left <= 0) return;
      }
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const { threadId, ns, checkpointId: parentId } = address(config);
    const dump = (value: unknown) => this.serde.dumpsTyped(value);
    await this.#open(threadRecord(threadId), (log) =>
      log.append(threadId, async (draft) => {
        const turns = checkTurn(config, log, ns, metadata);
        const namespace = log.namespace(ns);
        const parent = namespace.checkpoints.get(parentId ?? "");
        const inherited = namespace.channelsOf(parentId);
        const writes = namespace.writesOf(parentId);
        const channels: CheckpointChange["channels"] = [];
        const dropped = new Set(inherited.keys());
        // A first input has only the channels that it names as new. A copy of a checkpoint names none.
        const onlyNew = !parentId && metadata.source === "input";
        for (const [name, version] of Object.entries(checkpoint.channel_versions)) {
          const old = inherited.get(name);
          const isNew = Object.hasOwn(newVersions, name);
          if (!isNew && (onlyNew || old?.version === String(version))) {
            dropped.delete(name);
          } else if (Object.hasOwn(checkpoint.channel_values, name)) {
            const written = writes.filter((write) => write.channel === name).slice(-COMPARED_WRITES);
            const value = await dump(checkpoint.channel_values[name]);
            const number = await draft.add(value, old?.value, ...written.map((write) => write.value));
            channels.push([name, String(version), number]);
            dropped.delete(name);
          }
        }
        const saved = {
          parent: parentId ?? null,
          body: await draft.add(await dump({ ...checkpoint, channel_values: {} }), parent?.body),
          metadata: await draft.add(await dump(metadata), parent?.metadata),
          channels,
          dropped: [...dropped],
        };
        return { ns, id: checkpoint.id, ...turns, checkpoint: saved };
      }),
    );
    return configOf(threadId, ns, checkpoint.id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ""): Promise<void> {
    const { threadId, ns, checkpointId: id } = address(config);
    if (!id) throw new TypeError("the config has no configurable.checkpoint_id");
    const dumped = await Promise.all(writes.map(([, value]) => this.serde.dumpsTyped(value)));
    await this.#open(threadRecord(threadId), (log) =>
      log.append(threadId, async (draft) => {
        const turns = checkTurn(config, log, ns);
        checkAnswer(config, log, taskId, writes);
        const namespace = log.namespace(ns);
        const current = namespace.channelsOf(namespace.head);
        const stored: StoredWrite[] = [];
        for (const [position, [channel]] of writes.entries()) {
          // A task's output is kept as first written. An error, interrupt or answer replaces the last one.
          const index = Object.hasOwn(WRITES_IDX_MAP, channel) ? WRITES_IDX_MAP[channel]! : position;
          if (index >= 0 && namespace.hasWrite(id, taskId, index)) continue;
          const similar = [namespace.lastWritten.get(channel), current.get(channel)?.value];
          stored.push([index, channel, await draft.add(dumped[position]!, ...similar)]);
        }
        return stored.length > 0 ? { ns, id, ...turns, task: taskId, path: taskPath, writes: stored } : undefined;
      }),
    );
  }

  /** Erases every value of the thread and its subgraphs, in one step. */
  async deleteThread(threadId: string): Promise<void> {
    await this.#open(threadRecord(String(threadId)), async (log) => {
      log.clear();
      try {
        await this.#client.delete(log.record, { evidence: "the thread was deleted through LangGraph" });
      } catch (error) {
        if (!(error instanceof NotFound)) throw error;
      }
    });
  }

  #open<T>(record: string, work: (log: Log) => Promise<T>): Promise<T> {
    const log = this.#logs.get(record) ?? new Log(this.#client, record);
    this.#logs.delete(record);
    this.#logs.set(record, log);
    if (this.#logs.size > CACHED_THREADS) this.#logs.delete(this.#logs.keys().next().value!);
    return log.lock.hold(() => noPremises(() => work(log)));
  }

  async #records(): Promise<string[]> {
    const records = [];
    for await (const { record } of this.#client.listRecords(THREADS, { fields: ["log"] })) records.push(record);
    return records;
  }

  /** Newest first. The log is not locked while the caller has a result, so it may write meanwhile. */
  async *#search(
    record: string,
    config: RunnableConfig,
    options: CheckpointListOptions,
  ): AsyncGenerator<CheckpointTuple> {
    const { checkpoint_ns: wantedNs, checkpoint_id: wantedId } = config.configurable ?? {};
    const before = options.before?.configurable?.checkpoint_id;
    const { log, candidates } = await this.#open(record, async (log) => {
      await log.refresh();
      const candidates = [...log.namespaces]
        .filter(([ns]) => (wantedNs ?? ns) === ns)
        .flatMap(([ns, { checkpoints }]) => [...checkpoints].map(([id, { body }]) => ({ ns, id, body })))
        .filter(({ id }) => (wantedId || id) === id && (!before || id < before));
      return { log, candidates: candidates.sort((a, b) => b.body - a.body) };
    });
    const loadIfMatching = async (ns: string, id: string) => {
      const saved = log.namespace(ns).checkpoints.get(id);
      if (!saved) return undefined;
      const metadata = await this.#value(log, saved.metadata);
      const matches = Object.entries(options.filter ?? {}).every(
        ([key, value]) => value === undefined || isDeepStrictEqual(metadata[key], value),
      );
      return matches ? this.#load(log, ns, id, config) : undefined;
    };
    for (const { ns, id } of candidates) {
      const found = await log.lock.hold(() => noPremises(() => loadIfMatching(ns, id)));
      if (found) yield found;
    }
  }

  async #load(log: Log, ns: string, id: string, reader: RunnableConfig): Promise<CheckpointTuple> {
    const namespace = log.namespace(ns);
    const saved = namespace.checkpoints.get(id)!;
    const values = [];
    for (const [name, { value }] of saved.channels) values.push([name, await this.#value(log, value)]);
    const checkpoint: Checkpoint = await this.#value(log, saved.body);
    checkpoint.channel_values = Object.fromEntries(values);
    if (checkpoint.v < FORMAT_WITH_SENDS && saved.parent) {
      const sends = namespace.writesOf(saved.parent).filter((write) => write.channel === TASKS);
      const versions = Object.values(checkpoint.channel_versions);
      checkpoint.channel_values[TASKS] = (await this.#loadWrites(log, sends)).map(([, , value]) => value);
      checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
    }
    const found: CheckpointTuple = {
      config: configOf(log.threadId, ns, id),
      checkpoint,
      metadata: await this.#value(log, saved.metadata),
      pendingWrites: await this.#loadWrites(log, namespace.writesOf(id)),
    };
    if (saved.parent) found.parentConfig = configOf(log.threadId, ns, saved.parent);
    startTurn(found, reader, log, ns);
    return found;
  }

  async #loadWrites(log: Log, writes: Write[]): Promise<CheckpointPendingWrite[]> {
    const loaded: CheckpointPendingWrite[] = [];
    for (const { task, channel, value } of writes.sort(inOrderOfTasks)) {
      loaded.push([task, channel, await this.#value(log, value)]);
    }
    return loaded;
  }

  async #value(log: Log, number: number) {
    const [type, data] = await log.values.read(number);
    return this.serde.loadsTyped(type, new Uint8Array(data));
  }
}

function address({ configurable }: RunnableConfig): { threadId: string; ns: string; checkpointId?: string } {
  if (configurable?.thread_id === undefined) throw new TypeError("the config has no configurable.thread_id");
  const { thread_id, checkpoint_ns, checkpoint_id } = configurable;
  return { threadId: String(thread_id), ns: checkpoint_ns ?? "", checkpointId: checkpoint_id || undefined };
}

function configOf(thread_id: string, checkpoint_ns: string, checkpoint_id: string): RunnableConfig {
  return { configurable: { thread_id, checkpoint_ns, checkpoint_id } };
}

function inOrderOfTasks(a: Write, b: Write): number {
  const compare = (left: string, right: string) => Buffer.compare(Buffer.from(left), Buffer.from(right));
  return compare(a.path, b.path) || compare(a.task, b.task) || a.index - b.index;
}
