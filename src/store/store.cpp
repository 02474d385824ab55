#include "store/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/crypto.h"
#include "json/codec.h"

namespace kslate {

void for_each_chain(ChainStore& store, const std::string& class_name,
                    const std::function<void(const ListedChain&)>& visit) {
  ChainPage page;
  do {
    page = store.chains(class_name, page.next);
    std::ranges::for_each(page.chains, visit);
  } while (!page.next.empty());
}

void for_each_dependent(IndexStore& store, const ChainName& on, const std::string& field, int64_t first, int64_t last,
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
