#include "terminal/command.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "terminal/input.h"

namespace kslate::terminal {
namespace {

constexpr double kLargestAmount = 1e12;

}  // namespace

Arguments Arguments::operator+(const Arguments& others) const {
  Arguments joined = *this;
  joined.groups_.insert(joined.groups_.end(), others.groups_.begin(), others.groups_.end());
  return joined;
}

std::vector<Argument> Arguments::items() const {
  std::vector<Argument> all;
  for (const auto& group : groups_) all.insert(all.end(), group->begin(), group->end());
  return all;
}

Argument number_argument(std::string_view name, std::string_view help, int64_t least) {
  return {.name = name,
          .help = help,
          .kind = Argument::kOptional,
          .value_name = "N",
          .fault = [least](const std::string& text) {
            return parse_integer(text) >= least ? "" : fmt::format("give a whole number from {}", least);
          }};
}

Argument duration_argument(std::string_view name, std::string_view help, Duration default_value) {
  return {.name = name,
          .help = help,
          .kind = Argument::kOptional,
          .value_name = "DURATION",
          .default_value = default_value == Duration::zero() ? "" : format_duration(default_value),
          .fault = [](const std::string& text) {
            return parse_duration(text) > Duration::zero() ? "" : "give a duration such as 500ms, 10s or 2m";
          }};
}

Argument file_argument(std::string_view name, std::string_view help) {
  return {name, help, Argument::kOptional, "FILE"};
}

Argument required(Argument argument) {
  argument.kind = Argument::kRequired;
  return argument;
}

Argument needing(std::string other, Argument argument) {
  argument.needs.push_back(std::move(other));
  return argument;
}

Argument excluding(std::string other, Argument argument) {
  argument.excludes.push_back(std::move(other));
  return argument;
}

Duration Input::duration(std::string_view name) const { return parse_duration(text(name)).value_or(Duration()); }

const std::vector<std::string>& Input::all(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = given_.find(name);
  return found == given_.end() ? none : found->second;
}

std::string Input::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? all(name).front() : std::string(otherwise);
}

std::optional<int64_t> Input::count(std::string_view name) const {
  const std::optional<int64_t> value = parse_integer(text(name));
  if (has(name) && value.value_or(-1) < 0)
    throw UsageError(fmt::format("{} must be a whole number of 0 or more", name));
  return value;
}

std::optional<double> Input::amount(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  double value = 0;
  if (!absl::SimpleAtod(text(name), &value) || std::isnan(value) || value < 0 || value > kLargestAmount) {
    throw UsageError(fmt::format("{} must be a number of 0 or more, such as 2.50", name));
  }
  return value;
}

int64_t Input::seconds(std::string_view name, std::string_view otherwise) const {
  const int64_t value = parse_duration(text(name, otherwise)).value_or(Duration()) / std::chrono::seconds(1);
  if (value < 1) throw UsageError(fmt::format("{} must be a duration of a second or more, such as 30m", name));
  return value;
}

std::string Input::choice(std::string_view name, const std::vector<std::string_view>& choices) const {
  std::string value = text(name, choices.front());
  if (std::ranges::count(choices, value) == 0)
    throw UsageError(fmt::format("{} must be one of: {}", name, fmt::join(choices, ", ")));
  return value;
}

std::string Input::prose() const {
  if (has(kText.name) == has(kTextFile.name)) throw UsageError("give TEXT, - for standard input, or --file");
  std::string value = text(kText.name);
  if (value == "-" || has(kTextFile.name)) {
    value = absl::StrReplaceAll(read_text(text(kTextFile.name, "-")), {{"\r\n", "\n"}});
    if (value.ends_with('\n')) value.pop_back();
  }
  if (is_blank(value)) throw UsageError("the text is empty");
  return value;
}

}  // namespace kslate::terminal
