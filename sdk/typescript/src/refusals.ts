// Tells what a failed attempt means: which error it is, and whether it may pass.

import * as errors from "./errors.js";
import type { Json } from "./types.js";

const BY_CODE = new Map(Object.values(errors).map((kind) => [kind.code, kind] as const));
const NEVER_SENT_SYSCALLS = ["connect", "getaddrinfo"];
const TLS_FAULT = /CERT|^ERR_TLS_|^UNABLE_TO_VERIFY|^ERR_SSL_.*(HANDSHAKE|VERSION|UNKNOWN_CA|PACKET_LENGTH)/;

/** The error for an answer that is no success. A code from a newer gateway gives the base class. */
export function errorIn(status: number, body: Json | undefined, writes: boolean): errors.KslateError {
  if (typeof body?.error === "string" && body.error && typeof body.message === "string") {
    return new (BY_CODE.get(body.error) ?? errors.KslateError)(body.message, body);
  }
  // Something in between answered. If it failed, it may have passed the request on first.
  const message = `HTTP ${status}, with no kslate answer`;
  if (status >= 500 || status < 300) return new (writes ? errors.OutcomeUnknown : errors.Unavailable)(message);
  return new (status === 429 ? errors.Overloaded : errors.KslateError)(message);
}

/** The error for an attempt that got no whole answer. */
export function unanswered(server: string, failure: unknown, writes: boolean): errors.KslateError {
  const cause = (failure instanceof Error && failure.cause) || failure;
  if (TLS_FAULT.test(String((cause as NodeJS.ErrnoException | undefined)?.code))) {
    return new errors.TlsError(`no TLS connection to ${server}: ${cause}`, {}, { cause });
  }
  const kind = writes && !wasNeverSent(cause) ? errors.OutcomeUnknown : errors.Unavailable;
  return new kind(`no answer from ${server}: ${cause}`, {}, { cause });
}

function wasNeverSent(cause: unknown): boolean {
  if (cause instanceof AggregateError) return cause.errors.every(wasNeverSent);
  const { code, syscall = "" } = (cause ?? {}) as NodeJS.ErrnoException;
  return code === "UND_ERR_CONNECT_TIMEOUT" || NEVER_SENT_SYSCALLS.includes(syscall);
}

export function isTransient(error: unknown): boolean {
  return [errors.Unavailable, errors.Overloaded, errors.OutcomeUnknown].some((kind) => error instanceof kind);
}

/** An error with no refusal is not the gateway's: some proxies answer 404 while they have no backend. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof errors.KslateError) || error instanceof errors.TlsError) return false;
  return isTransient(error) || !error.body.error;
}

/** Whether the error came before the gateway looked at the idempotency key, and so says nothing of earlier attempts. */
export function isBlindToKey(error: errors.KslateError): boolean {
  const early = [errors.Unauthenticated, errors.ScopeDenied, errors.ClassGone, errors.WeakIdentity, errors.Stopped];
  return isTransient(error) || !error.body.error || early.some((kind) => error instanceof kind);
}

/** For `catch`: gives undefined in place of these errors, and throws any other again. */
export function ignoring(...kinds: (typeof errors.KslateError)[]): (error: unknown) => undefined {
  return (error) => {
    if (!kinds.some((kind) => error instanceof kind)) throw error;
  };
}
