// The names of records. They are hashes, so that any text fits and none outlasts a deletion.

import { createHash } from "node:crypto";

export const THREADS = "langgraph-threads";
export const ITEMS = "langgraph-items";
/** An item's id begins with short hashes of this many labels, so that a search can use the index of ids. */
const INDEXED_LABELS = 8;
const LONE_SURROGATE = /\p{Surrogate}/u;

export function threadRecord(threadId: string): string {
  return `${THREADS}/${hash(threadId)}`;
}

export function itemRecord(namespace: string[], key: string): string {
  return `${ITEMS}/${itemPrefix(namespace)}${hash([...namespace, key].map(hash).join(""))}`;
}

/** How the ids of all items in or below a namespace begin. Others may begin so too. */
export function itemPrefix(namespace: string[]): string {
  return namespace
    .slice(0, INDEXED_LABELS)
    .map((label) => `${hash(label).slice(0, 12)}.`)
    .join("");
}

function hash(text: string): string {
  const sha256 = createHash("sha256");
  if (!LONE_SURROGATE.test(text)) return sha256.update(text).digest("hex");
  // No UTF-8 begins with this byte.
  return sha256.update(Uint8Array.of(0xff)).update(text, "utf16le").digest("hex");
}
