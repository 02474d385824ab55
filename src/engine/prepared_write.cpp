#include "engine/prepared_write.h"

#include "base/crypto.h"
#include "engine/rows.h"
#include "engine/sources.h"

namespace kslate {
namespace {

constexpr size_t kSaltBytes = 16;

}  // namespace

PreparedWrite::PreparedWrite(const Catalog& catalog, const Principal& who, const WriteRequest& request)
    : definition_(catalog.require(class_of(request.target.record))),
      admitted_(admit(catalog, *definition_, who, request.target, request.body)),
      payload_(encode_payload(admitted_.command, random_hex(kSaltBytes))),
      payload_digest_(digest_of(payload_)) {
  // Parsed, it can be many times the size that the queue counts.
  admitted_.command.value.reset();
}

Situation PreparedWrite::situation(Batch& batch, OpenChain& chain, const Principal& who) const {
  check_intact(chain.state());
  const auto [time, at] = batch.next_time(chain);
  return {.definition = *definition_,
          .who = who,
          .state = chain.state(),
          .time = time,
          .at = at,
          .version_floor = batch.version_floor(chain.state().record),
          .premised = [&batch](const std::string& record) -> const RecordState& {
            const RecordState& state = batch.live(record).state();
            check_intact(state);
            return state;
          },
          .version_then =
              [&batch](const RecordState& state, const std::string& field, int64_t record_version) {
                return batch.live(state.record).version_then(field, record_version);
              },
          .row_at = [&chain](int64_t seq) { return chain.row_at(seq).row; },
          .value_of = [&chain](const std::string& field) { return chain.value_of(field); },
          .written_value = [this] { return parse_json(payload_).at("value"); },
          .answer_to = [&chain](int64_t seq) { return chain.answer_to(seq); },
          .direct_sources =
              [this, &batch, &chain, &who](const RecordState& state) {
                const auto rows =
                    current_rows(*definition_, state, [&](const RowRange& range) { return chain.headers(range); });
                return direct_sources(batch.store(), *batch.catalog(), who, batch.now(), rows);
              },
          .catalog = batch.catalog().get()};
}

const Row& PreparedWrite::append(OpenChain& chain, Row row) const {
  // Only a decline can turn out to be beyond its caller's rights after it was admitted.
  if (!admitted_.refusal &&
      (row.outcome == kind_of(Code::kScopeDenied).name || row.outcome == kind_of(Code::kWeakIdentity).name)) {
    std::string payload = encode_payload(as_untrusted(command()), random_hex(kSaltBytes));
    row.payload_digest = digest_of(payload);
    row.cites.clear();
    row.basis.clear();
    return chain.append(std::move(row), std::move(payload));
  }
  row.payload_digest = payload_digest_;
  return chain.append(std::move(row), payload_);
}

RetryKey::RetryKey(const Principal& who, const Call& call, const std::string& record) {
  if (call.idempotency_key.empty()) return;
  // A key without a record needs something to lock as well. No record's name starts with a slash.
  key_ = {record.empty() ? "/" + sha256_hex(who.identity + '\n' + call.idempotency_key) : record, who.identity,
          call.idempotency_key};
  Json body;
  try {
    body = parse_json(call.body.empty() ? "{}" : call.body);
  } catch (const JsonError&) {
    // Admission refuses such a request before its key is looked at.
    return;
  }
  request_digest_ = digest_of(
      canonical(Json::Array{operation_of(call.op).name, call.class_name, call.field + call.request, std::move(body)}));
}

void RetryKey::want(Wanted& wanted) const {
  if (key_.label.empty()) return;
  wanted.records.insert(key_.record);
  wanted.requests.insert(key_);
}

const Remembered* RetryKey::earlier(const Batch& batch) const {
  return key_.label.empty() ? nullptr : batch.earlier_request(key_);
}

Reply RetryKey::replay(const Batch& batch) const {
  Reply reply{static_cast<int>(earlier(batch)->status), earlier(batch)->answer};
  reply.body.add("replayed", true);
  return reply;
}

void RetryKey::remember(Batch& batch, const Reply& reply) const {
  if (key_.label.empty()) return;
  const std::string salt = random_hex(kSaltBytes);
  batch.remember_request(key_, {salt, fingerprint(salt, request_digest_), reply.status, reply.body, batch.now()});
}

}  // namespace kslate
