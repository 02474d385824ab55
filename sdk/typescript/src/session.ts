// Turns calls into answers, pages and streams, and notes what a deciding agent is shown.

import { NotFound, Unavailable } from "./errors.js";
import { cursorNow, rowsFrom } from "./feed.js";
import { parseJson } from "./json.js";
import { ReadLog } from "./read-log.js";
import type { Settings } from "./settings.js";
import { type Call, fetchAnswer, fetchLines, StreamBroken } from "./transport.js";
import type { FeedRow } from "./types.js";
import { unlessAborted } from "./waiting.js";

/** The key of a client's session, for the rest of this package. */
export const SESSION = Symbol("session");

export class Session {
  constructor(
    readonly settings: Settings,
    private readonly scope?: string,
    /** The watches that are still asking where they start. Later calls wait, so that no watch misses their rows. */
    private readonly starting = new Set<Promise<unknown>>(),
  ) {}

  scoped(scope: string | undefined): Session {
    return new Session(this.settings, scope, this.starting);
  }

  async answer<T>(call: Call): Promise<T> {
    const log = ReadLog.of(this.settings);
    if (this.starting.size) await unlessAborted(Promise.all(this.starting), call.signal);
    try {
      const answer = await fetchAnswer(this.settings, { ...call, scope: this.scope });
      if (answer && call.shows) log?.noteAnswer(answer);
      if (answer && call.body) log?.noteWrite(answer);
      return answer as T;
    } catch (error) {
      if (error instanceof NotFound && call.shows) log?.noteNotFound(call.shows);
      throw error;
    }
  }

  async *pages<Page extends { next?: string }>(call: Call): AsyncGenerator<Page, void> {
    for (;;) {
      const page = await this.answer<Page>(call);
      yield page;
      if (page.next === undefined) return;
      call = { ...call, query: { ...call.query, cursor: page.next } };
    }
  }

  /** The items of one member of every page. */
  async *items<Item>(call: Call, member: string): AsyncGenerator<Item, void> {
    for await (const page of this.pages<Record<string, Item[]> & { next?: string }>(call)) yield* page[member] ?? [];
  }

  async *jsonLines<Item>(call: Call): AsyncGenerator<Item, void> {
    try {
      for await (const line of fetchLines(this.settings, { ...call, scope: this.scope })) yield parseJson(line) as Item;
    } catch (error) {
      throw error instanceof StreamBroken ? new Unavailable(error.message, {}, { cause: error.cause }) : error;
    }
  }

  watch(unscoped: Call, cursor: string | undefined): AsyncGenerator<FeedRow, void> {
    const call = { ...unscoped, scope: this.scope };
    if (cursor) return rowsFrom(this.settings, call, Promise.resolve(cursor));
    const start = cursorNow(this.settings, call);
    // A failure is kept for the first read of the watch, where its caller expects failures.
    const settled: Promise<unknown> = Promise.allSettled([start]).then(() => this.starting.delete(settled));
    this.starting.add(settled);
    return rowsFrom(this.settings, call, start);
  }
}
