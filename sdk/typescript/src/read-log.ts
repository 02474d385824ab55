// Notes what an agent reads through a client while it decides, so that its writes can rest on that too.

import { AsyncLocalStorage } from "node:async_hooks";

import type { Settings } from "./settings.js";
import type { Field, Json, Receipt, RecordSnapshot } from "./types.js";

const current = new AsyncLocalStorage<{ log: ReadLog; readsCount: boolean }>();

/** What a client reads inside `work` is no premise of the decision that is being made. */
export function noPremises<T>(work: () => T): T {
  const context = current.getStore();
  return context ? current.run({ ...context, readsCount: false }, work) : work();
}

/** Marks a read of current values. NotFound means that `record` lacks `fields`, or all fields if none is named. */
export interface Subject {
  record?: string;
  fields?: readonly string[];
}

export interface Seen {
  record: string;
  field: string;
  version: number;
  epoch?: string;
  listed?: boolean;
}

export const keyOf = ({ record, field }: { record: string; field?: string }) => `${record}/${field}`;

/** The last version of each field that one call of `decide` was shown. */
export class ReadLog {
  readonly seen = new Map<string, Seen>();
  /** The records that were found not to exist. */
  readonly missing = new Set<string>();
  readonly #receipts: Receipt[] = [];
  #open = false;

  constructor(private readonly settings: Settings) {}

  /** The log of the decision under way in this context, if a client with these settings speaks for its agent. */
  static of(settings: Settings): ReadLog | undefined {
    const log = current.getStore()?.log;
    return log?.settings.isSameCaller(settings) ? log : undefined;
  }

  /** Afterwards the log no longer changes, even if work that began inside goes on reading. */
  async recording<T>(work: () => T): Promise<Awaited<T>> {
    this.#open = true;
    try {
      return await current.run({ log: this, readsCount: true }, work);
    } finally {
      this.#open = false;
    }
  }

  noteAnswer(answer: Json): void {
    if (!this.#takesReads()) return;
    for (const seen of shownIn(answer)) this.seen.set(keyOf(seen), seen);
  }

  noteNotFound({ record, fields = [] }: Subject): void {
    if (!this.#takesReads() || !record) return;
    for (const field of fields) this.seen.set(keyOf({ record, field }), { record, field, version: 0 });
    if (fields.length) return;
    for (const [key, seen] of this.seen) if (seen.record === record) this.seen.delete(key);
    this.missing.add(record);
  }

  noteWrite(answer: Json): void {
    if (!this.#open) return;
    this.#receipts.push(...((answer.receipts ?? [answer]) as Receipt[]));
    if (answer.snapshot) this.noteAnswer(answer.snapshot as Json);
  }

  /** An agent has seen what it wrote itself, but not the entries that others may have put before its own. */
  afterOwnWrites(seen: Seen, appends: boolean): Seen {
    const own = this.#receipts.filter((receipt) => keyOf(receipt) === keyOf(seen));
    for (const { version = 0, epoch } of own.sort((a, b) => (a.version ?? 0) - (b.version ?? 0))) {
      if (version === seen.version + 1 || (version > seen.version && !appends)) seen = { ...seen, version, epoch };
    }
    return seen;
  }

  #takesReads(): boolean {
    return this.#open && current.getStore()?.readsCount === true;
  }
}

/** The fields in a listing, a view, a record, a resumption or a single field. */
function* shownIn(answer: Json): Generator<Seen> {
  if (answer.records) {
    for (const { record, epoch, fields } of answer.records as RecordSnapshot[]) {
      for (const [field, { mode, state, version }] of Object.entries(fields)) {
        // A listing shows no entries. And workers that rested on each other's claims might never finish.
        if (mode === "append" || (mode === "task" && state !== "done")) continue;
        yield { record, field, version, epoch, listed: true };
      }
    }
    return;
  }
  const shown = typeof answer.record === "object" ? (answer.record as Json) : answer;
  const { record, epoch } = shown as RecordSnapshot;
  const fields = typeof shown.field === "string" ? { [shown.field]: shown } : (shown.fields ?? shown.changed_fields);
  for (const [field, { version }] of Object.entries(fields as Record<string, Field>)) {
    yield { record, field, version, epoch };
  }
}
