#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// The limits that callers can meet. Bounds on the gateway's own queues and caches stand beside their code.
namespace kslate::limits {

inline constexpr size_t kBodyBytes = 1 << 20;
inline constexpr size_t kEvidenceBytes = 64 << 10;
/// How much evidence a row keeps when the caller lacked the rights for the write.
inline constexpr size_t kUntrustedEvidenceBytes = 4 << 10;
inline constexpr size_t kInvocationBytes = 1024;
inline constexpr size_t kNesting = 64;
/// Limit on ids, instances, epochs, labels and idempotency keys.
inline constexpr size_t kShortTextBytes = 256;
inline constexpr size_t kPremises = 256;
inline constexpr size_t kCitations = 256;
inline constexpr size_t kBasisRecords = 1000;
inline constexpr size_t kIdentityBytes = 512;
inline constexpr int64_t kGrantSeconds = 366 * 86400L;
inline constexpr size_t kTransactionWrites = 64;
inline constexpr int64_t kWaitSeconds = 60;
inline constexpr int64_t kLeaseSeconds = 86400;
inline constexpr int64_t kPostponeSeconds = 366 * 86400L;
inline constexpr size_t kNeeds = 256;
/// Limit on the tasks that the check for a cycle, or for outdated work, looks through.
inline constexpr size_t kUpstreamTasks = 5000;
inline constexpr size_t kAlternatives = 1000;
inline constexpr int64_t kDefaultPageRows = 100;
inline constexpr int64_t kPageRows = 1000;
inline constexpr int64_t kShownEntries = 100;
/// How long a labelled read is kept whole, and the longest `inferenceWindow`.
inline constexpr std::chrono::hours kReadsKept{24};
/// Limit on the other records that become a write's premises because they were read during a claim.
inline constexpr size_t kRecordsReadInClaim = 1000;
inline constexpr size_t kHandles = 256;
/// Limit on an answer to a model. MCP hosts truncate longer answers.
inline constexpr size_t kModelAnswerBytes = 20'000;
/// Limit on a model's wait. MCP hosts give up on a call after 60 seconds.
inline constexpr int64_t kModelWaitSeconds = 45;
inline constexpr std::chrono::hours kIdempotencyWindow{24};

}  // namespace kslate::limits
