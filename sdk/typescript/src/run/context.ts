// What all parts of one run share.

import type { Client } from "../client.js";
import type { Outline } from "./outline.js";

export interface Logger {
  warn(message: string, error?: unknown): void;
}

export interface RunContext {
  client: Client;
  outline: Outline;
  logger: Logger;
  role?: string;
  /** Ends reads and waits. A call that claims, commits or releases is seen through, so that its outcome is known. */
  signal?: AbortSignal;
}
