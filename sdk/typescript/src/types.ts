// Names for the types that openapi.ts generates.

import type { components } from "./openapi.js";

type Schemas = components["schemas"];
type Operation = { [Name in keyof Schemas]: Name extends `${infer Op}_input` ? Op : never }[keyof Schemas];

export type Json = Record<string, unknown>;

export interface Abortable {
  signal?: AbortSignal;
}

export interface Keyed extends Abortable {
  /** Applies the write at most once, also across restarts of the program. By default each call has a new key. */
  idempotency_key?: string;
}

/** The members of an operation's body or query, but for those that its method takes in another way. */
export type Input<Op extends Operation, Except extends string = never> = Omit<Schemas[`${Op}_input`], Except>;
export type WriteOptions<Op extends Operation, Except extends string = never> = Input<Op, "value" | Except> & Keyed;
export type ReadOptions<Op extends Operation, Except extends string = never> = Input<Op, Except> & Abortable;

export type TransactionWrite = { record: string; field: string } & {
  [Op in "put" | "append" | "claim" | "grant" | "spend" | "revoke"]: { op: Op } & Input<Op>;
}["put" | "append" | "claim" | "grant" | "spend" | "revoke"];

/** A row of the feed. A watch that is given its `cursor` goes on after it. */
export type FeedRow = Row & { cursor: string };

export type RevertedStep = RevertStep & { receipt?: Receipt; refusal?: Partial<Refusal> };

export type ClassSpec = Schemas["Class"];
export type RecordSnapshot = Schemas["Record"];
export type RequestState = Schemas["Request"];
export type AuthorImpact = Schemas["AuthorImpact"];
export type Board = Schemas["Board"];
export type Citation = Schemas["Citation"];
export type Clash = Schemas["Clash"];
export type ClassList = Schemas["ClassList"];
export type Contention = Schemas["Contention"];
export type Counts = Schemas["Counts"];
export type Entry = Schemas["Entry"];
export type Field = Schemas["Field"];
export type Head = Schemas["Head"];
export type Identity = Schemas["Identity"];
export type Impact = Schemas["Impact"];
export type Link = Schemas["Link"];
export type Moved = Schemas["Moved"];
export type Need = Schemas["Need"];
export type Premise = Schemas["Premise"];
export type Proof = Schemas["Proof"];
export type Receipt = Schemas["Receipt"];
export type Receipts = Schemas["Receipts"];
export type Refusal = Schemas["Refusal"];
export type Resumption = Schemas["Resumption"];
export type RevertPlan = Schemas["RevertPlan"];
export type RevertStep = Schemas["RevertStep"];
export type Reviews = Schemas["Reviews"];
export type Row = Schemas["Row"];
export type Source = Schemas["Source"];
export type StopReceipt = Schemas["StopReceipt"];
export type Stops = Schemas["Stops"];
export type TreeVerification = Schemas["TreeVerification"];
export type Undecided = Schemas["Undecided"];
export type Verification = Schemas["Verification"];
export type View = Schemas["View"];
export type Why = Schemas["Why"];
