#include "model/refusal.h"

#include <algorithm>
#include <array>

namespace kslate {
namespace {

enum Grpc {
  kUnknown = 2,
  kInvalidArgument = 3,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

constexpr auto kKinds = std::to_array<ErrorKind>({
    {Code::kUnauthenticated, "UNAUTHENTICATED", 401, kUnauthenticated, "No provider accepted the credential."},
    {Code::kTooLarge, "TOO_LARGE", 413, kInvalidArgument, "Something is past its limit in bytes."},
    {Code::kOverloaded, "OVERLOADED", 429, kResourceExhausted, "Past a rate or a bound on load; retry after a pause."},
    {Code::kNotFound, "NOT_FOUND", 404, kNotFound, "What the call names does not exist."},
    {Code::kClassGone, "CLASS_GONE", 410, kFailedPrecondition, "The class was removed and takes no writes."},
    {Code::kScopeDenied, "SCOPE_DENIED", 403, kPermissionDenied, "The caller's roles do not allow this."},
    {Code::kMalformed, "MALFORMED", 400, kInvalidArgument, "The request is invalid."},
    {Code::kWeakIdentity, "WEAK_IDENTITY", 403, kPermissionDenied, "The write needs a stronger credential."},
    {Code::kEvidenceRequired, "EVIDENCE_REQUIRED", 422, kInvalidArgument, "The field needs evidence."},
    {Code::kKeyReused, "KEY_REUSED", 422, kInvalidArgument, "The idempotency key belongs to another request."},
    {Code::kPremiseRequired, "PREMISE_REQUIRED", 422, kFailedPrecondition, "The field needs a premise or a fence."},
    {Code::kStale, "STALE", 409, kAborted, "What is being written has changed since it was read."},
    {Code::kHeld, "HELD", 409, kAborted, "Another holder's lease is live."},
    {Code::kNotHolder, "NOT_HOLDER", 409, kAborted, "The caller does not hold the task."},
    {Code::kStalePremise, "STALE_PREMISE", 409, kAborted, "Something that the write rests on has changed."},
    {Code::kCheckpointRequired, "CHECKPOINT_REQUIRED", 409, kFailedPrecondition, "A role has saved no checkpoint."},
    {Code::kBadCitation, "BAD_CITATION", 422, kInvalidArgument, "A citation names no row that the caller may read."},
    {Code::kAlreadyAnswered, "ALREADY_ANSWERED", 409, kAborted, "The request has its answer."},
    {Code::kAlreadySpent, "ALREADY_SPENT", 409, kAborted, "The authority has been used."},
    {Code::kAuthorityInvalid, "AUTHORITY_INVALID", 409, kAborted, "No grant allows this action by this caller now."},
    {Code::kStaleBasis, "STALE_BASIS", 409, kAborted, "A record that the writer was looking at has changed."},
    {Code::kIllegalTransition, "ILLEGAL_TRANSITION", 409, kFailedPrecondition,
     "The field may not take that value next."},
    {Code::kBlocked, "BLOCKED", 409, kFailedPrecondition, "The task cannot be started yet, or is cancelled."},
    {Code::kCycle, "CYCLE", 409, kFailedPrecondition, "The task would come to need itself."},
    {Code::kStopped, "STOPPED", 403, kPermissionDenied, "An operator has stopped this identity or instance."},
    {Code::kChainBroken, "CHAIN_BROKEN", 500, kDataLoss, "The stored history fails its checks."},
    {Code::kUnavailable, "UNAVAILABLE", 503, kUnavailable, "Nothing was written; retry."},
    {Code::kOutcomeUnknown, "OUTCOME_UNKNOWN", 503, kUnknown, "The write may have applied; retry with the same key."},
});

}  // namespace

std::span<const ErrorKind> error_kinds() { return kKinds; }

const ErrorKind& kind_of(Code code) { return *std::ranges::find(kKinds, code, &ErrorKind::code); }

Refusal& Refusal::locate(std::string_view record, std::string_view field) {
  if (!record.empty() && details.find("record") == nullptr) details.add("record", record);
  if (!field.empty() && details.find("field") == nullptr) details.add("field", field);
  return *this;
}

Json Refusal::body() const {
  Json body = Json::object({{"error", kind_of(code).name}, {"message", message}});
  for (const auto& [name, value] : details.as_object()) body.set(name, value);
  return body;
}

}  // namespace kslate
