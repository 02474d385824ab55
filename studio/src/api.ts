import { parse } from "./json";

const TOKEN_KEY = "kslate.token";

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

/** For this tab only, and gone when it closes. */
export const token = {
  get: (): string => sessionStorage.getItem(TOKEN_KEY) ?? "",
  set: (value: string): void => sessionStorage.setItem(TOKEN_KEY, value),
};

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

export function classOf(record: string): string {
  return record.split("/")[0] ?? "";
}

/** `path` is from the gateway's root. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  const response = await fetch(`..${path}`, { ...init, headers, cache: "no-store" }).catch(() => {
    throw new Unreachable("The gateway does not answer.");
  });
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { error?: string; message?: string };
  if (!body.error) throw new Unreachable(`The gateway does not answer (HTTP ${response.status}).`);
  if (response.status === 401) dispatchEvent(new Event("unauthenticated"));
  throw new Refusal(response.status, body.error, body.message ?? "");
}

export async function get<T>(path: string, query: Query = {}): Promise<T> {
  return parse(await (await send(path + queryText(query))).text()) as T;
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

/** Follows the cursors until it has `most` items. Pages that a filter leaves empty count towards a bound too. */
export async function gather<T>(
  path: string,
  list: string,
  query: Query,
  most: number,
): Promise<{ items: T[]; more: boolean }> {
  const items: T[] = [];
  let cursor: string | undefined;
  let pages = Math.ceil(most / 1000) + 2;
  do {
    const page = await get<Record<string, unknown>>(path, {
      ...query,
      limit: Math.min(most - items.length, 1000),
      cursor,
    });
    items.push(...(page[list] as T[]));
    cursor = page.next as string | undefined;
  } while (cursor && items.length < most && --pages > 0);
  return { items, more: Boolean(cursor) };
}

export async function write<T>(method: string, path: string, body: object): Promise<T> {
  const response = await send(path, {
    method,
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
  });
  return parse(await response.text()) as T;
}
