#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "json/json.h"

namespace kslate {

/// The error codes. A new code belongs here only if a caller would react to it differently.
enum class Code {
  kUnauthenticated,
  kTooLarge,
  kOverloaded,
  kNotFound,
  kClassGone,
  kScopeDenied,
  kMalformed,
  kWeakIdentity,
  kEvidenceRequired,
  kKeyReused,
  kPremiseRequired,
  kStale,
  kHeld,
  kNotHolder,
  kStalePremise,
  kCheckpointRequired,
  kBadCitation,
  kAlreadyAnswered,
  kAlreadySpent,
  kAuthorityInvalid,
  kStaleBasis,
  kIllegalTransition,
  kBlocked,
  kCycle,
  kStopped,
  kChainBroken,
  kUnavailable,
  kOutcomeUnknown,
};

struct ErrorKind {
  Code code;
  std::string_view name;
  int http_status;
  int grpc_status;
  std::string_view meaning;
};

std::span<const ErrorKind> error_kinds();
const ErrorKind& kind_of(Code code);

/// Why a call was not carried out. The rules' checks return it; all other code throws it.
struct Refusal : std::exception {
  Refusal(Code refusal_code, std::string advice, Json members = Json::object())
      : code(refusal_code), message(std::move(advice)), details(std::move(members)) {}

  const char* what() const noexcept override { return message.c_str(); }
  /// Names the record and field, unless they are empty or already named.
  Refusal& locate(std::string_view record, std::string_view field = {});
  Json body() const;

  Code code;
  std::string message;
  Json details;
};

/// What a check returns: nothing if it passes.
using Check = std::optional<Refusal>;

/// Whether the call was refused for lack of rights or for too weak an identity.
inline bool is_denial(const Check& check) {
  return check && (check->code == Code::kScopeDenied || check->code == Code::kWeakIdentity);
}

inline Refusal malformed(std::string message) { return {Code::kMalformed, std::move(message)}; }

/// A MALFORMED that is recorded. Its row keeps `reason` alone, since a message may quote what has to be erased.
inline Refusal unfit(std::string_view reason, std::string message) {
  return {Code::kMalformed, std::move(message), Json::object({{"reason", reason}})};
}

}  // namespace kslate
