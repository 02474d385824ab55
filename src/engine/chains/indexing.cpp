#include "engine/chains/indexing.h"

#include "base/crypto.h"
#include "engine/chains/rows.h"

namespace kslate {

std::vector<Dependency> dependencies_of(const Row& row) {
  std::vector<Dependency> found;
  const auto add = [&](ChainName on, std::string_view field, int64_t version) {
    found.push_back({std::move(on), std::string(field), version, {{row.record, row.epoch}, row.seq}});
  };
  if (row.answers_request()) add({row.record, row.epoch}, kAnswersField, *row.answers);
  if (!row.moves_version()) return found;
  for (const Premise& premise : row.based_on) {
    if (!premise.record.empty() && !premise.is_fence())
      add({premise.record, premise.epoch}, premise.field, premise.version);
  }
  return found;
}

std::optional<CheckedRow> load_answer(Store& store, const RecordState& chain, int64_t seq) {
  const std::string list(kAnswersField);
  const std::vector<Dependency> answers = store.dependents({{chain.record, chain.epoch}, list, seq}, list, seq);
  // An answer that was written after `chain` was loaded does not count yet.
  if (answers.empty() || answers.front().by.seq > chain.seq) return std::nullopt;
  return load_row(store, chain, answers.front().by.seq);
}

namespace indexing {
namespace {

constexpr size_t kKeyDigits = 16;
/// The index key of a value that is redacted or unreadable. It matches no filter.
constexpr const char* kNoValue = "-";

std::string key_of_field(const IndexStore& store, const OpenChain& chain, const std::string& field) {
  if (chain.state().field(field).version == 0) return kUnwritten;
  try {
    const auto value = chain.value_of(field);
    return value ? key_of(store, *value) : kNoValue;
  } catch (const Refusal& refusal) {
    // One damaged row must not fail the batch. Reads of it report the damage.
    if (refusal.code != Code::kChainBroken) throw;
    return kNoValue;
  }
}

std::vector<IndexUpdate> updates_of_value_requests(const OpenChain& chain) {
  std::vector<IndexUpdate> updates;
  for (const auto& [row, stored] : chain.new_rows()) {
    if (row.requests_value())
      updates.push_back({kValueRequests, kOpen, row.at.time_since_epoch().count(), {}, row.seq});
    if (!row.answers_request()) continue;
    std::erase_if(updates, [seq = row.answers](const IndexUpdate& update) { return update.seq == seq; });
    updates.push_back({.list = kValueRequests, .seq = row.answers});
  }
  return updates;
}

}  // namespace

std::string key_of(const IndexStore& store, const Json& value) {
  return sha256_hex(store.secret() + canonical(value)).substr(0, kKeyDigits);
}

std::vector<IndexUpdate> updates_of(const IndexStore& store, const RecordClass& definition, const OpenChain& chain) {
  const ChainChange& change = chain.change();
  if (change.fate != Fate::kLive) return {};
  std::vector<IndexUpdate> updates = updates_of_value_requests(chain);
  if (!chain.state().exists()) return updates;
  const bool all = chain.replaces_index() || !change.before || !change.before->exists();
  if (all) updates.push_back({"", ""});
  for (const Field& field : definition.fields) {
    if (!field.is_indexed()) continue;
    const FieldState& now = chain.state().field(field.name);
    const bool erased = std::ranges::find(change.erased, now.seq) != change.erased.end();
    if (!all && !erased && now == change.before->field(field.name)) continue;
    if (field.mode != Mode::kTask) {
      updates.push_back({field.name, key_of_field(store, chain, field.name)});
      continue;
    }
    if (all || now.done != change.before->field(field.name).done)
      updates.push_back({field.name, now.done ? kDone : kOpen});
    updates.push_back(
        {queue_of(field.name), now.done ? std::nullopt : std::optional(kOpen), now.attempts, now.lease_expires_at});
  }
  return updates;
}

}  // namespace indexing
}  // namespace kslate
