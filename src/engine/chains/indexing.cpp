#include "engine/chains/indexing.h"

#include "engine/chains/queue_index.h"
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

std::string key_of_field(const OpenChain& chain, const std::string& field) {
  if (chain.state().field(field).version == 0) return kUnwritten;
  return key_of(indexable_value(chain, field).value_or(Json()));
}

std::vector<IndexUpdate> updates_of_value_requests(const OpenChain& chain) {
  std::vector<IndexUpdate> updates;
  for (const auto& [row, stored, turn] : chain.new_rows()) {
    if (row.requests_value())
      updates.push_back({kValueRequests, kOpen, row.at.time_since_epoch().count(), {}, row.seq});
    if (!row.answers_request()) continue;
    std::erase_if(updates, [seq = row.answers](const IndexUpdate& update) { return update.seq == seq; });
    updates.push_back({.list = kValueRequests, .seq = row.answers});
  }
  return updates;
}

}  // namespace

std::optional<Json> indexable_value(const OpenChain& chain, const std::string& field) try {
  return chain.value_of(field);
} catch (const Refusal& refusal) {
  // One damaged row must not fail the batch. Reads of it report the damage.
  if (refusal.code != Code::kChainBroken) throw;
  return std::nullopt;
}

bool has_changed(const OpenChain& chain, const std::string& field) {
  const ChainChange& change = chain.change();
  const FieldState& now = chain.state().field(field);
  return !change.before || now != change.before->field(field) || std::ranges::count(change.erased, now.seq) > 0;
}

std::vector<IndexUpdate> updates_of(const Surroundings& around, const RecordClass& definition, const OpenChain& chain) {
  const ChainChange& change = chain.change();
  if (change.fate != Fate::kLive) return {};
  std::vector<IndexUpdate> updates = updates_of_value_requests(chain);
  if (!chain.state().exists()) return updates;
  const bool all = chain.replaces_index() || !change.before || !change.before->exists();
  if (all) updates.insert(updates.end(), {{"", ""}, {kIds, key_of(id_of(chain.state().record))}});
  bool has_finished = false;
  for (const Field& field : definition.fields) {
    if (!field.is_indexed()) continue;
    if (field.mode != Mode::kTask) {
      if (all || has_changed(chain, field.name))
        updates.push_back({.list = field.name, .key = key_of_field(chain, field.name), .field = &field});
      continue;
    }
    const bool is_done = chain.state().field(field.name).done;
    if (all || is_done != change.before->field(field.name).done) {
      updates.push_back({.list = field.name, .key = is_done ? kDone : kOpen, .field = &field});
      has_finished = has_finished || is_done;
    }
    add_queue_updates(around, field, chain, all, updates);
  }
  if (has_finished) add_notices(around, chain.state(), updates);
  return updates;
}

}  // namespace indexing
}  // namespace kslate
