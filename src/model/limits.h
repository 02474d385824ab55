#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// The limits that callers can meet. Bounds on the gateway's own queues and caches stand beside their code.
namespace kslate::limits {

inline constexpr size_t kBodyBytes = 1 << 20;
inline constexpr size_t kEvidenceBytes = 64 << 10;
/// What a row keeps of the evidence of a caller who had no right to write.
inline constexpr size_t kUntrustedEvidenceBytes = 4 << 10;
inline constexpr size_t kInvocationBytes = 1024;
inline constexpr size_t kNesting = 64;
/// Ids, and the other labels that callers choose: instances, epochs, scopes and idempotency keys.
inline constexpr size_t kLabelBytes = 256;
inline constexpr size_t kPremises = 256;
inline constexpr size_t kCitations = 256;
inline constexpr size_t kBasisRecords = 1000;
inline constexpr size_t kIdentityBytes = 512;
inline constexpr int64_t kGrantSeconds = 366 * 86400L;
inline constexpr size_t kTransactionWrites = 64;
inline constexpr int64_t kWaitSeconds = 60;
inline constexpr int64_t kLeaseSeconds = 86400;
inline constexpr int64_t kDefaultPageRows = 100;
inline constexpr int64_t kPageRows = 1000;
inline constexpr int64_t kShownEntries = 100;
inline constexpr std::chrono::hours kInferenceWindow{24};
inline constexpr std::chrono::hours kIdempotencyWindow{24};

}  // namespace kslate::limits
