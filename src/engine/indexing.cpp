#include "engine/indexing.h"

#include "base/crypto.h"

namespace kslate::indexing {
namespace {

constexpr size_t kKeyDigits = 16;
/// For a value that matches no filter.
constexpr const char* kNoValue = "-";

std::string key_of_field(const Store& store, const OpenChain& chain, const std::string& field) {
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

void add_requests(ChainChange& change) {
  for (const auto& [row, stored] : change.rows) {
    if (row.asks()) change.index.push_back({kRequests, kOpen, row.at.time_since_epoch().count(), {}, row.seq});
    if (!row.answers_request()) continue;
    std::erase_if(change.index, [seq = row.answers](const IndexEntry& entry) { return entry.seq == seq; });
    change.index.push_back({.list = kRequests, .seq = row.answers});
  }
}

}  // namespace

std::string key_of(const Store& store, const Json& value) {
  return sha256_hex(store.secret() + canonical(value)).substr(0, kKeyDigits);
}

void add_entries(const Store& store, const RecordClass& definition, OpenChain& chain) {
  ChainChange& change = chain.change();
  if (change.fate != Fate::kLive) return;
  add_requests(change);
  if (!chain.state().exists()) return;
  const bool all = change.replaces_index || !change.before || !change.before->exists();
  if (all) change.index.push_back({"", ""});
  for (const Field& field : definition.fields) {
    if (!field.is_indexed()) continue;
    const FieldState& now = chain.state().field(field.name);
    const bool erased = std::ranges::find(change.erased, now.seq) != change.erased.end();
    if (!all && !erased && now == change.before->field(field.name)) continue;
    if (field.mode != Mode::kTask) {
      change.index.push_back({field.name, key_of_field(store, chain, field.name)});
      continue;
    }
    if (all || now.done != change.before->field(field.name).done)
      change.index.push_back({field.name, now.done ? kDone : kOpen});
    change.index.push_back(
        {queue_of(field.name), now.done ? std::nullopt : std::optional(kOpen), now.attempts, now.lease_expires_at});
  }
}

}  // namespace kslate::indexing
