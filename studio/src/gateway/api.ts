// Calls to the gateway.

import { backoff, has, report, sleep } from "./health";
import { parse } from "./json";
import { token } from "./token";

/** A call waits this long before the gateway is probed, and the probe as long before the gateway counts as silent. */
const PATIENCE_MS = 2000;
/** A call is given up after this long, since its connection may be dead. */
const GIVE_UP_MS = 60_000;
const MOST_LIMITED_TRIES = 5;

export type Query = Record<string, string | number | null | undefined>;

/** The gateway said no. Any other error of a call means that it did not answer. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export class Unreachable extends Error {}

export function isRefusal(error: unknown, ...statuses: number[]): error is Refusal {
  return error instanceof Refusal && statuses.includes(error.status);
}

export function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length
    ? `?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")}`
    : "";
}

/** `CLASS/ID`, as two segments of a path. A browser would resolve `.` and `..`, so a slash goes before those. */
export function pathOf(record: string): string {
  const segment = (name: string) => encodeURIComponent(name === "." || name === ".." ? `/${name}` : name);
  return record.split("/").map(segment).join("/");
}

export function recordPath(record: string): string {
  return `/v1/records/${pathOf(record)}`;
}

export function fieldPath(record: string, field: string): string {
  return `${recordPath(record)}/fields/${encodeURIComponent(field)}`;
}

export function classPath(name: string): string {
  return `/v1/classes/${encodeURIComponent(name)}`;
}

export function classOf(record: string): string {
  return record.split("/")[0] ?? "";
}

export function idOf(record: string): string {
  return record.slice(record.indexOf("/") + 1);
}

function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  return fetch(`..${path}`, { ...init, headers, cache: "no-store" });
}

let probing = false;

/** Tells a slow call from a frozen gateway, which accepts connections and answers nothing. */
async function probe(): Promise<void> {
  if (probing) return;
  probing = true;
  let recovered: (() => void) | undefined;
  const timer = setTimeout(() => (recovered = report("silent")), PATIENCE_MS);
  // A failure is for the slow call to report.
  await request("/v1/whoami", { signal: AbortSignal.timeout(GIVE_UP_MS) }).catch(() => {});
  clearTimeout(timer);
  recovered?.();
  probing = false;
}

function noAnswer(): never {
  throw new Unreachable("The gateway does not answer.");
}

/** `path` is from the gateway's root. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const slow = setInterval(probe, PATIENCE_MS);
  const response = await request(path, init)
    .catch(noAnswer)
    .finally(() => clearInterval(slow));
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { error?: string; message?: string };
  if (!body.error) throw new Unreachable(`The gateway does not answer (HTTP ${response.status}).`);
  if (response.status === 401) dispatchEvent(new Event("unauthenticated"));
  throw new Refusal(response.status, body.error, body.message ?? "");
}

async function documentOf<T>(response: Response): Promise<T> {
  return parse(await response.text().catch(noAnswer)) as T;
}

let line: Promise<unknown> = Promise.resolve();
let resumeAt = 0;

/** Once the rate limit refuses a read, reads go one at a time, with a longer pause after each refusal. */
async function paced<T>(read: () => Promise<T>): Promise<T> {
  if (!has("limited")) {
    try {
      return await read();
    } catch (error) {
      if (!isRefusal(error, 429)) throw error;
      resumeAt = performance.now() + backoff(1);
    }
  }
  const turn = line.then(async () => {
    for (let tries = 1; ; tries++) {
      await sleep(resumeAt - performance.now());
      try {
        return await read();
      } catch (error) {
        if (!isRefusal(error, 429) || tries === MOST_LIMITED_TRIES) throw error;
        resumeAt = performance.now() + backoff(tries);
      }
    }
  });
  line = turn.catch(() => {});
  return turn.finally(report("limited"));
}

export function get<T>(path: string, query: Query = {}, cancel?: AbortSignal): Promise<T> {
  return paced(async () => {
    const signal = AbortSignal.any([AbortSignal.timeout(GIVE_UP_MS), ...(cancel ? [cancel] : [])]);
    return documentOf<T>(await send(path + queryText(query), { signal }));
  });
}

/** Null where the gateway has no such thing, or will not show it to this user. */
export async function getIfShown<T>(path: string, query: Query = {}): Promise<T | null> {
  try {
    return await get<T>(path, query);
  } catch (error) {
    if (isRefusal(error, 403, 404)) return null;
    throw error;
  }
}

/**
 * Follows the cursors, from `query.cursor`, until it has `most` items or has read `pages` pages. A filter can leave
 * many pages empty.
 */
export async function gather<T>(
  path: string,
  list: string,
  query: Query,
  most: number,
  { pages = Math.ceil(most / 1000) + 2, signal }: { pages?: number; signal?: AbortSignal } = {},
): Promise<{ items: T[]; more: boolean; next?: string }> {
  const items: T[] = [];
  let next: string | undefined;
  do {
    const limit = Math.min(most - items.length, 1000);
    const page = await get<Record<string, unknown>>(path, { ...query, limit, cursor: next ?? query.cursor }, signal);
    items.push(...(page[list] as T[]));
    next = page.next as string | undefined;
  } while (next && items.length < most && --pages > 0);
  return { items, more: Boolean(next), next };
}

/** `isPatient` waits for ever, for a call that may run a project's checks. */
export async function write<T>(method: string, path: string, body: object, isPatient = false): Promise<T> {
  const response = await send(path, {
    method,
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
    signal: isPatient ? null : AbortSignal.timeout(GIVE_UP_MS),
  });
  return documentOf<T>(response);
}
