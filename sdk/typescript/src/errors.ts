// One class for each of the gateway's error codes.

import type { Refusal } from "./types.js";

/** A call failed. `body` is the gateway's whole refusal, with members such as `moved` or `owner`. */
export class KslateError extends Error {
  static readonly code: string = "";
  /** The gateway's error code, or "" if the failure has none. */
  readonly code: string;
  readonly body: Partial<Refusal> & { idempotency_key?: string; [member: string]: unknown };

  constructor(message: string, body: KslateError["body"] = {}, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.code = new.target.code || (body.error ?? "");
    this.body = body;
  }
}

/** The gateway's certificate is not trusted, or the TLS handshake was refused. Nothing was written. */
export class TlsError extends KslateError {}

/** Another writer came first. The request was sound, but should not be sent again without a new read. */
export class Conflict extends KslateError {}

/** No provider accepted the credential. */
export class Unauthenticated extends KslateError {
  static override readonly code = "UNAUTHENTICATED";
}

/** Something is past its limit in bytes. */
export class TooLarge extends KslateError {
  static override readonly code = "TOO_LARGE";
}

/** The gateway's queues stayed full through every retry. Nothing was written. */
export class Overloaded extends KslateError {
  static override readonly code = "OVERLOADED";
}

/** What the call names does not exist. */
export class NotFound extends KslateError {
  static override readonly code = "NOT_FOUND";
}

/** The class was removed and takes no writes. */
export class ClassGone extends KslateError {
  static override readonly code = "CLASS_GONE";
}

/** The caller's roles do not allow this. */
export class ScopeDenied extends KslateError {
  static override readonly code = "SCOPE_DENIED";
}

/** The request is invalid. */
export class Malformed extends KslateError {
  static override readonly code = "MALFORMED";
}

/** The write needs a stronger credential. */
export class WeakIdentity extends KslateError {
  static override readonly code = "WEAK_IDENTITY";
}

/** The field needs evidence. */
export class EvidenceRequired extends KslateError {
  static override readonly code = "EVIDENCE_REQUIRED";
}

/** The idempotency key belongs to another request. */
export class KeyReused extends KslateError {
  static override readonly code = "KEY_REUSED";
}

/** The field needs a premise or a fence. */
export class PremiseRequired extends KslateError {
  static override readonly code = "PREMISE_REQUIRED";
}

/** What is being written has changed since it was read. */
export class Stale extends Conflict {
  static override readonly code = "STALE";
}

/** Another holder's lease is live. */
export class Held extends Conflict {
  static override readonly code = "HELD";
}

/** The caller does not hold the task. */
export class NotHolder extends Conflict {
  static override readonly code = "NOT_HOLDER";
}

/** Something that the write rests on has changed. */
export class StalePremise extends Conflict {
  static override readonly code = "STALE_PREMISE";
}

/** A record in the write's basis has changed. */
export class StaleBasis extends Conflict {
  static override readonly code = "STALE_BASIS";
}

/** The request has been accepted or declined. */
export class AlreadyAnswered extends Conflict {
  static override readonly code = "ALREADY_ANSWERED";
}

/** The grant is used up. Its action may or may not have been done. */
export class AlreadySpent extends KslateError {
  static override readonly code = "ALREADY_SPENT";
}

/** No grant allows this action by this caller now; `body.reason` says why. */
export class AuthorityInvalid extends KslateError {
  static override readonly code = "AUTHORITY_INVALID";
}

/** A citation names no applied row that the caller may read. */
export class BadCitation extends KslateError {
  static override readonly code = "BAD_CITATION";
}

/** The field may take only the values in `body.allowed` next. */
export class IllegalTransition extends KslateError {
  static override readonly code = "ILLEGAL_TRANSITION";
}

/** The task cannot be started yet, or is cancelled; `body.reason` is its state. */
export class Blocked extends KslateError {
  static override readonly code = "BLOCKED";
}

/** The task would come to need itself. */
export class Cycle extends KslateError {
  static override readonly code = "CYCLE";
}

/** An operator has stopped this identity or instance. It should end its work. */
export class Stopped extends KslateError {
  static override readonly code = "STOPPED";
}

/** A role that the gate waits for has saved no checkpoint. */
export class CheckpointRequired extends KslateError {
  static override readonly code = "CHECKPOINT_REQUIRED";
}

/** The stored history fails its checks. */
export class ChainBroken extends KslateError {
  static override readonly code = "CHAIN_BROKEN";
}

/** The gateway or its store could not be reached. Nothing was written. */
export class Unavailable extends KslateError {
  static override readonly code = "UNAVAILABLE";
}

/** The write may have been applied. To find out, send it again under `body.idempotency_key`. */
export class OutcomeUnknown extends KslateError {
  static override readonly code = "OUTCOME_UNKNOWN";
}
