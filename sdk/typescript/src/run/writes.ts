// What `decide` returns.

import { stringifyJson } from "../json.js";
import type { Citation, Json, Receipt } from "../types.js";

export interface Provenance {
  evidence?: string;
  invocation?: Json;
  cites?: Citation[];
  basis?: Citation[];
}

export interface ValueOptions extends Provenance {
  /** The request that this write accepts. */
  answers?: number;
}

export abstract class Write {
  protected constructor(
    readonly op: "put" | "append" | "grant" | "revoke" | "spend",
    readonly field: string,
    /** What the agent chose of a transaction's item. */
    readonly members: ValueOptions & { value?: unknown },
  ) {}
}

/** Sets a versioned or soft field of the record. */
export class Put extends Write {
  constructor(field: string, value: unknown, options: ValueOptions = {}) {
    super("put", field, { ...options, value });
  }
}

/** Adds an entry to an append field of the record. */
export class Append extends Write {
  constructor(field: string, value: unknown, options: ValueOptions = {}) {
    super("append", field, { ...options, value });
  }
}

/** Allows `to`, an identity or `role:NAME`, the action `value`, once. It lapses if a premise of the decision moves. */
export class Grant extends Write {
  constructor(field: string, value: unknown, options: ValueOptions & { to: string; expires_seconds: number }) {
    super("grant", field, { ...options, value });
  }
}

/** Withdraws a grant that is unspent. */
export class Revoke extends Write {
  constructor(field: string, options: Provenance = {}) {
    super("revoke", field, options);
  }
}

export type Action = (receipt: Receipt) => unknown;

/** Uses up the grant for the action `value`. `then` is called once this run's own spend has committed, and never again. */
export class Spend extends Write {
  // Under the name `then` it would make this a promise, and `await` would do the action before the spend.
  readonly action: Action | undefined;

  constructor(field: string, value: unknown, { then, ...options }: Provenance & { then?: Action } = {}) {
    super("spend", field, { ...options, value });
    // Found only at the call, this would waste the grant.
    if (then !== undefined && typeof then !== "function") throw new TypeError("then must be a function");
    this.action = then;
  }
}

/** Leaves the claimed task undone, to be offered again after `seconds`, rounded up. It uses no attempt. */
export class Postpone {
  constructor(readonly seconds: number) {
    if (!(Number.isFinite(seconds) && seconds >= 0)) throw new RangeError(`cannot postpone by ${seconds} seconds`);
  }
}

export type Decision = Write | Postpone | Iterable<Write | Postpone> | null | undefined | void;

export interface Parts {
  writes: Write[];
  postponeSeconds?: number;
}

export function partsOf(decision: Decision): Parts {
  if (decision === undefined || decision === null) return { writes: [] };
  const parts: unknown[] = typeof decision === "object" && Symbol.iterator in decision ? [...decision] : [decision];
  const writes = parts.filter((part) => part instanceof Write);
  const postponements = parts.filter((part) => part instanceof Postpone);
  if (writes.length + postponements.length < parts.length) {
    throw new TypeError("decide must return a Put, Append, Grant, Revoke, Spend or Postpone, several, or nothing");
  }
  // A write may hold the record or its changes, whose fields become premises only when they are printed.
  for (const { members } of writes) stringifyJson(members);
  if (!postponements.length) return { writes };
  // With no pause at all, the task would stay ahead of the rest of the queue.
  return { writes, postponeSeconds: Math.max(1, ...postponements.map(({ seconds }) => Math.ceil(seconds))) };
}

export function actionOf(write: Write | undefined): Action | undefined {
  return write instanceof Spend ? write.action : undefined;
}
