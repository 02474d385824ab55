// What a thread's log says about one checkpoint namespace. Values are named by their numbers.

export const ANSWER = "__resume__";
/** A task that writes to one of these channels has stopped, and may be given a new answer. */
const STOPS = ["__interrupt__", "__error__"];

export interface CheckpointChange {
  parent: string | null;
  body: number;
  metadata: number;
  channels: [name: string, version: string, value: number][];
  dropped: string[];
}

export type StoredWrite = [index: number, channel: string, value: number];

/** The writer's turn in the entry's namespace and, for a subgraph, that of the run around it. */
export interface Turns {
  turn: string | null;
  root_turn: string | null;
}

/** An entry of the log, without its values. */
export type Change = Turns & { ns: string; id: string } & (
    { checkpoint: CheckpointChange } | { task: string; path: string; writes: StoredWrite[] }
  );

export type Channels = ReadonlyMap<string, { version: string; value: number }>;

export interface Saved {
  parent: string | null;
  body: number;
  metadata: number;
  channels: Channels;
}

export interface Write {
  task: string;
  path: string;
  index: number;
  channel: string;
  value: number;
}

export class Namespace {
  readonly checkpoints = new Map<string, Saved>();
  /** The value last written to each channel by a task. */
  readonly lastWritten = new Map<string, number>();
  /** The checkpoints that were last read as the newest, rather than by their ids. It is not in the log. */
  readonly readAsHead = new Set<string>();
  head?: string;
  /** The log's version when the namespace was last advanced, and the turn that did so. */
  advancedAt = 0;
  advancedBy: string | null = null;
  /** The checkpoints that were answered or continued since a task last stopped there, and the turn that did so. */
  readonly settledIn = new Map<string, string | null>();
  /** By the checkpoint's id, the last turn in which a task stopped there. */
  readonly #stoppedIn = new Map<string, string | null>();
  readonly #writes = new Map<string, Map<string, Write>>();

  channelsOf(id: string | null | undefined): Channels {
    return this.checkpoints.get(id ?? "")?.channels ?? new Map();
  }

  writesOf(id: string | null | undefined): Write[] {
    return [...(this.#writes.get(id ?? "")?.values() ?? [])];
  }

  hasWrite(id: string, task: string, index: number): boolean {
    return this.#writes.get(id)?.has(`${index} ${task}`) ?? false;
  }

  apply(change: Change, version: number): void {
    if ("checkpoint" in change) {
      const { parent, body, metadata } = change.checkpoint;
      const channels = new Map(this.channelsOf(parent));
      for (const name of change.checkpoint.dropped) channels.delete(name);
      for (const [name, version, value] of change.checkpoint.channels) channels.set(name, { version, value });
      this.checkpoints.set(change.id, { parent, body, metadata, channels });
      this.head = change.id;
    } else {
      const { task, path } = change;
      const writes = this.#writes.get(change.id) ?? new Map<string, Write>();
      this.#writes.set(change.id, writes);
      for (const [index, channel, value] of change.writes) {
        writes.set(`${index} ${task}`, { task, path, index, channel, value });
        this.lastWritten.set(channel, value);
      }
    }
    this.#settle(change);
    if ("checkpoint" in change || change.turn) this.advance(version, change.turn);
  }

  #settle(change: Change): void {
    if ("checkpoint" in change) {
      if (change.checkpoint.parent) this.settledIn.set(change.checkpoint.parent, change.turn);
    } else if (change.writes.some(([, channel]) => STOPS.includes(channel))) {
      this.settledIn.delete(change.id);
      this.#stoppedIn.set(change.id, change.turn);
    } else if (change.writes.some(([, channel]) => channel === ANSWER)) {
      // A run that answers one of several interrupts may have stopped at another already.
      if (this.#stoppedIn.get(change.id) !== change.turn) this.settledIn.set(change.id, change.turn);
    }
  }

  advance(version: number, turn: string | null): void {
    this.advancedAt = version;
    this.advancedBy = turn;
  }
}
