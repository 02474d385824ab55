// Checking that a head covers a row. The formats are in docs/reference/heads.md and chain.md.

import type { Row } from "../gateway/types";

type Bytes = Uint8Array<ArrayBuffer>;

export interface Proof {
  row: Row;
  index: number;
  path?: string[];
  head: string;
}

export interface Head {
  size: number;
  root: string;
  /** The keys that its signature lines name, as `public.key` does. Nothing here verifies a signature. */
  keys: string[];
}

const OUTSIDE_HEADER = ["salt", "value", "evidence", "invocation", "digest", "redacted"];
const KEY_ID_BYTES = 4;

const utf8 = (text: string) => new TextEncoder().encode(text);
const decoded = (base64: string) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
const hex = (bytes: Bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

async function sha256(...parts: (Bytes | number[])[]): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", Uint8Array.from(parts.flatMap((part) => [...part]))));
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  // An integer that is kept as raw JSON has no prototype.
  if (!(value instanceof Object)) return JSON.stringify(value);
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${canonical(member)}`).join(",")}}`;
}

/** Throws if the text is no head. */
export function parseHead(text: string): Head {
  const [, size = "", root = "", ...rest] = text.split("\n");
  if (!/^\d+$/.test(size)) throw new Error("the head has no size");
  const keys = rest.flatMap((line) => {
    const [dash, name, signature] = line.split(" ");
    return dash === "—" && signature ? [`${name}+${hex(decoded(signature).slice(0, KEY_ID_BYTES))}`] : [];
  });
  return { size: Number(size), root, keys };
}

/** The root that an audit path leads to, by RFC 9162, section 2.1.3.2. Null if it does not fit a tree of that size. */
async function rootOf(leaf: Bytes, index: number, size: number, path: Bytes[]): Promise<Bytes | null> {
  if (index < 0 || index >= size) return null;
  const siblings = [...path];
  let hash = leaf;
  for (let [node, last] = [index, size - 1]; last > 0; [node, last] = [Math.floor(node / 2), Math.floor(last / 2)]) {
    const isRight = node % 2 === 1;
    if (!isRight && node === last) continue;
    const sibling = siblings.shift();
    if (!sibling) return null;
    hash = await (isRight ? sha256([1], sibling, hash) : sha256([1], hash, sibling));
  }
  return siblings.length ? null : hash;
}

/** Browsers give WebCrypto only to pages from HTTPS or loopback. */
export function canCheck(): boolean {
  return Boolean(crypto.subtle);
}

/** Throws, with what is wrong, unless the proof leads from the row's header to the head's root. */
export async function checkInclusion(row: Row, proof: Proof, head: Head): Promise<void> {
  const header = Object.fromEntries(Object.entries(row).filter(([name]) => !OUTSIDE_HEADER.includes(name)));
  if (`sha256:${hex(await sha256(utf8(canonical(header))))}` !== row.digest)
    throw new Error("the row does not match its digest");
  const root = await rootOf(
    await sha256([0], utf8(row.digest)),
    proof.index,
    head.size,
    (proof.path ?? []).map(decoded),
  );
  if (!root || hex(root) !== hex(decoded(head.root)))
    throw new Error("the path does not lead from the row to the head");
}
