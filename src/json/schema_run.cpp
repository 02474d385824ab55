#include "json/schema_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace kslate::schema {
namespace {

// A step takes a few tens of nanoseconds.
constexpr size_t kLeastSteps = 200'000;
constexpr size_t kStepsPerPart = 1000;
constexpr size_t kMostSteps = 20'000'000;
constexpr size_t kStepsPerVerdict = 24;
constexpr size_t kNameBytes = 64;

size_t parts_of(const Json& value) {
  size_t parts = 1;
  if (value.is_string()) parts += value.as_string().size() / 64;
  if (value.is_array()) {
    for (const Json& item : value.as_array()) parts += parts_of(item);
  }
  if (value.is_object()) {
    for (const auto& [name, member] : value.as_object()) parts += parts_of(member);
  }
  return parts;
}

}  // namespace

Run::Run(const Json& value) : steps_left_(std::min(kMostSteps, kLeastSteps + kStepsPerPart * parts_of(value))) {}

void Run::spend(size_t steps) {
  if (steps > steps_left_) throw TooCostly();
  steps_left_ -= steps;
}

bool Run::passes(const Node& node, const Json& value) {
  spend(1 + node.checks.size());
  const auto judge = [&] {
    return std::ranges::all_of(node.checks, [&](const Check& check) { return check(*this, value); });
  };
  // A node that leads to no other for the same value judges a scalar in a few steps anyway.
  if (!node.is_referenced || (node.in_place.empty() && !value.is_array() && !value.is_object())) return judge();
  if (const auto known = verdicts_.find({&node, &value}); known != verdicts_.end())
    return known->second || fail("does not match the schema that $ref names");
  spend(kStepsPerVerdict);
  return verdicts_[{&node, &value}] = judge();
}

bool Run::passes_at(const Node& node, const Json& part, std::string_view name) {
  if (passes(node, part)) return true;
  place_.push_back(fmt::format("[{}]", utf8_prefix(name, kNameBytes)));
  return false;
}

bool Run::passes_at(const Node& node, const Json& part, size_t index) {
  if (passes(node, part)) return true;
  place_.push_back(fmt::format("[{}]", index));
  return false;
}

bool Run::fail(std::string_view why) {
  why_ = why;
  place_.clear();
  return false;
}

std::string Run::fault() const {
  return fmt::format("value{}: {}", fmt::join(place_.rbegin(), place_.rend(), ""), why_);
}

}  // namespace kslate::schema
