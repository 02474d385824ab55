// Getting data, and keeping it fresh.

import { useEffect, useRef, useState } from "preact/hooks";
import { type Query, Refusal, Unreachable, isRefusal, queryText, send } from "./api";
import { backoff, report, sleep } from "./health";
import { useWho } from "./session";

/** However fast the feed runs, a screen loads again at most this often. */
const CALM_MS = 400;
/** A load rests for as long as it took, up to this, so that a costly one does not keep the gateway busy. */
const LONGEST_REST_MS = 3000;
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
 * It keeps trying, ever more slowly, while the gateway is away or busy. `signal` aborts once nobody wants the data.
 */
export function useLoad<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  pulse: number | string = 0,
): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: Error }>({ key });
  const latest = useRef(load);
  latest.current = load;
  const start = useRef({ now: () => {}, soon: () => {} });
  useEffect(() => {
    const stop = new AbortController();
    let [busy, failures, restUntil] = [false, 0, 0];
    let afterwards: (() => void) | undefined;
    let timer: number | undefined;
    const runIn = (milliseconds: number) => {
      clearTimeout(timer);
      timer = setTimeout(now, milliseconds);
    };
    const soon = () => {
      if (busy) afterwards ??= soon;
      else runIn(restUntil - performance.now());
    };
    const now = () => {
      if (busy) afterwards = now;
      else void run();
    };
    const fail = (error: Error) => {
      const passing = error instanceof Unreachable || isRefusal(error, 429, 503);
      setState((old) => ({ key, error, data: passing && old.key === key ? old.data : undefined }));
      if (!passing) return;
      const pause = backoff(++failures);
      // A pulse can mean that the gateway is back, but not that it is less busy.
      if (error instanceof Refusal) restUntil = performance.now() + pause;
      runIn(pause);
    };
    const run = async () => {
      clearTimeout(timer);
      [busy, afterwards] = [true, undefined];
      const began = performance.now();
      try {
        const data = await latest.current(stop.signal);
        if (stop.signal.aborted) return;
        setState({ key, data });
        failures = 0;
        restUntil = performance.now() + Math.min(performance.now() - began, LONGEST_REST_MS);
      } catch (error) {
        if (stop.signal.aborted) return;
        fail(error as Error);
      }
      busy = false;
      (afterwards as (() => void) | undefined)?.();
    };
    start.current = { now, soon };
    now();
    return () => {
      stop.abort();
      clearTimeout(timer);
      start.current = { now: () => {}, soon: () => {} };
    };
  }, [key]);
  const seen = useRef(pulse);
  useEffect(() => {
    if (seen.current !== pulse) start.current.soon();
    seen.current = pulse;
  }, [pulse]);
  const shown = state.key === key ? state : undefined;
  const failed = Boolean(shown?.error);
  useEffect(() => (failed ? report("failed") : undefined), [failed]);
  return { ...shown, reload: () => start.current.now() };
}

/** Goes on showing the last data while other data loads, since an emptied page loses its scroll position. */
export function useKept<T>(loaded: Loaded<T>): Loaded<T> {
  const kept = useRef<T>();
  if (loaded.data !== undefined || loaded.error) kept.current = loaded.data;
  return { ...loaded, data: kept.current };
}

/** Counts up at an interval, while the tab is in view and `isOn`. */
export function useTicks(milliseconds: number, isOn = true): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    if (!isOn) return;
    const timer = setInterval(() => document.hidden || setTicks((count) => count + 1), milliseconds);
    return () => clearInterval(timer);
  }, [milliseconds, isOn]);
  return ticks;
}

/** Counts the user's own actions. Some, such as lifting a stop, are in no feed. */
function useActionCount(): number {
  const [actions, setActions] = useState(0);
  useEffect(() => {
    const count = () => setActions((old) => old + 1);
    addEventListener("acted", count);
    return () => removeEventListener("acted", count);
  }, []);
  return actions;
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
  /** Why it is not connected. There is none while it first connects. */
  error?: Error;
}

/** Follows a class's feed. A hidden tab lets go of it, since a browser has few connections for each host. */
export function useFeed(className: string, query: Query = {}): Live {
  const polls = Boolean(useWho().keystone);
  const ticks = useTicks(TICK_MS) + useActionCount();
  const visible = useVisible();
  const [live, setLive] = useState<Live>({ pulse: 0, connected: false });
  const path = `/v1/watch/${encodeURIComponent(className)}${queryText(query)}`;
  useEffect(() => {
    if (polls || !visible) return;
    const stop = new AbortController();
    let pending: number | undefined;
    let failures = 0;
    const changed = () => {
      failures = 0;
      setLive((old) => (old.connected ? old : { pulse: old.pulse, connected: true }));
      pending ??= setTimeout(() => {
        pending = undefined;
        setLive((old) => ({ ...old, pulse: old.pulse + 1 }));
      }, CALM_MS);
    };
    void (async () => {
      while (!stop.signal.aborted) {
        const error = await follow(path, stop.signal, changed).then(
          () => new Unreachable("The feed has ended."),
          (caught: Error) => caught,
        );
        if (stop.signal.aborted) return;
        setLive(({ pulse }) => ({ pulse, connected: false, error }));
        await sleep(backoff(++failures));
      }
    })();
    return () => {
      stop.abort();
      clearTimeout(pending);
      setLive(({ pulse }) => ({ pulse, connected: false }));
    };
  }, [path, polls, visible]);
  return { ...live, pulse: live.pulse + ticks, connected: polls || live.connected };
}
