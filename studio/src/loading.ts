// Getting data, and keeping it fresh.

import { useEffect, useRef, useState } from "preact/hooks";
import { type Query, Refusal, Unreachable, queryText, send } from "./api";
import { useWho } from "./session";

const RETRY_MS = 2000;
/** However fast the feed runs, a screen loads again at most this often. */
const CALM_MS = 400;
/** Lets leases lapse on screen, which no row announces. */
const TICK_MS = 5000;
/** The feed sends a heartbeat every 15 seconds. */
const SILENCE_MS = 40_000;

export interface Loaded<T> {
  data?: T;
  error?: Error;
  reload: () => void;
}

/**
 * Loads afresh when `key` changes. When `pulse` does, it loads again behind what is shown, one load at a time.
 * It keeps trying while the gateway does not answer.
 */
export function useLoad<T>(key: string, load: () => Promise<T>, pulse = 0): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: Error }>({ key });
  const latest = useRef(load);
  latest.current = load;
  const reload = useRef(() => {});
  useEffect(() => {
    let [active, busy, again] = [true, false, false];
    let retry: number | undefined;
    const run = async () => {
      again = busy;
      if (busy || !active) return;
      busy = true;
      clearTimeout(retry);
      try {
        const data = await latest.current();
        if (active) setState({ key, data });
      } catch (caught) {
        const error = caught as Error;
        const passing = error instanceof Unreachable || (error instanceof Refusal && [429, 503].includes(error.status));
        if (active) setState((old) => ({ key, error, data: passing && old.key === key ? old.data : undefined }));
        if (passing) retry = setTimeout(run, RETRY_MS);
      }
      busy = false;
      if (again) void run();
    };
    reload.current = () => void run();
    void run();
    return () => {
      active = false;
    };
  }, [key]);
  const seen = useRef(pulse);
  useEffect(() => {
    if (seen.current !== pulse) reload.current();
    seen.current = pulse;
  }, [pulse]);
  return { ...(state.key === key ? state : {}), reload: () => reload.current() };
}

/** Counts up at an interval, while the tab is in view. */
export function useTicks(milliseconds: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((count) => count + 1), milliseconds);
    return () => clearInterval(timer);
  }, [milliseconds]);
  return ticks;
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return visible;
}

/** Calls `changed` when the feed opens and for each piece with a row in it, until the feed ends. */
async function follow(path: string, signal: AbortSignal, changed: () => void): Promise<void> {
  const response = await send(path, { signal });
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const decoder = new TextDecoder();
  for (;;) {
    const silence = setTimeout(() => void reader.cancel(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(silence));
    if (done) return;
    if (decoder.decode(value) !== ": waiting\n\n") changed();
  }
}

export interface Live {
  pulse: number;
  connected: boolean;
}

/** Follows a class's feed. A hidden tab lets go of it, since a browser has few connections for each host. */
export function useFeed(className: string, query: Query = {}): Live {
  const polls = Boolean(useWho().keystone);
  const ticks = useTicks(TICK_MS);
  const visible = useVisible();
  const [live, setLive] = useState<Live>({ pulse: 0, connected: true });
  const path = `/v1/watch/${encodeURIComponent(className)}${queryText(query)}`;
  useEffect(() => {
    if (polls || !visible) return;
    const stop = new AbortController();
    let pending: number | undefined;
    const changed = () => {
      pending ??= setTimeout(() => {
        pending = undefined;
        setLive((old) => ({ pulse: old.pulse + 1, connected: true }));
      }, CALM_MS);
    };
    void (async () => {
      while (!stop.signal.aborted) {
        const error: unknown = await follow(path, stop.signal, changed).catch((caught: unknown) => caught);
        clearTimeout(pending);
        pending = undefined;
        if (stop.signal.aborted || (error instanceof Refusal && error.status < 429)) return;
        setLive((old) => ({ ...old, connected: false }));
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    })();
    return () => stop.abort();
  }, [path, polls, visible]);
  return { pulse: live.pulse + ticks, connected: live.connected };
}
