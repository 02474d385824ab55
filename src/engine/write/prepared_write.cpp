#include "engine/write/prepared_write.h"

#include "base/crypto.h"
#include "engine/chains/rows.h"
#include "engine/read/sources.h"

namespace kslate {
namespace {

constexpr size_t kSaltBytes = 16;

/// Approximate memory that a premise, a handle or a citation takes.
constexpr size_t kReferenceBytes = 200;

std::string encode_remnant(const Payload& payload) {
  return encode_payload(remnant_of(payload), random_hex(kSaltBytes));
}

}  // namespace

PreparedWrite::PreparedWrite(const Catalog& catalog, const Principal& who, Write write)
    : write_(std::move(write)),
      definition_(catalog.require(class_of(write_.command.record))),
      admission_(admit(catalog, *definition_, who, write_)),
      remnant_(admission_.keeps_payload ? "" : encode_remnant(write_.payload)),
      payload_(encode_payload(std::exchange(write_.payload, {}), random_hex(kSaltBytes))),
      payload_digest_(digest_of(payload_)) {}

void PreparedWrite::admit_again(const Catalog& catalog, const Principal& who) {
  definition_ = catalog.require(class_of(command().record));
  admission_ = admit(catalog, *definition_, who, {command(), decode_payload(parse_json(payload_)), write_.fault});
}

size_t PreparedWrite::bytes() const {
  const Command& own = command();
  size_t bytes = payload_.size() + kReferenceBytes * (own.premises().size() + own.cites.size() + own.basis.size());
  for (const Handle& handle : own.seen) bytes += kReferenceBytes + handle.record.size() + handle.mask.size();
  return bytes;
}

Situation PreparedWrite::situation(Batch& batch, OpenChain& chain, const Principal& who) const {
  check_intact(chain.state());
  const int64_t version_floor = batch.version_floor(chain.state().record);
  if (version_floor >= kVersionLimit)
    throw chain_broken(0, Damage::kState, "the stored floor of its versions is too high");
  const auto [time, at] = batch.next_time(chain);
  return {.definition = *definition_,
          .who = who,
          .state = chain.state(),
          .time = time,
          .at = at,
          .version_floor = version_floor,
          .premised = [&batch](const std::string& record) -> const RecordState& { return batch.intact_state(record); },
          .will_need = [](const std::vector<std::string>& /*records*/) {},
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
          .needs_of = [&batch](const std::string& record,
                               const std::string& field) { return batch.needs_of(record, field); },
          .is_needed = [&batch](const std::string& record) { return batch.is_needed(record); },
          .catalog = batch.catalog().get()};
}

const Row& PreparedWrite::append(OpenChain& chain, Row row, bool drops_value) const {
  if (!drops_value && keeps_payload(admission_, row)) {
    row.payload_digest = payload_digest_;
    return chain.append(std::move(row), payload_);
  }
  std::string remnant = remnant_.empty() ? encode_remnant(decode_payload(parse_json(payload_))) : remnant_;
  row.payload_digest = digest_of(remnant);
  return chain.append(std::move(row), std::move(remnant));
}

}  // namespace kslate
