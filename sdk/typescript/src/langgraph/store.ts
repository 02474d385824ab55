// LangGraph's store interface, with each put tied to the version that its run read.

import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import {
  BaseStore,
  type GetOperation,
  type Item,
  type ListNamespacesOperation,
  type Operation,
  type OperationResults,
  type PutOperation,
  type SearchOperation,
} from "@langchain/langgraph-checkpoint";

import type { Client } from "../client.js";
import { Stale } from "../errors.js";
import { noPremises } from "../read-log.js";
import { itemsUnder, readItem } from "./items.js";
import { Lock } from "./lock.js";
import { matches, meets } from "./matching.js";
import { itemRecord } from "./names.js";

/** Limit on the items whose versions are remembered for one run. The oldest reads are forgotten first. */
const REMEMBERED_READS = 100_000;

/**
 * Keeps items in kslate. A put or delete throws `Stale` if the item has changed since this run read it.
 * Outside a graph, the store object counts as one run.
 */
export class KslateStore extends BaseStore {
  // Each run of a graph wraps its store, and takes `store` out of one that has this name. That is the only moment
  // at which a store can tell runs apart, since their operations arrive with no config.
  protected readonly lg_name = "AsyncBatchedStore";
  protected get store(): KslateStore {
    const view = this.forRun();
    view.#origin = this;
    return view;
  }

  readonly #client: Client;
  readonly #lock = new Lock();
  /** The version at which this run last saw each record, oldest read first. */
  readonly #reads = new Map<string, number>();
  /** In the view of a graph's run, the store that the graph was given. */
  #origin?: KslateStore;

  constructor(client: Client) {
    super();
    this.#client = client.scoped(undefined);
  }

  /** A view that has read nothing yet, for one piece of work outside a graph. */
  forRun(): KslateStore {
    return new KslateStore(this.#client);
  }

  /** Applies the operations in order. A refusal leaves the earlier ones applied. */
  batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    // A node may use the graph's store directly, rather than the one in its config.
    const view: unknown = AsyncLocalStorageProviderSingleton.getRunnableConfig()?.store?.store;
    if (view instanceof KslateStore && view.#origin === this) return view.batch(operations);
    return this.#lock.hold(async () => {
      const results = [];
      for (const operation of operations) results.push(await noPremises(() => this.#apply(operation)));
      return results as OperationResults<Op>;
    });
  }

  #apply(operation: Operation): Promise<unknown> {
    if ("namespacePrefix" in operation) return this.#search(operation);
    if ("value" in operation) return this.#put(operation);
    if ("key" in operation) return this.#get(operation);
    return this.#listNamespaces(operation);
  }

  async #get({ namespace, key }: GetOperation): Promise<Item | null> {
    const found = await readItem(this.#client, itemRecord(namespace, key));
    this.#note(found.record, found.version);
    return found.holdsItem ? found.load() : null;
  }

  async #search({ namespacePrefix, filter, limit = 10, offset = 0 }: SearchOperation): Promise<Item[]> {
    const results: Item[] = [];
    let skipped = 0;
    for await (const found of itemsUnder(this.#client, namespacePrefix)) {
      if (results.length >= limit) break;
      const item = await found.load();
      if (!Object.entries(filter ?? {}).every(([name, test]) => matches(item.value[name], test))) continue;
      if (skipped++ < offset) continue;
      this.#note(found.record, found.version);
      results.push(item);
    }
    return results;
  }

  async #listNamespaces({ matchConditions, maxDepth, limit, offset }: ListNamespacesOperation): Promise<string[][]> {
    const distinct = new Map<string, string[]>();
    for await (const found of itemsUnder(this.#client, [])) {
      const [namespace] = await found.name();
      const cut = namespace.slice(0, maxDepth);
      if ((matchConditions ?? []).every((test) => meets(namespace, test))) distinct.set(JSON.stringify(cut), cut);
    }
    const sorted = [...distinct.values()].sort((a, b) => (a.join("\0") < b.join("\0") ? -1 : 1));
    return sorted.slice(offset, offset + limit);
  }

  async #put({ namespace, key, value }: PutOperation): Promise<void> {
    const record = itemRecord(namespace, key);
    const seen = this.#reads.get(record);
    for (;;) {
      const current = await readItem(this.#client, record);
      if (seen !== undefined && seen !== current.version) {
        throw new Stale("the item has changed since this run read it; read it and decide again");
      }
      try {
        const version = await (value === null ? current.erase() : current.replace(namespace, key, value));
        if (seen !== undefined) this.#note(record, version);
        return;
      } catch (error) {
        if (!(error instanceof Stale)) throw error;
      }
    }
  }

  #note(record: string, version: number): void {
    this.#reads.delete(record);
    this.#reads.set(record, version);
    if (this.#reads.size > REMEMBERED_READS) this.#reads.delete(this.#reads.keys().next().value!);
  }
}
