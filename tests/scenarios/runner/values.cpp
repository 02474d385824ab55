#include "values.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>
#include <span>

#include "base/text.h"
#include "base/time.h"

namespace kslate::scenarios {
namespace {

std::string text_of(const Json& value) { return value.is_string() ? value.as_string() : compact(value); }

int64_t size_of(const Json& value) {
  if (value.is_string()) return std::ssize(value.as_string());
  return value.is_array() ? std::ssize(value.as_array()) : std::ssize(value.as_object());
}

/// Adds to `found` what the steps lead to. After a `*`, a missing member is null and not a fault.
void follow(const Json& value, std::span<const std::string> steps, bool after_star, Json::Array& found) {
  if (steps.empty()) return found.push_back(value);
  const std::string& step = steps.front();
  if (step == "*") {
    for (const Json& item : value.as_array()) follow(item, steps.subspan(1), true, found);
  } else if (value.is_array()) {
    const int64_t index = parse_integer(step).value();
    follow(value.as_array().at(index < 0 ? size_of(value) + index : index), steps.subspan(1), after_star, found);
  } else if (after_star && value.find(step) == nullptr) {
    found.emplace_back();
  } else {
    follow(value.at(step), steps.subspan(1), after_star, found);
  }
}

const Json& item(const Json& list, size_t index) { return list.as_array().at(index); }

Json merge(const Json& objects) {
  Json merged = Json::object();
  for (const Json& object : objects.as_array()) {
    for (const auto& [name, value] : object.as_object()) merged.set(name, value);
  }
  return merged;
}

Json only(const Json& arguments) {
  Json kept = Json::object();
  for (const Json& key : std::span(arguments.as_array()).subspan(1)) {
    kept.add(key.as_string(), item(arguments, 0).at(key.as_string()));
  }
  return kept;
}

Json without(const Json& arguments) {
  Json kept = item(arguments, 0);
  for (const Json& key : std::span(arguments.as_array()).subspan(1)) kept.erase(key.as_string());
  return kept;
}

Json join(const Json& lists) {
  Json::Array joined;
  for (const Json& list : lists.as_array()) joined.insert(joined.end(), list.as_array().begin(), list.as_array().end());
  return joined;
}

Json repeat(const Json& arguments) { return Json::Array(item(arguments, 0).as_int64(), item(arguments, 1)); }

Json range(const Json& ends) {
  Json::Array numbers(item(ends, 1).as_int64() - item(ends, 0).as_int64() + 1);
  std::ranges::generate(numbers, [next = item(ends, 0).as_int64()]() mutable { return Json(next++); });
  return numbers;
}

Json slice(const Json& arguments) {
  const Json::Array& list = item(arguments, 0).as_array();
  const int64_t from = item(arguments, 1).as_int64();
  const int64_t before = item(arguments, 2).as_int64();
  if (from < 0 || from > before || before > std::ssize(list)) throw std::out_of_range("the slice is past the list");
  return Json::Array(list.begin() + from, list.begin() + before);
}

Json reverse(const Json& list) { return Json::Array(list.as_array().rbegin(), list.as_array().rend()); }

Json keys(const Json& object) {
  Json::Array names(object.as_object().size());
  std::ranges::transform(object.as_object(), names.begin(), &Json::Member::first);
  return names;
}

Json text(const Json& arguments) {
  std::string repeated;
  for (int64_t left = item(arguments, 0).as_int64(); left > 0; --left) repeated += item(arguments, 1).as_string();
  return repeated;
}

Json plus(const Json& terms) {
  if (item(terms, 0).is_number()) return item(terms, 0).as_int64() + item(terms, 1).as_int64();
  return format_time(parse_time(item(terms, 0).as_string()).value() + parse_duration(text_of(item(terms, 1))).value());
}

bool is_below(const Json& left, const Json& right) {
  return left.is_number() ? left.as_double() < right.as_double() : left.as_string() < right.as_string();
}

bool has_tag(const YAML::Node& node) { return node.Tag().size() > 1; }

}  // namespace

Json Values::look_up(std::string_view path) const {
  const std::vector<std::string> steps = absl::StrSplit(std::string(path), '.');
  const auto root = named_.find(steps.front());
  if (root == named_.end()) throw std::runtime_error("nothing is named " + steps.front());
  Json::Array found;
  follow(root->second, std::span(steps).subspan(1), false, found);
  return path.find('*') == std::string_view::npos ? found.at(0) : Json(found);
}

std::string Values::interpolate(std::string text) const {
  for (size_t start = 0; (start = text.find("${", start)) != std::string::npos;) {
    const size_t length = text.find('}', start) - start;
    const std::string value = text_of(look_up(text.substr(start + 2, length - 2)));
    text.replace(start, length + 1, value);
    start += value.size();
  }
  return text;
}

std::string Values::expand(std::string word) const {
  if (word.starts_with('$') && !word.starts_with("${")) return text_of(look_up(word.substr(1)));
  return interpolate(std::move(word));
}

Json Values::evaluate(const std::string& text) const { return evaluate(YAML::Load(text)); }

Json Values::evaluate(const YAML::Node& node) const {
  static const std::map<std::string, std::function<Json(const Json&)>> functions{
      {"!merge", merge},  {"!only", only},   {"!without", without}, {"!join", join},       {"!repeat", repeat},
      {"!range", range},  {"!slice", slice}, {"!keys", keys},       {"!reverse", reverse}, {"!text", text},
      {"!json", compact}, {"!plus", plus},   {"!count", size_of}};
  if (!has_tag(node)) return evaluate_untagged(node);
  if (!functions.contains(node.Tag())) throw std::runtime_error(node.Tag() + " makes no value");
  return functions.at(node.Tag())(evaluate_untagged(node));
}

Json Values::evaluate_untagged(const YAML::Node& node) const {
  if (node.IsNull()) return {};
  if (node.IsSequence()) {
    Json::Array items(node.size());
    for (size_t index = 0; index < items.size(); ++index) items[index] = evaluate(node[index]);
    return items;
  }
  if (node.IsMap()) {
    Json object = Json::object();
    for (const auto& member : node) object.set(expand(member.first.Scalar()), evaluate(member.second));
    return object;
  }
  const std::string& word = node.Scalar();
  if (node.Tag() == "!" || word.find("${") != std::string::npos) return interpolate(word);
  if (word.starts_with('$')) return look_up(word.substr(1));
  try {
    return parse_json(word);
  } catch (const JsonSyntaxError&) {
    return word;
  }
}

std::optional<std::string> Values::mismatch(const std::string& pattern, const Json& value) const {
  return mismatch(YAML::Load(pattern), &value);
}

std::optional<std::string> Values::mismatch(const YAML::Node& pattern, const Json* value) const {
  if (!has_tag(pattern)) return mismatch_untagged(pattern, value);
  const std::optional<bool> satisfied = satisfies_tag(pattern, value);
  if (satisfied ? *satisfied : value != nullptr && *value == evaluate(pattern)) return std::nullopt;
  return fmt::format(" is {}, not {}", value != nullptr ? compact(*value) : "missing", YAML::Dump(pattern));
}

std::optional<std::string> Values::mismatch_untagged(const YAML::Node& pattern, const Json* value) const {
  if (value == nullptr) return " is missing";
  if (pattern.IsMap() && value->is_object()) {
    for (const auto& member : pattern) {
      const std::string name = expand(member.first.Scalar());
      if (const auto fault = mismatch(member.second, value->find(name))) return "." + name + *fault;
    }
    return std::nullopt;
  }
  if (pattern.IsSequence() && value->is_array() && pattern.size() == value->as_array().size()) {
    for (size_t index = 0; index < pattern.size(); ++index) {
      if (const auto fault = mismatch(pattern[index], &item(*value, index))) return fmt::format(".{}{}", index, *fault);
    }
    return std::nullopt;
  }
  if (pattern.IsMap() || pattern.IsSequence())
    return fmt::format(" is {}, not {}", compact(*value), YAML::Dump(pattern));
  const Json wanted = evaluate_untagged(pattern);
  if (*value == wanted) return std::nullopt;
  return fmt::format(" is {}, not {}", compact(*value), compact(wanted));
}

std::optional<bool> Values::satisfies_tag(const YAML::Node& pattern, const Json* value) const {
  const std::string& tag = pattern.Tag();
  const auto inner_matches = [&](const Json& candidate) {
    const bool wraps = pattern.IsSequence() && pattern.size() == 1 && has_tag(pattern[0]);
    return !(wraps ? mismatch(pattern[0], &candidate) : mismatch_untagged(pattern, &candidate));
  };
  if (tag == "!absent") return value == nullptr;
  if (value == nullptr) return false;
  if (tag == "!present") return !value->is_null();
  if (tag == "!exact") return *value == evaluate_untagged(pattern);
  if (tag == "!not") return !inner_matches(*value);
  if (tag == "!contains" || tag == "!lacks") {
    return (text_of(*value).find(text_of(evaluate_untagged(pattern))) != std::string::npos) == (tag == "!contains");
  }
  if (tag == "!above") return is_below(evaluate_untagged(pattern), *value);
  if (tag == "!below") return is_below(*value, evaluate_untagged(pattern));
  if (tag == "!size") return inner_matches(size_of(*value));
  if (tag == "!each") return !value->as_array().empty() && std::ranges::all_of(value->as_array(), inner_matches);
  if (tag == "!some") return std::ranges::any_of(value->as_array(), inner_matches);
  if (tag == "!all") {
    return std::all_of(pattern.begin(), pattern.end(), [&](const YAML::Node& one) { return !mismatch(one, value); });
  }
  if (tag != "!unordered") return std::nullopt;
  Json::Array left = value->as_array();
  for (const YAML::Node& one : pattern) {
    const auto match = std::ranges::find_if(left, [&](const Json& candidate) { return !mismatch(one, &candidate); });
    if (match == left.end()) return false;
    left.erase(match);
  }
  return pattern.IsSequence() && left.empty();
}

}  // namespace kslate::scenarios
