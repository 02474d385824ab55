// LangGraph's store interface, with each put tied to the version that its run read.

import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import {
  AsyncBatchedStore,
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
import { Stale, StalePremise } from "../errors.js";
import { noPremises } from "../read-log.js";
import { itemsUnder, readItem } from "./items.js";
import { Lock } from "./lock.js";
import { matches, meets } from "./matching.js";
import { itemRecord } from "./names.js";
import { type Place, placeOf, Reads } from "./reads.js";
import { checkRun } from "./turn.js";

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
  readonly #reads = new Reads();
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
    const config = AsyncLocalStorageProviderSingleton.getRunnableConfig();
    const view: unknown = config?.store?.store;
    if (view instanceof KslateStore && view.#origin === this) return view.batch(operations);
    return this.#lock.hold(async () => {
      const results = [];
      for (const operation of operations) results.push(await noPremises(() => this.#apply(operation, config)));
      return results as OperationResults<Op>;
    });
  }

  #apply(operation: Operation, config?: RunnableConfig): Promise<unknown> {
    const place = placeOf(config);
    if ("namespacePrefix" in operation) return this.#search(operation, place);
    if ("value" in operation) return this.#put(operation, place, config);
    if ("key" in operation) return this.#get(operation, place);
    return this.#listNamespaces(operation);
  }

  async #get({ namespace, key }: GetOperation, place: Place): Promise<Item | null> {
    const found = await readItem(this.#client, itemRecord(namespace, key));
    this.#reads.note(found.record, place, found.version);
    return found.holdsItem ? found.load() : null;
  }

  async #search({ namespacePrefix, filter, limit = 10, offset = 0 }: SearchOperation, place: Place): Promise<Item[]> {
    const results: Item[] = [];
    let skipped = 0;
    for await (const found of itemsUnder(this.#client, namespacePrefix)) {
      if (results.length >= limit) break;
      const item = await found.load();
      if (!Object.entries(filter ?? {}).every(([name, test]) => matches(item.value[name], test))) continue;
      if (skipped++ < offset) continue;
      this.#reads.noteFound(found.record, place, found.version);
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

  async #put({ namespace, key, value }: PutOperation, place: Place, config?: RunnableConfig): Promise<void> {
    const record = itemRecord(namespace, key);
    const seen = this.#reads.basis(record, place);
    for (;;) {
      const current = await readItem(this.#client, record);
      const premises = await checkRun(config);
      if (seen && seen.version !== current.version) {
        seen.refused = true;
        throw new Stale("the item has changed since this run read it; read it and decide again");
      }
      try {
        const version = await (value === null
          ? current.erase(premises)
          : current.replace(namespace, key, value, premises));
        if (seen) this.#reads.note(record, place, version);
        return;
      } catch (error) {
        if (!(error instanceof Stale || error instanceof StalePremise)) throw error;
      }
    }
  }
}

// A graph's wrapper queues the operations of all its nodes, which hides who made each and fails them together.
// This sends those for a KslateStore straight to it, and leaves other stores as they are.
const wrapper = AsyncBatchedStore.prototype as unknown as {
  store: BaseStore;
  enqueueOperation: (operation: Operation) => Promise<unknown>;
};
const enqueue = wrapper.enqueueOperation;
wrapper.enqueueOperation = function (operation) {
  if (!(this.store instanceof KslateStore)) return enqueue.call(this, operation);
  return this.store.batch([operation]).then(([result]) => result);
};
