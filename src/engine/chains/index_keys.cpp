#include "engine/chains/index_keys.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <set>

#include "rules/comparison.h"

namespace kslate::indexing {
namespace {

constexpr size_t kStringBytes = 128;

std::string key_of_operand(const Json& operand) { return operand.is_null() ? kUnwritten : key_of(operand); }

bool is_cut(const std::string& key) { return key.size() > 2 * kStringBytes; }

// Bounds that leave out a key and no other, since '!' sorts before every character of a key.
std::string above(const std::string& key) { return key + '!'; }

std::string below(std::string key) {
  --key.back();
  return key + kTop;
}

std::vector<KeyRange> ranges_of(const Json::Member& member) {
  const auto& [test, operand] = member;
  if (test == "eq" || test == "in") {
    std::set<std::string> keys;
    for (const Json& wanted : operands_of(member)) keys.insert(key_of_operand(wanted));
    std::vector<KeyRange> ranges;
    ranges.reserve(keys.size());
    for (const std::string& key : keys) ranges.push_back({key, key});
    return ranges;
  }
  const std::string key = key_of_operand(operand);
  const std::string type = key.substr(0, 1);
  if (test == "contains") return {{type, type + kTop}};
  if (test == "prefix") return {{key, key + kTop}};
  if (test == "gt" || test == "gte") return {{test == "gt" && !is_cut(key) ? above(key) : key, type + kTop}};
  if (test == "lt" || test == "lte") return {{type, test == "lt" && !is_cut(key) ? below(key) : key}};
  // Two spellings of one time differ, though they share a key. A time has a colon.
  const bool shares_key = is_cut(key) || (operand.is_string() && operand.as_string().find(':') != std::string::npos);
  if (shares_key) return {{"", {kTop}}};
  return {{"", below(key)}, {above(key), {kTop}}};
}

}  // namespace

std::string key_of(const Json& value) {
  std::string text = sort_text(value);
  if (text.empty()) return kNoValue;
  // In hex, since a store's text cannot hold every byte.
  return value.is_string() ? text.front() + absl::BytesToHexString(text.substr(1, kStringBytes)) : text;
}

std::vector<KeyRange> key_ranges(const Json::Object& tests) {
  std::vector<KeyRange> ranges{{"", below(kNoValue)}, {kNoValue, kUnwritten}};
  for (const Json::Member& test : tests) {
    const std::vector<KeyRange> allowed = ranges_of(test);
    for (const KeyRange& range : std::exchange(ranges, {})) {
      for (const KeyRange& other : allowed) {
        KeyRange common{std::max(range.first, other.first), std::min(range.last, other.last)};
        if (common.first <= common.last) ranges.push_back(std::move(common));
      }
    }
  }
  return ranges;
}

}  // namespace kslate::indexing
