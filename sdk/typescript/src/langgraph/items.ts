// The store's items as records: reading, writing at a version, and erasing.

import { deserialize, serialize } from "node:v8";

import type { Item } from "@langchain/langgraph-checkpoint";

import type { Client } from "../client.js";
import { NotFound } from "../errors.js";
import type { Field, Premise, Receipt } from "../types.js";
import { ITEMS, itemPrefix } from "./names.js";
import { type Packed, Parts } from "./parts.js";
import type { Typed } from "./values.js";

interface StoredItem {
  name: Packed;
  type: string;
  data: Packed;
  created_at: string | null;
}

/** One record as it was read. */
export class ItemRecord {
  readonly version: number;
  readonly #parts: Parts;
  readonly #stored?: StoredItem;
  readonly #at: string;

  constructor(
    readonly client: Client,
    readonly record: string,
    epoch?: string,
    field?: Pick<Field, "version" | "value" | "at">,
  ) {
    this.version = Number(field?.version ?? 0);
    this.#parts = new Parts(client, record, epoch);
    this.#stored = (field?.value ?? undefined) as StoredItem | undefined;
    this.#at = field?.at ?? "";
  }

  get holdsItem(): boolean {
    return this.#stored !== undefined;
  }

  async name(): Promise<[namespace: string[], key: string]> {
    return JSON.parse(String(await this.#parts.unpack(this.#stored!.name)));
  }

  async load(): Promise<Item> {
    const { type, data, created_at } = this.#stored!;
    const [namespace, key] = await this.name();
    if (type !== "json" && type !== "v8") throw new TypeError(`${this.record} is in ${type}, which only Python reads`);
    const bytes = await this.#parts.unpack(data);
    const value = type === "json" ? JSON.parse(String(bytes)) : deserialize(bytes);
    return { namespace, key, value, createdAt: new Date(created_at ?? this.#at), updatedAt: new Date(this.#at) };
  }

  /** Gives the new version. Throws Stale if the record has changed. */
  async replace(namespace: string[], key: string, value: object, premises?: Premise[]): Promise<number> {
    const [type, data] = dump(value);
    const receipt = await this.#put(premises, {
      name: await this.#parts.pack(JSON.stringify([namespace, key])),
      type,
      data: await this.#parts.pack(data),
      created_at: this.#stored ? (this.#stored.created_at ?? this.#at) : null,
    });
    return Number(receipt.version);
  }

  /** Like `replace`. It redacts rows, since a record's deletion could not be tied to a version. */
  async erase(premises?: Premise[]): Promise<number> {
    if (!this.version) return 0;
    const receipt = await this.#put(premises, null);
    const earlier = [];
    for await (const { seq, value } of this.client.history(this.record)) {
      if (seq < receipt.seq && (value ?? null) !== null) earlier.push(Number(seq));
    }
    for (const seq of earlier) {
      await this.client.redact(this.record, seq, { evidence: "the item was deleted through LangGraph" });
    }
    return Number(receipt.version);
  }

  #put(premises: Premise[] | undefined, stored: StoredItem | null): Promise<Receipt> {
    const guards = { expected_version: this.version, epoch: this.#parts.epoch, based_on: premises };
    return this.client.put(this.record, "item", stored, guards);
  }
}

export async function readItem(client: Client, record: string): Promise<ItemRecord> {
  try {
    const field = await client.getField(record, "item");
    return new ItemRecord(client, record, field.epoch, field);
  } catch (error) {
    if (error instanceof NotFound) return new ItemRecord(client, record);
    throw error;
  }
}

/** The most recently written comes first. */
export async function* itemsUnder(client: Client, prefix: string[]): AsyncGenerator<ItemRecord> {
  const where = prefix.length > 0 ? { id: { prefix: itemPrefix(prefix) } } : undefined;
  for await (const found of client.listRecords(ITEMS, { where, order: "-updated_at", fields: ["item"] })) {
    const item = new ItemRecord(client, found.record, found.epoch, found.fields.item);
    if (!item.holdsItem) continue;
    const [namespace] = await item.name();
    if (prefix.every((label, i) => label === namespace[i])) yield item;
  }
}

/** As JSON if that loses nothing but undefined members, so that Python can read it too. */
function dump(value: object): Typed {
  return isPlain(value) ? ["json", Buffer.from(JSON.stringify(value))] : ["v8", serialize(value)];
}

function isPlain(value: unknown): boolean {
  if (Array.isArray(value)) return Array.from(value).every(isPlain);
  if (typeof value !== "object") return ["string", "boolean"].includes(typeof value) || Number.isFinite(value);
  if (value === null) return true;
  const members = Object.values(value).filter((member) => member !== undefined);
  return Object.getPrototypeOf(value) === Object.prototype && members.every(isPlain);
}
