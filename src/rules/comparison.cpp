#include "rules/comparison.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time.h"
#include "model/limits.h"
#include "model/refusal.h"

namespace kslate {
namespace {

/// The sign, the exponent and the 64 bits of the fraction, which hold any JSON number exactly.
std::string sort_text_of_number(const Json& value) {
  long double number = value.as_double();
  if (value.is_int64()) number = static_cast<long double>(value.as_int64());
  if (const auto* large = std::get_if<uint64_t>(&value.storage())) number = static_cast<long double>(*large);
  if (number == 0) return "n1";
  int exponent = 0;
  const auto fraction = static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(number), &exponent), 64));
  constexpr int kBias = 0x800;
  return number > 0 ? fmt::format("n2{:03x}{:016x}", kBias + exponent, fraction)
                    : fmt::format("n0{:03x}{:016x}", kBias - exponent, ~fraction);
}

bool is_scalar(const Json& value) { return !value.is_array() && !value.is_object(); }

void check_test(const std::string& name, const Json::Member& member) {
  const auto& [test, operand] = member;
  const auto require = [&, &named = test](bool holds, std::string_view what) {
    if (!holds) throw malformed(fmt::format("{} on {} needs {}", named, name, what));
  };
  if (test == "eq" || test == "ne") return require(is_scalar(operand), "a string, a number, a boolean or null");
  if (test == "contains")
    return require(operand.is_string() && operand.as_string().size() <= limits::kShortTextBytes,
                   fmt::format("a string of up to {} bytes", limits::kShortTextBytes));
  if (test == "prefix") return require(operand.is_string(), "a string");
  if (is_range_test(test)) return require(operand.is_string() || operand.is_number(), "a number or a string");
  if (test != "in") {
    throw malformed(
        fmt::format("{} is no test; where takes eq, ne, in, gt, gte, lt, lte, prefix and contains", in_quotes(test)));
  }
  require(operand.is_array() && operand.as_array().size() <= limits::kAlternatives &&
              std::ranges::all_of(operand.as_array(), is_scalar),
          fmt::format("a list of up to {} strings, numbers, booleans or nulls", limits::kAlternatives));
}

/// Whatever the case, in any script.
bool contains(const std::string& text, const std::string& part) {
  // A search tests many records for one part.
  thread_local std::optional<RE2> pattern;
  if (!pattern || pattern->pattern() != part) {
    RE2::Options options;
    options.set_literal(true);
    options.set_case_sensitive(false);
    pattern.emplace(part, options);
  }
  return RE2::PartialMatch(text, *pattern);
}

bool is_in_range(std::string_view test, const Json& operand, const Json& value) {
  if (test == "contains") return value.is_string() && contains(value.as_string(), operand.as_string());
  const std::string edge = sort_text(operand);
  const std::string text = sort_text(value);
  if (!text.starts_with(edge.front())) return false;
  if (test == "prefix") return text.starts_with(edge);
  return text == edge ? test.ends_with('e') : (text > edge) == test.starts_with('g');
}

}  // namespace

std::string sort_text(const Json& value) {
  if (value.is_bool()) return value.as_bool() ? "b1" : "b0";
  if (value.is_number()) return sort_text_of_number(value);
  if (!value.is_string()) return "";
  const std::string& text = value.as_string();
  constexpr size_t kYearDigits = 4;
  const auto time = text.find('-') == kYearDigits ? parse_time(text) : std::nullopt;
  return 's' + (time ? format_time(*time) : text);
}

bool is_range_test(std::string_view test) {
  return test == "gt" || test == "gte" || test == "lt" || test == "lte" || test == "prefix" || test == "contains";
}

Json::Array operands_of(const Json::Member& test) {
  return test.first == "in" ? test.second.as_array() : Json::Array{test.second};
}

Json::Object tests_of(const std::string& name, const Json& condition) {
  if (is_scalar(condition)) return {{"eq", condition}};
  if (!condition.is_object() || condition.as_object().empty())
    throw malformed(fmt::format(R"(where compares {} with a scalar, or takes tests such as {{"in": [1, 2]}})", name));
  for (const Json::Member& test : condition.as_object()) check_test(name, test);
  return condition.as_object();
}

bool passes(const Json::Object& tests, const Subject& subject) {
  const auto equals = [&](const Json& operand) {
    return operand.is_null() ? subject.is_unwritten : std::ranges::count(subject.values, operand) > 0;
  };
  return std::ranges::all_of(tests, [&](const Json::Member& test) {
    if (test.first == "eq") return equals(test.second);
    if (test.first == "in") return std::ranges::any_of(test.second.as_array(), equals);
    if (test.first == "ne") return (subject.is_unwritten || !subject.values.empty()) && !equals(test.second);
    return std::ranges::any_of(subject.values,
                               [&](const Json& value) { return is_in_range(test.first, test.second, value); });
  });
}

}  // namespace kslate
