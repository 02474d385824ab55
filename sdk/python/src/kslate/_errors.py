"""One exception class for each of the gateway's error codes."""

from typing import Any, ClassVar

Json = dict[str, Any]


class KslateError(Exception):
    """A call failed. `body` is the gateway's whole refusal, with members such as `moved` or `owner`."""

    code: ClassVar[str] = ""

    def __init__(self, message: str, body: Json | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.body = body or {}

    def __str__(self) -> str:
        code = self.code or self.body.get("error")
        return f"{code}: {self.message}" if code else self.message


class TlsError(KslateError):
    """A certificate or key is unusable, or the TLS handshake was refused. Nothing was written."""


class Conflict(KslateError):
    """Another writer came first. The request was sound, but should not be sent again without a new read."""


class Unauthenticated(KslateError):
    """No provider accepted the credential."""

    code = "UNAUTHENTICATED"


class TooLarge(KslateError):
    """Something is past its limit in bytes."""

    code = "TOO_LARGE"


class Overloaded(KslateError):
    """The gateway's queues stayed full through every retry. Nothing was written."""

    code = "OVERLOADED"


class NotFound(KslateError):
    """What the call names does not exist."""

    code = "NOT_FOUND"


class ClassGone(KslateError):
    """The class was removed and takes no writes."""

    code = "CLASS_GONE"


class ScopeDenied(KslateError):
    """The caller's roles do not allow this."""

    code = "SCOPE_DENIED"


class Malformed(KslateError):
    """The request is invalid."""

    code = "MALFORMED"


class WeakIdentity(KslateError):
    """The write needs a stronger credential."""

    code = "WEAK_IDENTITY"


class EvidenceRequired(KslateError):
    """The field needs evidence."""

    code = "EVIDENCE_REQUIRED"


class KeyReused(KslateError):
    """The idempotency key belongs to another request."""

    code = "KEY_REUSED"


class PremiseRequired(KslateError):
    """The field needs a premise or a fence."""

    code = "PREMISE_REQUIRED"


class Stale(Conflict):
    """What is being written has changed since it was read."""

    code = "STALE"


class Held(Conflict):
    """Another holder's lease is live."""

    code = "HELD"


class NotHolder(Conflict):
    """The caller does not hold the task."""

    code = "NOT_HOLDER"


class StalePremise(Conflict):
    """Something that the write rests on has changed."""

    code = "STALE_PREMISE"


class StaleBasis(Conflict):
    """A record in the write's basis has changed."""

    code = "STALE_BASIS"


class AlreadyAnswered(Conflict):
    """The request has been accepted or declined."""

    code = "ALREADY_ANSWERED"


class AlreadySpent(KslateError):
    """The grant is used up. Its action may or may not have been done."""

    code = "ALREADY_SPENT"


class AuthorityInvalid(KslateError):
    """No grant allows this action by this caller now; `body["reason"]` says why."""

    code = "AUTHORITY_INVALID"


class BadCitation(KslateError):
    """A citation names no applied row that the caller may read."""

    code = "BAD_CITATION"


class IllegalTransition(KslateError):
    """The field may take only the values in `body["allowed"]` next."""

    code = "ILLEGAL_TRANSITION"


class Blocked(KslateError):
    """The task cannot be started yet, or is cancelled; `body["reason"]` is its state."""

    code = "BLOCKED"


class Cycle(KslateError):
    """The task would come to need itself."""

    code = "CYCLE"


class Stopped(KslateError):
    """An operator has stopped this identity or instance. It should end its work."""

    code = "STOPPED"


class CheckpointRequired(KslateError):
    """A role that the gate waits for has saved no checkpoint."""

    code = "CHECKPOINT_REQUIRED"


class ChainBroken(KslateError):
    """The stored history fails its checks."""

    code = "CHAIN_BROKEN"


class Unavailable(KslateError):
    """The gateway or its store could not be reached. Nothing was written."""

    code = "UNAVAILABLE"


class OutcomeUnknown(KslateError):
    """The write may have been applied. To find out, send it again under `body["idempotency_key"]`."""

    code = "OUTCOME_UNKNOWN"


_BY_CODE = {kind.code: kind for base in (KslateError, Conflict) for kind in base.__subclasses__() if kind.code}


def is_outage(error: KslateError) -> bool:
    """An error with no body is not the gateway's: some proxies answer 404 while they have no backend."""
    if isinstance(error, TlsError):
        return False
    return isinstance(error, Unavailable | Overloaded | OutcomeUnknown) or not error.body


def error_of(refusal: Json) -> KslateError:
    """A code from a newer gateway gives the base class."""
    return _BY_CODE.get(refusal["error"], KslateError)(refusal["message"], refusal)
