// One read of a record for one call of `decide`: what it showed, what was looked at and what has moved since.

import { isDeepStrictEqual } from "node:util";

import { NotFound, Stopped } from "../errors.js";
import { noPremises, ReadLog } from "../read-log.js";
import { ignoring } from "../refusals.js";
import { SESSION } from "../session.js";
import type { Citation, Entry, Field, Premise, Source, View } from "../types.js";
import { slept } from "../waiting.js";
import { firstMoved, premisesOf, type RecordPremise } from "./client-reads.js";
import type { RunContext } from "./context.js";
import { SavedNotes } from "./saved-notes.js";

// A decision that is quicker than this costs no watch.
const WATCH_PAUSE_SECONDS = 0.2;
const WATCH_WAIT_SECONDS = 5;

/** A record, which has no epoch or digest if it does not exist. */
interface Snapshot {
  record_version: number;
  epoch?: string;
  digest?: string;
  fields: Record<string, Field>;
}

export class Reading {
  readonly version: number;
  readonly epoch: string | undefined;
  readonly fields: ReadonlyMap<string, Field>;
  readonly lookedAt = new Set<string>();
  readonly clientReads: ReadLog;
  readonly notes: SavedNotes;
  lookedAtSources = false;
  /** The refusal that ended the watch, if an operator has stopped the caller. */
  stop: Stopped | undefined;
  readonly #digest: string | undefined;
  #latest: Snapshot;

  private constructor(
    readonly context: RunContext,
    readonly record: string,
    snapshot: Snapshot,
    private view: View | undefined,
  ) {
    this.version = snapshot.record_version;
    this.epoch = snapshot.epoch;
    this.fields = new Map(Object.entries(snapshot.fields));
    this.clientReads = new ReadLog(context.client[SESSION].settings);
    this.notes = new SavedNotes(context, record, this.fields);
    this.#digest = snapshot.digest;
    this.#latest = snapshot;
  }

  /** A checkpoint that had read no further than the record version `discarded` is not shown. */
  static async of(context: RunContext, record: string, discarded?: number): Promise<Reading> {
    const { client, outline, signal } = context;
    let view: View | undefined;
    let snapshot: Snapshot;
    try {
      // A basis vouches for what stood before the decision, so it cannot be fetched afterwards.
      if (outline.needsBasis()) view = await client.getView(record, { signal });
      snapshot = view?.record ?? (await client.getRecord(record, { signal }));
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      snapshot = { record_version: 0, fields: await outline.unwrittenFields(signal) };
    }
    const reading = new Reading(context, record, snapshot, view);
    await reading.#completeEntries();
    if (reading.epoch) await reading.notes.load(discarded);
    return reading;
  }

  /** The fields that an agent relies on when it takes the record as unchanged. */
  inputs(): string[] {
    return [...this.fields]
      .filter(([name, { mode }]) => mode !== "task" && this.context.outline.field(name).infer !== false)
      .map(([name]) => name);
  }

  lookAtInputs(): void {
    for (const name of this.inputs()) this.lookedAt.add(name);
  }

  /** The record version of a checkpoint that the agent has trusted, and should not have. */
  outdatedCheckpoint(task: string | undefined): Promise<number | undefined> {
    return this.notes.outdatedAt(this.inputs(), this.lookedAt, task);
  }

  /** On what `decide` read through a client and did not look up in its record. Ask once it has returned. */
  async clientPremises(): Promise<RecordPremise[]> {
    const premises = await premisesOf(this.clientReads, this.context);
    return premises.filter(({ record, field }) => record !== this.record || !this.lookedAt.has(field));
  }

  premises(names: string[]): Premise[] {
    return [...this.fields]
      .filter(([name]) => names.includes(name))
      .map(([field, { version }]) => ({ field, version }));
  }

  async sources(): Promise<Source[]> {
    const { client, signal } = this.context;
    this.lookedAtSources = true;
    if (!this.view && this.epoch) {
      const view = await noPremises(() => client.getView(this.record, { signal })).catch(ignoring(NotFound));
      // Of two looks at once, both must get the sources that the basis will name.
      this.view ??= view;
    }
    return [...(this.view?.sources ?? [])];
  }

  /** The record as it was read, even if the view is later, and its sources. */
  basis(): Citation[] {
    const sources = this.view?.basis.filter(({ record }) => record !== this.record) ?? [];
    return this.#digest ? [{ record: this.record, digest: this.#digest }, ...sources] : [];
  }

  /** Asks the gateway whether a field that was looked at has moved, or has become outdated. */
  async isOvertaken(): Promise<boolean> {
    const { client, signal } = this.context;
    if (await firstMoved(await this.clientPremises(), this.context)) return true;
    const latest = await client.getRecord(this.record, { signal }).catch(ignoring(NotFound));
    return this.#differs(latest, this.lookedAt, ["version", "outdated"]);
  }

  /** As far as `watch` has seen. Goes by field versions, which renewals and checkpoints leave alone. */
  hasMoved(names: Iterable<string>): boolean {
    return this.#differs(this.#latest, names, ["version"]);
  }

  /** Keeps `hasMoved` and `stop` current until `finished`. They are only hints, so it never fails. */
  async watch(finished: AbortSignal, onNews: () => void): Promise<void> {
    while (!this.stop && (await slept(WATCH_PAUSE_SECONDS, finished))) {
      try {
        const options = { after: this.#latest.record_version, wait_seconds: WATCH_WAIT_SECONDS, signal: finished };
        this.#latest = await this.context.client.getRecord(this.record, options);
      } catch (error) {
        if (error instanceof Stopped) this.stop = error;
        if (error instanceof NotFound) this.#latest = { record_version: 0, fields: {} };
      }
      if (!finished.aborted) onNews();
    }
  }

  #differs(latest: Snapshot | undefined, names: Iterable<string>, members: (keyof Field)[]): boolean {
    if (this.epoch !== undefined && this.epoch !== latest?.epoch) return true;
    return [...names].some((name) => {
      const [read, now] = [this.fields.get(name), latest?.fields[name]];
      return read && now && members.some((member) => !isDeepStrictEqual(read[member], now[member]));
    });
  }

  /** A premise on an append field vouches for all its entries, so `decide` must be shown all. */
  async #completeEntries(): Promise<void> {
    const { client, signal } = this.context;
    for (const [name, field] of this.fields) {
      if (field.mode !== "append" || !field.truncated) continue;
      const entries: Entry[] = [];
      for await (const entry of client.entries(this.record, name, { signal })) {
        if (entry.version > field.version) break;
        entries.push(entry);
      }
      field.entries = entries;
      delete field.truncated;
    }
  }
}
