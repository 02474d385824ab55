// A thread's serialized values, numbered in the order of its log. Each may be a change to earlier ones.

import { diff, MATCH_BYTES, patch, type Range } from "./delta.js";
import type { Packed, Parts } from "./parts.js";

const CACHE_BYTES = 8 << 20;
/** This many values stay cached whatever their size, since the next ones are compared with them. */
const CACHE_MIN_VALUES = 16;

/** What a serializer makes of a value. */
export type Typed = [format: string, data: Uint8Array];

export interface StoredValue {
  type: string;
  data: Packed;
  bases?: number[];
  ranges?: Range[];
}

export class Values {
  readonly stored: StoredValue[] = [];
  /** The least recently used comes first. */
  readonly #cache = new Map<number, Uint8Array>();
  #cachedBytes = 0;

  constructor(readonly parts: Parts) {}

  /** The stored form of a value: a change to the `similar` ones, if that halves it. */
  async encode([type, data]: Typed, similar: (number | undefined)[]): Promise<StoredValue> {
    const bases = similar.filter((number) => number !== undefined);
    if (bases.length > 0 && data.length > 2 * MATCH_BYTES) {
      const earlier = [];
      for (const base of bases) earlier.push((await this.read(base))[1]);
      const { ranges, literal } = diff(Buffer.concat(earlier), data);
      if (2 * literal.length <= data.length) return { type, bases, ranges, data: await this.parts.pack(literal) };
    }
    return { type, data: await this.parts.pack(data) };
  }

  /** The bytes are the cache's own, and must not be changed. */
  async read(number: number): Promise<Typed> {
    const data = this.#cache.get(number) ?? (await this.#rebuild(number));
    this.remember(number, data);
    return [this.stored[number]!.type, data];
  }

  remember(number: number, data: Uint8Array): void {
    if (!this.#cache.delete(number)) this.#cachedBytes += data.length;
    this.#cache.set(number, data);
    for (const [oldest, { length }] of this.#cache) {
      if (this.#cachedBytes <= CACHE_BYTES || this.#cache.size <= CACHE_MIN_VALUES) return;
      this.#cache.delete(oldest);
      this.#cachedBytes -= length;
    }
  }

  /** Builds the values that `wanted` rests on, oldest first, and holds each only until its last use. */
  async #rebuild(wanted: number): Promise<Uint8Array> {
    const lastUse = new Map([[wanted, wanted]]);
    const held = new Map<number, Uint8Array>();
    for (const number of lastUse.keys()) {
      const cached = this.#cache.get(number);
      if (cached) {
        held.set(number, cached);
        continue;
      }
      for (const base of this.stored[number]!.bases ?? []) lastUse.set(base, Math.max(number, lastUse.get(base) ?? 0));
    }
    const missing = [...lastUse.keys()].filter((number) => !held.has(number));
    for (const number of missing.sort((a, b) => a - b)) {
      const { bases = [], ranges, data: packed } = this.stored[number]!;
      let data = await this.parts.unpack(packed);
      if (ranges) data = patch(Buffer.concat(bases.map((base) => held.get(base)!)), ranges, data);
      for (const base of bases) if (lastUse.get(base) === number) held.delete(base);
      held.set(number, data);
      this.remember(number, data);
    }
    return held.get(wanted)!;
  }
}
