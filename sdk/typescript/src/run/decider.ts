// The decide loop for one record: read, decide, apply, and begin again if the decision was overtaken.

import {
  AlreadyAnswered,
  AlreadySpent,
  AuthorityInvalid,
  Conflict,
  KslateError,
  NotHolder,
  Stale,
  StalePremise,
  Stopped,
} from "../errors.js";
import { inSpan } from "../tracing.js";
import type { Receipt } from "../types.js";
import { monotonicSeconds } from "../waiting.js";
import { Cancellation } from "./cancellation.js";
import type { Claim } from "./claim.js";
import { firstMoved } from "./client-reads.js";
import type { RunContext } from "./context.js";
import { Reading } from "./reading.js";
import { AgentRecord } from "./record.js";
import { Transaction } from "./transaction.js";
import { actionOf, type Decision, type Parts, partsOf, Spend, type Write } from "./writes.js";

/** Anything with a `decide` method, plain or async. It may be called more than once for a record. */
export interface Agent {
  decide(record: AgentRecord): Decision | Promise<Decision>;
}

/** One call of `decide`, as far as it got. */
interface Round {
  reading: Reading;
  claim: Claim | undefined;
  cancellation: Cancellation;
  parts?: Parts;
  /** Set once the transaction has committed, after which the agent must not decide again. */
  receipts?: Receipt[];
  /** The record version of the checkpoint for which the decision was dropped. */
  discarded?: number;
}

export class Decider {
  constructor(
    private readonly context: RunContext,
    private readonly agent: Agent,
    private readonly maxDecisions: number,
    private readonly deadlineSeconds: number,
  ) {}

  /** Returns the receipts. A claim is released either way: after the writes and actions, or undone. */
  async settle(record: string, claim?: Claim): Promise<Receipt[]> {
    try {
      return await this.#decideUntilApplied(record, claim);
    } catch (error) {
      const { signal } = this.context;
      // An abort or an operator's stop is no failure of the task.
      if (error instanceof Stopped || (signal?.aborted && error === signal.reason)) await claim?.abandon();
      else await claim?.fail(error);
      throw (error instanceof Conflict && claim?.stop) || error;
    }
  }

  async #decideUntilApplied(record: string, claim: Claim | undefined): Promise<Receipt[]> {
    const deadline = monotonicSeconds() + this.deadlineSeconds;
    let decisionsLeft = this.maxDecisions;
    let discarded: number | undefined;
    for (;;) {
      const reading = await Reading.of(this.context, record, discarded);
      const round: Round = { reading, claim, cancellation: new Cancellation(reading, claim, deadline) };
      try {
        await inSpan("kslate.decide", { "kslate.record": record }, () => this.#play(round));
      } catch (error) {
        await this.#throwUnlessCurable(error, round, --decisionsLeft);
      }
      if (round.receipts) return round.receipts;
      discarded = round.discarded ?? discarded;
    }
  }

  async #play(round: Round): Promise<void> {
    const { reading, claim } = round;
    const { writes, postponeSeconds } = (round.parts = await this.#decide(round));
    round.discarded = await reading.outdatedCheckpoint(claim?.field);
    if (round.discarded !== undefined) {
      this.context.logger.warn(`kslate: deciding again on ${reading.record} without its outdated checkpoint`);
      return;
    }
    if (reading.notes.isTrusted()) reading.lookAtInputs();
    const transaction = new Transaction(writes, reading, await reading.clientPremises(), claim);
    const items = transaction.items();
    const hasActions = writes.some(actionOf);
    // If the run dies in an action, the task must pass to someone who can find out how far it got.
    if (claim && !hasActions) items.push(transaction.release(claim, postponeSeconds));
    const moved = items.length ? await firstMoved(transaction.unsentPremises, this.context) : undefined;
    if (moved) throw new StalePremise(`${moved.record}/${moved.field} has moved since version ${moved.version}`);
    this.context.signal?.throwIfAborted();
    // The call has a new idempotency key, so a replayed receipt can only be that of its own retry.
    const receipts = (round.receipts = items.length ? (await this.context.client.transaction(items)).receipts : []);
    if (!hasActions) return;
    if (!claim) return act(writes, receipts);
    await claim.keptDuring(() => act(writes, receipts));
    if (postponeSeconds !== undefined) receipts.push(await claim.postpone(postponeSeconds));
    else receipts.push(await claim.finish(transaction.inputsAfter(claim, receipts)));
  }

  async #decide({ reading, claim, cancellation }: Round): Promise<Parts> {
    if (claim && (reading.epoch !== claim.epoch || !showsFence(reading, claim))) {
      claim.ended = true;
      throw new NotHolder(`${claim.field} of ${claim.record} was lost before the record was read`);
    }
    const record = new AgentRecord(reading, claim, cancellation);
    const decide = async () => partsOf(await this.agent.decide(record));
    const parts = await cancellation
      .supervise(() => reading.clientReads.recording(decide))
      .catch((error) => {
        const wasTold = cancellation.signal.aborted;
        cancellation.throwIfDropped();
        // Libraries wrap the reason of an abort in errors of their own.
        throw wasTold && !(error instanceof KslateError) ? cancellation.signal.reason : error;
      });
    cancellation.throwIfDropped();
    if (parts.postponeSeconds !== undefined && !claim) throw new TypeError("Postpone needs a claim_field");
    // It may have given up because it was cancelled, and there is no write for the gateway to refuse.
    if (!parts.writes.length && !claim) cancellation.signal.throwIfAborted();
    return parts;
  }

  async #throwUnlessCurable(error: unknown, round: Round, decisionsLeft: number): Promise<void> {
    const { reading, claim, cancellation, parts, receipts } = round;
    const isRefusal = error instanceof Conflict || error instanceof AlreadySpent || error instanceof AuthorityInvalid;
    if (receipts || !isRefusal) throw error;
    // A refusal names only the first thing wrong, so ask about the claim before paying for a new decision.
    if ((claim && !(await claim.renew())) || !(await mayBeCured(error, parts?.writes ?? [], reading))) throw error;
    if (decisionsLeft > 0) return;
    // Being overtaken is no failure. What `decide` threw, or a second answer to a request, may recur.
    if ((parts || error === cancellation.signal.reason) && !(error instanceof AlreadyAnswered)) await claim?.abandon();
    throw error;
  }
}

/** The grants are used up by now, so neither the deadline nor an abort stops their actions. */
async function act(writes: Write[], receipts: Receipt[]): Promise<void> {
  for (const [index, receipt] of receipts.entries()) await actionOf(writes[index])?.(receipt);
}

/** True also if the agent may not read the task. */
function showsFence(reading: Reading, claim: Claim): boolean {
  return (reading.fields.get(claim.field) ?? claim.fence).version === claim.fence.version;
}

/** Whether a new read could lead the agent to another decision. */
async function mayBeCured(refusal: KslateError, writes: Write[], reading: Reading): Promise<boolean> {
  const { index = writes.length, field } = refusal.body;
  // A spend also has the premises of its grant, which no new decision can bring up to date.
  const concernsGrant = writes[index] instanceof Spend && refusal instanceof StalePremise;
  if (concernsGrant || !(refusal instanceof Conflict)) return reading.isOvertaken();
  // An agent that tried to replace a value which it may not read will not see it next time either.
  return !(refusal instanceof Stale && field !== undefined && !reading.fields.has(field));
}
