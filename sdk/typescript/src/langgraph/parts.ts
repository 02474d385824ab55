// Bytes of any length as JSON: deflated, in base64, and if they are long, in a record's field `parts`.

import { deflateSync, inflateSync } from "node:zlib";

import type { Client } from "../client.js";
import { NotFound, Stale } from "../errors.js";
import type { Entry } from "../types.js";

const INLINE_BYTES = 32 << 10;
const PART_BYTES = 512 << 10;

/** The text itself, or the versions of the entries of `parts` that hold it. */
export type Packed = string | number[];

/** Bound to one life of a record. With no `epoch`, that is the life in which it first writes. */
export class Parts {
  constructor(
    readonly client: Client,
    readonly record: string,
    public epoch?: string,
  ) {}

  async pack(data: Uint8Array | string): Promise<Packed> {
    const deflated = deflateSync(data);
    if (deflated.length <= INLINE_BYTES) return deflated.toString("base64");
    const versions = [];
    for (let start = 0; start < deflated.length; start += PART_BYTES) {
      const text = deflated.toString("base64", start, start + PART_BYTES);
      const receipt = await this.client.append(this.record, "parts", text, { epoch: this.epoch });
      this.epoch = receipt.epoch;
      versions.push(Number(receipt.version));
    }
    return versions;
  }

  async unpack(packed: Packed): Promise<Buffer> {
    if (typeof packed === "string") return inflateSync(Buffer.from(packed, "base64"));
    const parts = [];
    for (const version of packed) {
      const page = await this.client.getField(this.record, "parts", { after: version - 1, limit: 1 });
      if (page.epoch !== this.epoch) throw new Stale(`${this.record} was deleted while it was being read`);
      parts.push(Buffer.from(valueOf(page.entries?.[0], this.record) as string, "base64"));
    }
    return inflateSync(Buffer.concat(parts));
  }
}

export function valueOf(entry: Entry | undefined, record: string): unknown {
  if (!entry || entry.redacted) throw new NotFound(`${record} cannot be read, because a part of it has been erased`);
  return entry.value;
}
