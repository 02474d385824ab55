// A role's checkpoint as one call of `decide` finds it: the document, what has changed since, and how it was used.

import { Malformed, NotFound } from "../errors.js";
import type { Field, Json, Resumption, Row } from "../types.js";
import type { RunContext } from "./context.js";

export class SavedNotes {
  #saved: Resumption | undefined;
  #ambiguity: Malformed | undefined;
  #changed: Map<string, Field>;
  #documentWasUsed = false;
  #changesWereUsed = false;

  /** Has no checkpoint until `load`. `fields` are the record's, with all their entries. */
  constructor(
    private readonly context: RunContext,
    private readonly record: string,
    private readonly fields: ReadonlyMap<string, Field>,
  ) {
    this.#changed = new Map([...fields].filter(([, field]) => field.version));
  }

  /** Ignores a checkpoint that had read no further than the record version `discarded`. */
  async load(discarded = -1): Promise<void> {
    const { client, role, signal } = this.context;
    const saved = await client.resume(this.record, { role, signal }).catch((error) => {
      // That the caller has several roles matters only to an agent that asks for its checkpoint.
      if (error instanceof Malformed) this.#ambiguity = error;
      else if (!(error instanceof NotFound)) throw error;
    });
    if (!saved?.document || saved.saved_record_version <= discarded) return;
    this.#saved = saved;
    this.#changed = new Map(Object.entries(saved.changed_fields));
    await this.#completeEntries(saved.saved_record_version);
  }

  document(): Json | undefined {
    if (this.#ambiguity) throw this.#ambiguity;
    this.#documentWasUsed = true;
    return this.#saved?.document;
  }

  changes(): Map<string, Field> {
    if (this.#ambiguity) throw this.#ambiguity;
    this.#changesWereUsed = true;
    return new Map(this.#changed);
  }

  /** Whether the agent took the document without asking what has changed since. */
  isTrusted(): boolean {
    return this.#saved !== undefined && this.#documentWasUsed && !this.#changesWereUsed;
  }

  /** The checkpoint's record version, if it is trusted although another writer has changed one of `inputs`. */
  async outdatedAt(inputs: string[], lookedAt: ReadonlySet<string>, task?: string): Promise<number | undefined> {
    if (!this.#saved || !this.isTrusted()) return undefined;
    const { client, signal } = this.context;
    const since = this.#saved.saved_record_version;
    for (const [field, { mode }] of this.#changed) {
      // New entries falsify no old ones, so an agent that has looked at them can go on.
      if (!inputs.includes(field) || (mode === "append" && lookedAt.has(field))) continue;
      for await (const row of client.history(this.record, { field, outcome: "APPLIED", signal })) {
        if (row.record_version === undefined) continue;
        if (row.record_version <= since) break;
        if (!isDecisionOf(this.#saved.author, task, row)) return since;
      }
    }
    return undefined;
  }

  /** The gateway shows only so many new entries. The others are those past the field's version at that time. */
  async #completeEntries(since: number): Promise<void> {
    const cut = [...this.#changed].filter(([, field]) => field.truncated).map(([name]) => name);
    if (!cut.length) return;
    const { client, signal } = this.context;
    const earlier = since ? await client.getRecord(this.record, { fields: cut, at: since, signal }) : undefined;
    for (const [name, field] of this.fields) {
      if (!cut.includes(name)) continue;
      const lastRead = earlier?.fields[name]?.version ?? 0;
      this.#changed.set(name, { ...field, entries: field.entries?.filter((entry) => entry.version > lastRead) });
    }
  }
}

/** Whether the row was written as `run` writes for this agent: in a transaction, and under the task's fence. */
function isDecisionOf(author: string | undefined, task: string | undefined, row: Row): boolean {
  const isFenced = row.based_on?.some(({ kind, field }) => kind === "fence" && field === task) ?? false;
  return row.author === author && row.txn !== undefined && (task === undefined || isFenced);
}
