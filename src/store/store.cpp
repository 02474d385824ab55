#include "store/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/crypto.h"
#include "json/codec.h"

namespace kslate {

void for_each_chain(Store& store, const std::string& class_name, const std::function<void(const ListedChain&)>& visit) {
  ChainPage page;
  do {
    page = store.chains(class_name, page.next);
    std::ranges::for_each(page.chains, visit);
  } while (!page.next.empty());
}

std::vector<std::pair<size_t, const NewRow*>> rows_in_order(const Changes& changes) {
  std::vector<std::pair<size_t, const NewRow*>> rows;
  for (size_t index = 0; index < changes.chains.size(); ++index) {
    for (const NewRow& added : changes.chains[index].rows) rows.emplace_back(index, &added);
  }
  std::ranges::sort(
      rows, {}, [](const auto& entry) { return std::tuple(entry.second->row.at, entry.first, entry.second->row.seq); });
  return rows;
}

std::vector<Dependency> dependencies_of(const Row& row) {
  std::vector<Dependency> found;
  const auto add = [&](ChainName on, std::string_view field, int64_t version) {
    found.push_back({std::move(on), std::string(field), version, {{row.record, row.epoch}, row.seq}});
  };
  if (row.answers_request()) add({row.record, row.epoch}, kAnswersList, *row.answers);
  if (!row.moves_version()) return found;
  for (const Premise& premise : row.based_on) {
    if (!premise.record.empty() && !premise.is_fence())
      add({premise.record, premise.epoch}, premise.field, premise.version);
  }
  return found;
}

std::vector<Dependency> dependencies_of(const Changes& changes) {
  std::vector<Dependency> found = changes.dependencies;
  for (const ChainChange& change : changes.chains) {
    for (const NewRow& added : change.rows) std::ranges::move(dependencies_of(added.row), std::back_inserter(found));
  }
  return found;
}

void for_each_dependent(Store& store, const ChainName& on, const std::string& field, int64_t first, int64_t last,
                        const std::function<bool(const Dependency&)>& visit) {
  // '~' sorts after every character of a name.
  const std::string last_field = field.empty() ? "~" : field;
  for (Dependency after{on, field, first};;) {
    const std::vector<Dependency> page = store.dependents(after, last_field, last);
    if (!std::ranges::all_of(page, visit) || std::ssize(page) < kDependentsPerQuery) return;
    after = page.back();
  }
}

std::string name_hash(std::string_view record) {
  constexpr size_t kDigits = 32;
  return sha256_hex(record).substr(0, kDigits);
}

Origin decode_origin(std::string_view text, bool is_copy) {
  auto origin = from_json<Origin>(parse_json(text));
  origin.is_copy = is_copy;
  return origin;
}

Refusal foreign_cursor() { return {Code::kMalformed, "the cursor is not one that this store gave out"}; }

std::runtime_error newer_format_error(std::string_view place, int64_t format, int64_t newest_known) {
  return std::runtime_error(fmt::format(
      "the store in {} is from a newer version of kslate (format {}; this one reads up to {}): upgrade kslate", place,
      format, newest_known));
}

}  // namespace kslate
