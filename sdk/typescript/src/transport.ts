// Carries one call to the gateway, with retries.

import { randomUUID } from "node:crypto";

import { Attempt } from "./attempt.js";
import { KslateError, OutcomeUnknown, Unauthenticated } from "./errors.js";
import { parseJson, stringifyJson } from "./json.js";
import type { Subject } from "./read-log.js";
import { errorIn, isBlindToKey, isTransient, unanswered } from "./refusals.js";
import type { Settings } from "./settings.js";
import { traceparent } from "./tracing.js";
import type { Json } from "./types.js";
import { sleep } from "./waiting.js";

const FIRST_PAUSE_SECONDS = 0.1;
const LONGEST_PAUSE_SECONDS = 5;

/** One operation. It is a write if it has a body. */
export interface Call {
  method: "GET" | "PUT" | "POST";
  path: string;
  query?: Json;
  body?: Json;
  key?: string;
  scope?: string;
  /** The seconds for which the gateway may rightly be silent. */
  wait?: number;
  shows?: Subject;
  signal?: AbortSignal;
}

type Outcome<T> = { result: T } | { error: KslateError; retryAfter?: number };
/** Takes a successful response, and the attempt with it. Gives undefined if the response is garbled. */
type Accept<T> = (response: Response, attempt: Attempt) => Promise<T | undefined>;

/** The call's answer, or null if the gateway has no content for it. */
export function fetchAnswer(settings: Settings, call: Call): Promise<Json | null> {
  return send(settings, call, async (response, attempt) => {
    const answer = response.status === 204 ? null : objectIn(await attempt.timed(response.text()));
    attempt.finish();
    return answer;
  });
}

/** The lines of the call's answer. Throws StreamBroken if the transfer breaks off. */
export async function* fetchLines(settings: Settings, call: Call): AsyncGenerator<string> {
  const { response, attempt } = await send(settings, call, async (response, attempt) => ({ response, attempt }));
  try {
    yield* attempt.lines(response);
  } catch (cause) {
    call.signal?.throwIfAborted();
    throw new StreamBroken(`the transfer broke off: ${cause}`, { cause });
  } finally {
    attempt.close();
  }
}

export class StreamBroken extends Error {}

export function pauseSeconds(attempt: number, retryAfter = 0): number {
  const seconds = Math.min(Math.max(FIRST_PAUSE_SECONDS * 2 ** attempt, retryAfter), LONGEST_PAUSE_SECONDS);
  return seconds * (1 + Math.random() / 2);
}

/** All attempts at a write carry the same idempotency key and the same bytes. */
async function send<T>(settings: Settings, call: Call, accept: Accept<T>): Promise<T> {
  const body = call.body && stringifyJson(call.body);
  const key = call.body && (call.key || randomUUID());
  const headers = {
    "Content-Type": body && "application/json",
    "Idempotency-Key": key,
    "X-Kslate-Scope": call.scope,
    traceparent: await traceparent(),
  };
  let inDoubt = false;
  try {
    for (let count = 0; ; count++) {
      call.signal?.throwIfAborted();
      const token = settings.token();
      const request = { body, headers: encoded({ ...headers, Authorization: token && `Bearer ${token}` }) };
      const outcome = await sendOnce(settings, call, request, accept);
      if ("result" in outcome) return outcome.result;
      const { error, retryAfter } = outcome;
      inDoubt ||= error instanceof OutcomeUnknown;
      const mayPass = isTransient(error) || (error instanceof Unauthenticated && token !== settings.token());
      if (!mayPass) throw error;
      call.signal?.throwIfAborted();
      if (count >= settings.retries) throw error;
      await sleep(pauseSeconds(count, retryAfter), call.signal);
    }
  } catch (cause) {
    if (!inDoubt || (cause instanceof KslateError && !isBlindToKey(cause) && cause !== call.signal?.reason))
      throw cause;
    const message = `the write may have been applied; send it again under the key ${key} (${cause})`;
    throw new OutcomeUnknown(message, { idempotency_key: key }, { cause });
  }
}

async function sendOnce<T>(settings: Settings, call: Call, init: RequestInit, accept: Accept<T>): Promise<Outcome<T>> {
  const url = `${settings.server}/v1/${call.path}${queryOf(call)}`;
  const writes = call.body !== undefined;
  const attempt = new Attempt(settings.timeout + (call.wait ?? 0), call.signal);
  try {
    // Following a redirect could turn a write into a read, and its answer into a receipt.
    const request: RequestInit = { ...init, method: call.method, redirect: "manual", signal: attempt.signal };
    const response = await attempt.timed((settings.fetch ?? fetch)(url, request));
    const result = response.ok ? await accept(response, attempt) : undefined;
    if (result !== undefined) return { result };
    const refusal = response.ok ? undefined : objectIn(await attempt.timed(response.text()));
    attempt.finish();
    const retryAfter = Number(response.headers.get("Retry-After")) || 0;
    return { error: errorIn(response.status, refusal, writes), retryAfter };
  } catch (failure) {
    attempt.close();
    return { error: unanswered(settings.server, failure, writes) };
  }
}

function queryOf({ query = {} }: Call): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  return given.length
    ? `?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")}`
    : "";
}

/** `fetch` sends each character as one byte, so the values are spelled out in UTF-8. */
function encoded(headers: Record<string, string | undefined>): Record<string, string> {
  const given = Object.entries(headers).filter((header): header is [string, string] => Boolean(header[1]));
  // The message of `fetch` would quote the header, which may be the token.
  if (given.some(([, value]) => /\p{Cc}/u.test(value))) {
    throw new TypeError("the token, scope or idempotency key cannot be sent in a header");
  }
  return Object.fromEntries(given.map(([name, value]) => [name, Buffer.from(value).toString("latin1")]));
}

function objectIn(text: string): Json | undefined {
  try {
    const value = parseJson(text);
    return value && typeof value === "object" && !Array.isArray(value) ? (value as Json) : undefined;
  } catch {
    return undefined;
  }
}
