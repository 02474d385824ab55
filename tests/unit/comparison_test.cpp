#include "rules/comparison.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "engine/chains/index_keys.h"

namespace kslate {
namespace {

Json::Array rising_values() {
  Json::Array values = parse_json(R"([
      false, true, -1e300, -9223372036854775808, -9007199254740993, -9007199254740992, -2, -1.5, -5e-324, 0, 5e-324,
      0.5, 1, 9, 10, 9007199254740992, 9007199254740993, 18446744073709551615, 1e300, "", "\u0000",
      "2026-01-01T01:30:00+02:00", "2026-01-01T00:00:00Z", "2026-01-01T00:00:00.5Z", "Z", "a", "a\u0000", "ab", "b"])")
                           .as_array();
  const std::string stem(128, 'c');
  values.insert(values.end(), {stem, stem + 'a', stem + 'b', "é"});
  return values;
}

TEST(Comparison, TextsAndKeysSortAsTheirValuesDo) {
  const Json::Array values = rising_values();
  for (size_t index = 1; index < values.size(); ++index) {
    EXPECT_LT(sort_text(values[index - 1]), sort_text(values[index])) << compact(values[index]);
    EXPECT_LE(indexing::key_of(values[index - 1]), indexing::key_of(values[index])) << compact(values[index]);
    EXPECT_LT(indexing::key_of(values[index]), indexing::kNoValue);
  }
}

TEST(Comparison, TheRangesOfATestHoldEveryValueThatPassesAndFewOthers) {
  const Json::Array values = rising_values();
  for (const std::string test : {"eq", "ne", "gt", "gte", "lt", "lte", "prefix"}) {
    for (const Json& operand : values) {
      if (is_range_test(test) && (operand.is_bool() || (test == "prefix" && !operand.is_string()))) continue;
      const Json::Object tests = tests_of("v", Json::object({{test, operand}}));
      const auto ranges = indexing::key_ranges(tests);
      for (const Json& value : values) {
        const std::string key = indexing::key_of(value);
        const bool is_held =
            std::ranges::any_of(ranges, [&](const auto& range) { return range.first <= key && key <= range.last; });
        const bool has_passed = passes(tests, {.values = Json::Array(1, value)});
        const bool is_exact = !operand.is_string() || operand.as_string().size() < 20;
        EXPECT_TRUE(is_exact ? is_held == has_passed : is_held || !has_passed)
            << compact(value) << ' ' << test << ' ' << compact(operand);
      }
    }
  }
}

}  // namespace
}  // namespace kslate
