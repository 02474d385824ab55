// Versions rise but can jump, after a restore or when an id is reused. Only rows tell which ones there have been.

import type { Row } from "./types";

type Write = Row & { version: number; record_version: number };

/** Whether the row gave its field a version, and its record a new one. A renewal repeats its claim's. */
export function isWrite(row: Row): row is Write {
  return row.outcome === "APPLIED" && row.version !== undefined;
}

/** Each once, the oldest first. */
export function inOrder(versions: number[]): number[] {
  return [...new Set(versions)].sort((a, b) => a - b);
}
