// A copy of one thread's log, which follows the record and adds entries to it.

import type { Client } from "../client.js";
import { NotFound, Stale, StalePremise } from "../errors.js";
import type { Entry } from "../types.js";
import { Lock } from "./lock.js";
import { type Change, Namespace } from "./namespace.js";
import { type Packed, Parts, valueOf } from "./parts.js";
import { type StoredValue, type Typed, Values } from "./values.js";

const PAGE_ENTRIES = 1000;

type LogEntry = Change & { values: StoredValue[]; thread?: string };

/** The values of an entry that is being made. */
export class Draft {
  readonly stored: StoredValue[] = [];
  readonly data = new Map<number, Uint8Array>();

  constructor(readonly values: Values) {}

  /** Gives the number that the value will have. Calls must not overlap. */
  async add(value: Typed, ...similar: (number | undefined)[]): Promise<number> {
    const number = this.values.stored.length + this.stored.length;
    // A serializer may give the caller's own array, which the caller may change later.
    const data = new Uint8Array(value[1]);
    this.stored.push(await this.values.encode([value[0], data], similar));
    this.data.set(number, data);
    return number;
  }
}

/** Hold `lock` while using it. */
export class Log {
  readonly lock = new Lock();
  readonly namespaces = new Map<string, Namespace>();
  threadId = "";
  version = 0;
  values: Values;
  #count = 0;

  constructor(
    readonly client: Client,
    readonly record: string,
  ) {
    this.values = new Values(new Parts(client, record));
  }

  get parts(): Parts {
    return this.values.parts;
  }

  namespace(ns: string): Namespace {
    const namespace = this.namespaces.get(ns) ?? new Namespace();
    this.namespaces.set(ns, namespace);
    return namespace;
  }

  clear(): void {
    this.namespaces.clear();
    this.threadId = "";
    this.version = this.#count = 0;
    this.values = new Values(new Parts(this.client, this.record));
  }

  /** Reads the entries that are new. If the record was deleted or restored, it starts over. */
  async refresh(): Promise<void> {
    try {
      while (!(await this.#catchUp())) this.clear();
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      this.clear();
      // Without the gateway's refusal, it means that an entry has been erased.
      if (!error.body.error) throw error;
    }
  }

  /** Adds the entry that `make` gives, if any. `make` is called again if another writer came first. */
  async append(threadId: string, make: (draft: Draft) => Promise<Change | undefined>): Promise<void> {
    for (;;) {
      await this.refresh();
      const draft = new Draft(this.values);
      const change = await make(draft);
      if (!change) return;
      const entry = { ...change, values: draft.stored, thread: this.version ? undefined : threadId };
      const value = { entry: await this.parts.pack(JSON.stringify(entry)) };
      const guards = { based_on: [{ field: "log", version: this.version }], epoch: this.parts.epoch };
      try {
        const receipt = await this.client.append(this.record, "log", value, guards);
        this.parts.epoch = receipt.epoch;
        this.#apply(entry, Number(receipt.version));
        for (const [number, data] of draft.data) this.values.remember(number, data);
        return;
      } catch (error) {
        if (!(error instanceof Stale || error instanceof StalePremise)) throw error;
      }
    }
  }

  /** False if the record does not continue this copy. */
  async #catchUp(): Promise<boolean> {
    const entries: Entry[] = [];
    let page;
    do {
      const after = entries.at(-1)?.version ?? this.version;
      page = await this.client.getField(this.record, "log", { after, limit: PAGE_ENTRIES });
      this.parts.epoch ??= page.epoch;
      if (this.parts.epoch !== page.epoch) return false;
      entries.push(...(page.entries ?? []));
    } while (page.truncated);
    if (this.#count && this.#count + entries.length !== (page.count ?? page.version)) return false;
    for (const entry of entries) {
      const text = await this.parts.unpack((valueOf(entry, this.record) as { entry: Packed }).entry);
      this.#apply(JSON.parse(text.toString()), Number(entry.version));
    }
    return true;
  }

  #apply(entry: LogEntry, version: number): void {
    this.threadId = entry.thread ?? this.threadId;
    for (const value of entry.values) this.values.stored.push(value);
    this.namespace(entry.ns).apply(entry, version);
    if (entry.root_turn) this.namespace("").advance(version, entry.root_turn);
    this.version = version;
    this.#count++;
  }
}
