// Turns a decision into the items of a transaction, guarded by the read that it was made on.

import type { Citation, Premise, Receipt, TransactionWrite } from "../types.js";
import type { Claim } from "./claim.js";
import type { RecordPremise } from "./client-reads.js";
import type { Outline } from "./outline.js";
import type { Reading } from "./reading.js";
import type { Write } from "./writes.js";

// The gateway's limit on one write.
const PREMISES_PER_WRITE = 256;
// Each write repeats the premises from a client's reads. This many in all leave most of a request's 1 MiB to values.
const CLIENT_PREMISES_PER_TRANSACTION = 1024;

/** The gateway judges premises and bases as of before the transaction, but expected versions as of each write. */
export class Transaction {
  /** The request has no room for these, so the caller must check them before it sends it. */
  readonly unsentPremises: RecordPremise[];
  readonly #outline: Outline;
  readonly #fence: Premise[];
  readonly #lookedAt: string[];
  readonly #written: string[];
  readonly #clientPremises: RecordPremise[];

  constructor(
    private readonly writes: Write[],
    private readonly reading: Reading,
    clientPremises: RecordPremise[],
    claim: Claim | undefined,
  ) {
    this.#outline = reading.context.outline;
    this.#fence = claim ? [claim.fence] : [];
    this.#lookedAt = [...reading.lookedAt].filter((name) => name !== claim?.field);
    this.#written = writes.map((write) => write.field);
    const read = clientPremises.filter((premise) => !claim || !this.#isOn(premise, [claim.field]));
    const share = Math.floor(CLIENT_PREMISES_PER_TRANSACTION / (writes.length + 1));
    const room = Math.max(0, Math.min(PREMISES_PER_WRITE - reading.fields.size - this.#fence.length, share));
    this.#clientPremises = read.slice(0, room);
    this.unsentPremises = read.slice(room);
  }

  items(): TransactionWrite[] {
    return this.writes.map(({ op, field, members }, index) => {
      const premises = this.#premises(op === "grant" ? this.#leftOutOfGrant(field) : []);
      const item = { ...members, ...this.#guards(field, premises, members.basis), op };
      const read = this.reading.fields.get(field);
      const mode = read?.mode ?? this.#outline.field(field).mode;
      if (mode !== "versioned" && op !== "grant" && op !== "revoke") return item as TransactionWrite;
      const earlier = this.#written.slice(0, index).filter((name) => name === field).length;
      return { ...item, expected_version: (read?.version ?? 0) + earlier } as TransactionWrite;
    });
  }

  /** The item that finishes or postpones the task along with the writes. */
  release(claim: Claim, postponeSeconds: number | undefined): TransactionWrite {
    // Without a premise on each input that it wrote itself, the agent would reopen its own task for ever.
    const premises = this.#premises([]);
    const unnamed = this.#inputs(claim).filter(
      (name) => this.#written.includes(name) && !premises.some((premise) => this.#isOn(premise, [name])),
    );
    const guards = this.#guards(claim.field, [...premises, ...this.reading.premises(unnamed)]);
    const ending = postponeSeconds === undefined ? { done: true } : { postpone_seconds: postponeSeconds };
    return { ...guards, ...ending, ...claim.holder, op: "claim", lease_seconds: 0 };
  }

  /** The premises of a release that follows the transaction: the task's inputs, as the agent left them. */
  inputsAfter(claim: Claim, receipts: Receipt[]): Premise[] {
    const premises = this.#premises([]);
    return this.#inputs(claim).flatMap((field) => {
      const own = receipts.findLast((receipt) => receipt.field === field);
      const version = (own ?? premises.find((premise) => this.#isOn(premise, [field])))?.version;
      return version !== undefined && this.reading.fields.has(field) ? [{ field, version }] : [];
    });
  }

  #inputs(claim: Claim): string[] {
    return this.#outline.field(claim.field).reopen_on ?? [];
  }

  /** A spend checks its grant's premises again, so one that this transaction moves would void the grant. */
  #leftOutOfGrant(granted: string): string[] {
    const moving = this.#written.filter((name) => name !== granted);
    const needed = this.#outline.field(granted).depends_on?.find((name) => moving.includes(name));
    if (needed) throw new TypeError(`${granted} depends on ${needed}, so one decision cannot write that and grant it`);
    // The writes that move them still carry those premises, which guards the transaction as a whole.
    return moving;
  }

  /** All that the decision rests on, except those fields of its own record. */
  #premises(leftOut: string[]): Premise[] {
    const own = this.reading.premises(this.#lookedAt.filter((name) => !leftOut.includes(name)));
    return [...own, ...this.#clientPremises.filter((premise) => !this.#isOn(premise, leftOut))];
  }

  #isOn({ record = this.reading.record, field }: Premise, fields: string[]): boolean {
    return record === this.reading.record && fields.includes(field);
  }

  #guards(field: string, premises: Premise[], chosen: Citation[] = []) {
    const { record, epoch, lookedAtSources } = this.reading;
    const viewed = lookedAtSources || this.#outline.field(field).basis === "required" ? this.reading.basis() : [];
    const isChosen = (seen: Citation) => chosen.some((one) => one.record === seen.record && one.digest === seen.digest);
    const basis = [...chosen, ...viewed.filter((seen) => !isChosen(seen))];
    return { record, field, epoch, based_on: [...premises, ...this.#fence], basis: basis.length ? basis : undefined };
  }
}
