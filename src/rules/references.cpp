#include "rules/references.h"

#include <fmt/format.h>

#include "rules/access.h"

namespace kslate {

bool may_see(const Catalog& catalog, const Principal& who, const Row& row) {
  const ClassPtr definition = catalog.find(class_of(row.record));
  if (!definition) return false;
  const Access access(*definition, who);
  return access.admitted() && access.can_see(row);
}

Check check_citations(const Situation& situation, Row& row) {
  std::vector<int64_t> seqs;
  for (const Citation& citation : row.cites) {
    const Row* cited = citation.store.empty() ? situation.cited(citation) : nullptr;
    // One message for both faults, so that a guessed digest tells nothing about rows that are hidden.
    if (citation.store.empty() &&
        (cited == nullptr || !cited->applied() || !may_see(*situation.catalog, situation.who, *cited))) {
      return Refusal(
          Code::kBadCitation,
          fmt::format("{} has no applied row that you may read with the digest {}", citation.record, citation.digest),
          Json::object({{"citation", to_json(citation)}}));
    }
    seqs.push_back(cited == nullptr ? 0 : cited->seq);
  }
  row.cited_seqs = std::move(seqs);
  return std::nullopt;
}

Check check_basis_covers(const Command& command, const Situation& situation) {
  const RecordState& state = situation.premised(situation.state.record);
  if (!state.exists()) return std::nullopt;
  std::vector<std::string> missing = situation.direct_sources(state);
  if (std::ranges::find(missing, state.record) == missing.end()) missing.insert(missing.begin(), state.record);
  for (const Citation& seen : command.basis) std::erase(missing, seen.record);
  if (missing.empty()) return std::nullopt;
  return Refusal(Code::kPremiseRequired,
                 fmt::format("{} needs a basis that covers {}: send the basis of the record's view", command.field,
                             missing.front()),
                 Json::object({{"missing", to_json(missing)}}));
}

Check check_basis(const Situation& situation, Row& row) {
  for (const Citation& seen : row.basis) {
    const RecordState& state = situation.premised(seen.record);
    if (state.digest == seen.digest) continue;
    row.moved.push_back({.record = seen.record,
                         .declared_digest = seen.digest,
                         .current_digest = state.exists() ? std::optional(state.digest) : std::nullopt});
  }
  if (row.moved.empty()) return std::nullopt;
  return Refusal(Code::kStaleBasis,
                 fmt::format("{} has changed since you looked; look again and decide afresh", row.moved.front().record),
                 Json::object({{"moved", to_json(row.moved)}}));
}

Check check_grants_basis(const Situation& situation, const Row& grant, Row& spend) {
  for (const Citation& seen : grant.basis) {
    if (seen.record == grant.record) continue;
    const RecordState& state = situation.premised(seen.record);
    const auto is_newer_value = [&](const Field& field) {
      return field.mode != Mode::kTask && state.field(field.name).at > grant.at;
    };
    const bool has_changed =
        !state.exists() || std::ranges::any_of(situation.catalog->find(class_of(seen.record))->fields, is_newer_value);
    if (state.digest == seen.digest || !has_changed) continue;
    spend.moved.push_back({.record = seen.record,
                           .declared_digest = seen.digest,
                           .current_digest = state.exists() ? std::optional(state.digest) : std::nullopt});
  }
  if (spend.moved.empty()) return std::nullopt;
  return Refusal(Code::kStaleBasis,
                 fmt::format("{} has changed since the grant, which rested on it; ask for a new grant",
                             spend.moved.front().record),
                 Json::object({{"moved", to_json(spend.moved)}}));
}

bool is_replaced(const Row& cited, const RecordState& state) {
  if (cited.saves_checkpoint()) return state.checkpoints.at(cited.role).seq != cited.seq;
  return cited.writes_field() && cited.op != ops::kAppend && state.field(cited.field).version != cited.version;
}

}  // namespace kslate
