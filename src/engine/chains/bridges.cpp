#include "engine/chains/bridges.h"

#include <algorithm>

#include "engine/chains/rows.h"

namespace kslate {
namespace {

// Limits that keep one deletion from holding up the writer. Both far exceed what one call of `impact` can walk.
constexpr size_t kMostSteps = 100'000;
constexpr size_t kMostRows = 20'000;

using Version = std::pair<std::string, int64_t>;

Dependency missing_from(const ChainName& name) { return {name, std::string(kBridgesField), kBridgesMissing, {{}, 1}}; }

/// Walks back from a chain's versions through its own premises.
class Ancestry {
 public:
  Ancestry(Store& store, const RecordState& chain) : store_(store), chain_(chain) {}

  /// The seqs of the rows with a premise on another record, among the version's own and those that it rests on.
  std::vector<int64_t> rows_with_outside_premises(const Version& start) {
    std::vector<int64_t> seqs;
    std::set<Version> met;
    for (std::vector<Version> to_visit{start}; !to_visit.empty() && take_step();) {
      const Version version = to_visit.back();
      to_visit.pop_back();
      if (version.second == 0 || !met.insert(version).second) continue;
      const Row& row = row_of(version);
      if (row.op == ops::kAppend) {
        const Skips& skips = chain_.field(row.field).skips;
        to_visit.emplace_back(row.field, version_after(skips, count_up_to(skips, version.second) - 1));
      }
      for (const Premise& premise : row.based_on) {
        if (premise.record.empty() && !premise.is_fence()) to_visit.emplace_back(premise.field, premise.version);
      }
      const auto is_foreign = [](const Premise& premise) { return !premise.record.empty() && !premise.is_fence(); };
      if (std::ranges::any_of(row.based_on, is_foreign)) seqs.push_back(row.seq);
    }
    return seqs;
  }

  bool take_step() { return ++steps_ <= kMostSteps && rows_.size() < kMostRows; }

 private:
  const Row& row_of(const Version& version) {
    const auto found = rows_.find(version);
    if (found != rows_.end()) return found->second;
    return rows_[version] = load_version(store_, chain_, version.first, version.second).row;
  }

  Store& store_;
  const RecordState& chain_;
  std::map<Version, Row> rows_;
  size_t steps_ = 0;
};

}  // namespace

std::vector<Dependency> bridges_over(Store& store, const RecordState& chain) try {
  const ChainName name{chain.record, chain.epoch};

  Ancestry ancestry(store, chain);
  std::map<Version, std::vector<int64_t>> entrances;
  std::vector<Dependency> bridges;
  for_each_dependent(store, name, "", 0, INT64_MAX, [&](const Dependency& dependency) {
    if (!is_name(dependency.field)) return true;
    const auto [found, is_new] = entrances.try_emplace({dependency.field, dependency.version});
    if (is_new) found->second = ancestry.rows_with_outside_premises(found->first);
    for (const int64_t seq : found->second) {
      if (ancestry.take_step()) bridges.push_back({name, std::string(kBridgesField), seq, dependency.by});
    }
    return ancestry.take_step();
  });
  if (!ancestry.take_step()) bridges.push_back(missing_from(name));
  return bridges;
} catch (const Refusal& refusal) {
  // A chain that was deleted meanwhile already has its bridges in the store. A damaged record must still expire.
  if (refusal.code == Code::kNotFound) return {};
  if (refusal.code != Code::kChainBroken) throw;
  return {missing_from({chain.record, chain.epoch})};
}

}  // namespace kslate
