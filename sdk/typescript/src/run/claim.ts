// A held task: its fence, and the renewals that keep it.

import { Conflict, StalePremise, Stopped } from "../errors.js";
import type { Premise, Receipt, WriteOptions } from "../types.js";
import { monotonicSeconds, slept } from "../waiting.js";
import type { RunContext } from "./context.js";

// Two renewals can fail before the lease lapses.
const RENEWALS_PER_LEASE = 3;
const ERROR_CHARACTERS = 500;

/** How a run claims. With no `lease_seconds`, the gateway gives the task's own lease, which fits any `max_lease`. */
export interface Terms {
  instance: string;
  lease_seconds?: number;
}

export class Claim {
  readonly record: string;
  readonly epoch: string;
  readonly attempts: number;
  readonly fence: Premise;
  readonly holder: { instance: string; expected_version: number; epoch: string };
  /** Once true, the task is known to be another's or nobody's. */
  ended = false;
  /** The refusal that ended the claim, if an operator has stopped its holder. */
  stop: Stopped | undefined;
  #leaseSeconds: number;
  #renewedAt = monotonicSeconds();

  constructor(
    private readonly context: RunContext,
    readonly field: string,
    private readonly terms: Terms,
    receipt: Receipt,
  ) {
    const { record, epoch, version = 0, attempts = 0 } = receipt;
    this.record = record;
    this.epoch = epoch;
    this.attempts = attempts;
    this.fence = { field, version, kind: "fence" };
    this.holder = { instance: terms.instance, expected_version: version, epoch };
    this.#leaseSeconds = this.#leaseIn(receipt);
  }

  /** Says whether the task is still held. */
  async renew(): Promise<boolean> {
    if (this.ended) return false;
    this.#renewedAt = monotonicSeconds();
    try {
      const receipt = await this.context.client.renew(this.record, this.field, { ...this.terms, ...this.holder });
      this.#leaseSeconds = this.#leaseIn(receipt);
    } catch (error) {
      if (error instanceof Stopped) this.stop = error;
      else if (!(error instanceof Conflict)) throw error;
      this.ended = true;
    }
    return !this.ended;
  }

  /** Releases the task as done. If an input has moved, the gateway offers it again instead. */
  async finish(inputs: Premise[]): Promise<Receipt> {
    try {
      return await this.#release({ done: true, based_on: inputs });
    } catch (error) {
      if (!(error instanceof StalePremise)) throw error;
      return this.#release({ done: true });
    }
  }

  postpone(seconds: number): Promise<Receipt> {
    return this.#release({ postpone_seconds: seconds });
  }

  /** Releases the task undone, and uses no attempt. If the gateway cannot be told, the lease runs out instead. */
  abandon(): Promise<void> {
    return this.#end({ postpone_seconds: 0 });
  }

  /** Like `abandon`, but it uses an attempt. */
  fail(failure: unknown): Promise<void> {
    return this.#end({ error: summaryOf(failure) });
  }

  /** Renews in the background for as long as `work` takes. */
  async keptDuring<T>(work: () => Promise<T>, onRenewal?: () => void): Promise<T> {
    const finished = new AbortController();
    const keeper = this.#keep(finished.signal, onRenewal);
    try {
      return await work();
    } finally {
      finished.abort();
      // A renewal that arrived after the release would leave a refusal in the history.
      await keeper;
    }
  }

  async #keep(finished: AbortSignal, onRenewal?: () => void): Promise<void> {
    while (!this.ended) {
      const due = this.#renewedAt + this.#leaseSeconds / RENEWALS_PER_LEASE;
      if (!(await slept(due - monotonicSeconds(), finished))) return;
      await this.renew().catch((error) => this.#warn("renew", error));
      onRenewal?.();
    }
  }

  async #end(ending: WriteOptions<"claim">): Promise<void> {
    if (this.ended) return;
    this.ended = true;
    try {
      await this.#release(ending);
    } catch (error) {
      // A stop has freed the task.
      if (error instanceof Stopped) this.stop = error;
      else this.#warn("release", error);
    }
  }

  #release(options: WriteOptions<"claim">): Promise<Receipt> {
    return this.context.client.release(this.record, this.field, { ...options, ...this.holder });
  }

  /** The policy may have shortened the lease since it was read. The local clock is trusted for no more. */
  #leaseIn(receipt: Receipt): number {
    const expected = this.terms.lease_seconds ?? this.context.outline.leaseSeconds(this.field);
    const left = (Date.parse(receipt.lease_expires_at ?? "") - Date.now()) / 1000;
    return left > 0 ? Math.min(expected, Math.max(left, 1)) : expected;
  }

  #warn(verb: string, error: unknown): void {
    this.context.logger.warn(`kslate: could not ${verb} ${this.field} of ${this.record}: ${error}`);
  }
}

/** The error's name and message, on one short line. */
function summaryOf(failure: unknown): string {
  let text = "an error that cannot be printed";
  try {
    text = String(failure).trim() || text;
  } catch {
    // Anything can be thrown, even an object with no `toString`.
  }
  if (text.length > ERROR_CHARACTERS) text = `${text.slice(0, ERROR_CHARACTERS - 3)}...`;
  return text.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]/gu, " ");
}
