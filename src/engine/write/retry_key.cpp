#include "engine/write/retry_key.h"

#include "base/crypto.h"
#include "rules/decide.h"

namespace kslate {
namespace {

constexpr size_t kSaltBytes = 16;

}  // namespace

RetryKey::RetryKey(const Pending& pending) {
  const Request& request = pending.request;
  if (request.idempotency_key.empty()) return;
  const std::string& identity = pending.who().identity;
  // If the request names no record, the key locks a pseudo-record. No real record's name starts with a slash.
  key_ = {request.op->names_record() ? request.target.record()
                                     : "/" + sha256_hex(identity + '\n' + request.idempotency_key),
          identity, request.idempotency_key};
  salt_ = random_hex(kSaltBytes);
  fingerprint_ = fingerprint(salt_, request.digest);
}

void RetryKey::want(Wanted& wanted) const {
  if (key_.name.empty()) return;
  wanted.records.insert(key_.record);
  wanted.kept_answers.insert(key_);
}

const KeptAnswer* RetryKey::earlier(const Batch& batch) const {
  return key_.name.empty() ? nullptr : batch.kept_answer(key_);
}

Reply RetryKey::replay(const Batch& batch) const {
  const KeptAnswer& kept = *earlier(batch);
  return {Json(kept.answer).add("replayed", true), kept.created ? Success::kCreated : Success::kDone};
}

void RetryKey::keep(Batch& batch, const Reply& reply) const {
  if (key_.name.empty()) return;
  batch.keep_answer(key_, {salt_, fingerprint_, reply.success == Success::kCreated, reply.answer, batch.now()});
}

}  // namespace kslate
