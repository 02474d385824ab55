// Takes the tasks of a class, one after another.

import { randomUUID } from "node:crypto";

import { Conflict, KslateError, ScopeDenied, Stopped } from "../errors.js";
import { splitRecord } from "../paths.js";
import { isOutage } from "../refusals.js";
import type { Json } from "../types.js";
import { monotonicSeconds, sleep } from "../waiting.js";
import { Backlog, type Queue } from "./backlog.js";
import { Claim, type Terms } from "./claim.js";
import type { RunContext } from "./context.js";
import type { Decider } from "./decider.js";

// A waiting claim is not called off, so this is also how long a stop may take.
const WAIT_SECONDS = 1;
const FIRST_REST_SECONDS = 0.1;
const LONGEST_REST_SECONDS = 60;
// With `until_idle`, a record that was taken this often and left undone no longer counts as work.
const TRIES_BEFORE_IDLE = 3;
// How many records the claim after a rest chooses among.
const MOST_PREFERRED = 100;

export interface Assignment extends Queue {
  terms: Terms;
  untilIdle: boolean;
  stop?: AbortSignal;
}

export class Worker {
  readonly #backlog: Backlog;
  /** With `until_idle`, how often each record was taken and left undone. */
  readonly #tries = new Map<string, number>();

  constructor(
    private readonly context: RunContext,
    private readonly decider: Decider,
    private readonly assignment: Assignment,
  ) {
    this.#backlog = new Backlog(context, assignment);
  }

  /** Returns how many records it finished. */
  async work(): Promise<number> {
    const { untilIdle } = this.assignment;
    let finished = 0;
    let preferred: string[] = [];
    let expectsWork = false;
    while (!this.#isEnding()) {
      const waits = !preferred.length && (expectsWork || !untilIdle);
      const claim = await this.#claimNext(this.#whereAmong(preferred), waits);
      if (this.#isEnding()) {
        await claim?.abandon();
        break;
      }
      const outcome = claim && (await this.#settle(claim));
      if (outcome === "done") finished++;
      else if (untilIdle && (claim || !preferred.length) && !(await this.#hasWorkAfter(claim))) break;
      expectsWork = !claim && !preferred.length;
      preferred = claim && outcome === "undone" ? await this.#rest(claim) : [];
    }
    this.context.signal?.throwIfAborted();
    return finished;
  }

  #isEnding(): boolean {
    return Boolean(this.assignment.stop?.aborted || this.context.signal?.aborted);
  }

  #whereAmong(records: string[]): Json | undefined {
    const { where } = this.assignment;
    // A field named `id` hides the record's own.
    if (!records.length || this.context.outline.field("id").mode) return where;
    return { ...where, id: { in: records.map((record) => splitRecord(record)[1]) } };
  }

  async #claimNext(where: Json | undefined, waits: boolean): Promise<Claim | undefined> {
    const { cls, task, terms, untilIdle } = this.assignment;
    // One key for a whole outage, so that a claim whose answer was lost is not left to run out.
    const options = { ...terms, where, wait_seconds: waits ? WAIT_SECONDS : 0, idempotency_key: randomUUID() };
    while (!this.#isEnding()) {
      try {
        const receipt = await this.context.client.claimNext(cls, task, options);
        return receipt ? new Claim(this.context, task, terms, receipt) : undefined;
      } catch (error) {
        if (untilIdle || !isOutage(error)) throw error;
        this.context.logger.warn(`kslate: could not ask for work in ${cls}: ${error}`);
        await sleep(WAIT_SECONDS, this.context.signal);
      }
    }
    return undefined;
  }

  async #settle(claim: Claim): Promise<"done" | "postponed" | "undone"> {
    const { logger, signal } = this.context;
    try {
      const release = (await this.decider.settle(claim.record, claim)).at(-1);
      if (release?.done) return "done";
      if (release?.available_at) return "postponed";
    } catch (error) {
      if (error instanceof Stopped || (signal?.aborted && error === signal.reason)) throw error;
      if (error instanceof Conflict) logger.warn(`kslate: gave up ${claim.record}: ${error}`);
      else logger.warn(`kslate: failed on ${claim.record}, at attempt ${claim.attempts}`, error);
    }
    if (claim.stop) throw claim.stop;
    return "undone";
  }

  async #hasWorkAfter(undone: Claim | undefined): Promise<boolean> {
    if (undone) this.#tries.set(undone.record, (this.#tries.get(undone.record) ?? 0) + 1);
    const isGivenUp = (record: string) => (this.#tries.get(record) ?? 0) >= TRIES_BEFORE_IDLE;
    try {
      return await this.#backlog.hasWork(isGivenUp);
    } catch (error) {
      if (!(error instanceof ScopeDenied)) throw error;
      return undone !== undefined && !isGivenUp(undone.record);
    }
  }

  /** Backs off from a record, holding nothing. Ends early with the records on offer that have fewer attempts. */
  async #rest(failed: Claim): Promise<string[]> {
    const { outline, signal } = this.context;
    const end = monotonicSeconds() + Math.min(FIRST_REST_SECONDS * 2 ** (failed.attempts - 1), LONGEST_REST_SECONDS);
    // It always pauses once, so that a broken agent does not race through the attempts of a whole queue.
    await sleep(FIRST_REST_SECONDS, signal);
    if (outline.longestBackoffSeconds(this.assignment.task)) return [];
    while (!this.#isEnding()) {
      const fresher = await this.#fresherThan(failed);
      const left = end - monotonicSeconds();
      if (fresher.length || left <= 0) return fresher;
      await sleep(Math.min(left, WAIT_SECONDS), signal);
    }
    return [];
  }

  async #fresherThan(failed: Claim): Promise<string[]> {
    const fresher: string[] = [];
    try {
      for await (const [record, { attempts = 0 }] of this.#backlog.onOffer()) {
        if (record !== failed.record && attempts < failed.attempts) fresher.push(record);
        if (fresher.length === MOST_PREFERRED) break;
      }
    } catch (error) {
      if (error instanceof Stopped || !(error instanceof KslateError)) throw error;
    }
    return fresher;
  }
}
