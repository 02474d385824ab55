// Tells one call of `decide` that further work is wasted.

import { NotHolder, StalePremise } from "../errors.js";
import { monotonicSeconds, onAbort, startTimer, unlessAborted } from "../waiting.js";
import type { Claim } from "./claim.js";
import type { Reading } from "./reading.js";

export type Cancelled = "aborted" | "deadline" | "stopped" | "lease_lost" | "premise_moved";

export class Cancellation {
  readonly #hint = new AbortController();
  /** Aborts once the run no longer waits for the decision. */
  readonly #dropped = new AbortController();

  /** `deadline` is in monotonic seconds. */
  constructor(
    private readonly reading: Reading,
    private readonly claim: Claim | undefined,
    private readonly deadline: number,
  ) {}

  /** Its reason is the error with which the run treats the decision. */
  get signal(): AbortSignal {
    return this.#hint.signal;
  }

  /** Says why further work is wasted, if it is, and aborts `signal` then. */
  check(): Cancelled | undefined {
    const [cause, error] = this.#find() ?? [];
    if (cause) this.#hint.abort(error);
    if (cause === "aborted" || cause === "deadline") this.#dropped.abort(error);
    return cause;
  }

  /** Throws if the run was aborted or its deadline has passed. */
  throwIfDropped(): void {
    this.check();
    this.#dropped.signal.throwIfAborted();
  }

  /** Watches the record and keeps the claim while `decide` runs. It stops waiting once the decision is dropped. */
  async supervise<T>(decide: () => Promise<T>): Promise<T> {
    this.throwIfDropped();
    const check = () => void this.check();
    const finished = new AbortController();
    void this.reading.watch(finished.signal, check);
    const stopListening = onAbort(this.reading.context.signal, check);
    let timer: NodeJS.Timeout | undefined;
    // A timer can fire a little early.
    const awaitDeadline = () => {
      const left = this.deadline - monotonicSeconds();
      if (left <= 0) return check();
      timer = startTimer(left, awaitDeadline);
    };
    awaitDeadline();
    const decided = () => unlessAborted(decide(), this.#dropped.signal);
    try {
      return await (this.claim ? this.claim.keptDuring(decided, check) : decided());
    } finally {
      clearTimeout(timer);
      stopListening();
      finished.abort();
    }
  }

  #find(): [Cancelled, unknown] | undefined {
    const { reading, claim } = this;
    const { signal } = reading.context;
    if (signal?.aborted) return ["aborted", signal.reason];
    if (monotonicSeconds() >= this.deadline) {
      return ["deadline", new DOMException(`no decision on ${reading.record} before the deadline`, "TimeoutError")];
    }
    const stop = reading.stop ?? claim?.stop;
    if (stop) return ["stopped", stop];
    if (claim && (claim.ended || reading.hasMoved([claim.field]))) {
      return ["lease_lost", new NotHolder(`${claim.field} of ${claim.record} was lost while the agent was deciding`)];
    }
    if (!reading.hasMoved(reading.lookedAt)) return undefined;
    return ["premise_moved", new StalePremise(`${reading.record} changed while the agent was deciding`)];
  }
}
