// Reads the feed's server-sent events.

import { parseJson } from "./json.js";
import type { Settings } from "./settings.js";
import { type Call, fetchLines, pauseSeconds, StreamBroken } from "./transport.js";
import type { FeedRow, Row } from "./types.js";
import { sleep } from "./waiting.js";

// The gateway breaks the silence of a watch this often.
const KEEPALIVE_SECONDS = 15;

/** Where a watch that has no cursor begins. The gateway says so in its first event. */
export async function cursorNow(settings: Settings, call: Call): Promise<string> {
  const stream = events(settings, call, undefined);
  const first = await stream.next();
  await stream.return(undefined as never);
  return first.value.cursor;
}

export async function* rowsFrom(settings: Settings, call: Call, start: Promise<string>): AsyncGenerator<FeedRow, void> {
  for await (const { cursor, row } of events(settings, call, await start)) {
    if (row) yield { ...row, cursor };
  }
}

/** Opens the stream again after each break, from the last event that arrived whole. */
async function* events(
  settings: Settings,
  call: Call,
  cursor: string | undefined,
): AsyncGenerator<{ cursor: string; row?: Row }, never> {
  for (;;) {
    let id: string | undefined;
    let data: string | undefined;
    try {
      const resumed = { ...call, query: { ...call.query, cursor }, wait: KEEPALIVE_SECONDS };
      for await (const line of fetchLines(settings, resumed)) {
        if (line.startsWith("id: ")) id = line.slice("id: ".length);
        if (line.startsWith("data: ")) data = line.slice("data: ".length);
        if (line) continue;
        cursor = id ?? cursor;
        if (cursor && (id || data)) yield { cursor, row: data ? (parseJson(data) as Row) : undefined };
        id = data = undefined;
      }
    } catch (error) {
      if (!(error instanceof StreamBroken)) throw error;
    }
    await sleep(pauseSeconds(1), call.signal);
  }
}
