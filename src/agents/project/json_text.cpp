#include "agents/project/json_text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace kslate::agents {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kMostDepth = 200;

class Scanner {
 public:
  explicit Scanner(std::string_view text) : whole_(text), rest_(without_bom(text)) {}

  JsonSpan document() {
    JsonSpan span = value(0);
    skip_blanks();
    if (!rest_.empty()) fail("there is more text after the JSON");
    return span;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    const auto line = std::ranges::count(whole_.substr(0, whole_.size() - rest_.size()), '\n') + 1;
    throw JsonError(fmt::format("line {}: {}", line, why));
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    for (take(rest_.find_first_not_of(kBlanks)); rest_.starts_with("//") || rest_.starts_with("/*");
         take(rest_.find_first_not_of(kBlanks))) {
      const size_t end = rest_.starts_with("//") ? rest_.find('\n') : rest_.find("*/", 2);
      if (rest_.starts_with("/*") && end == std::string_view::npos) fail("a comment is not closed");
      take(rest_.starts_with("//") ? end : end + 2);
    }
  }

  bool is_at(char letter) {
    skip_blanks();
    return rest_.starts_with(letter);
  }

  std::string_view string() {
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"' && rest_[end] != '\n') end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size() || rest_[end] != '"') fail("a string is not closed");
    return take(end + 1);
  }

  std::string_view word() {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(",]}/ \t\r\n"));
    const bool is_number = !text.empty() && text.find_first_not_of("+-.0123456789eE") == std::string_view::npos;
    if (!is_number && text != "true" && text != "false" && text != "null") fail("a value is missing or misspelt");
    return take(text.size());
  }

  JsonSpan value(size_t depth) {
    if (is_at('"')) return {.text = string()};
    if (!is_at('{') && !is_at('[')) return {.text = word()};
    if (depth == kMostDepth) fail("it is nested too deeply");
    const char* start = rest_.data();
    const char closing = take(1) == "{" ? '}' : ']';
    JsonSpan span;
    while (!is_at(closing)) {
      if (!span.items.empty() && span.items.back().comma.empty()) fail(fmt::format("a , or {} is missing", closing));
      std::string_view key;
      if (closing == '}') {
        if (!is_at('"')) fail("a name in double quotes is missing");
        key = string();
        if (!is_at(':')) fail("a : is missing");
        take(1);
      }
      span.items.push_back(value(depth + 1));
      span.items.back().key = key;
      if (is_at(',')) span.items.back().comma = take(1);
    }
    span.text = std::string_view(start, take(1).data() + 1);
    return span;
  }

  std::string_view whole_;
  std::string_view rest_;
};

size_t start_of(std::string_view part, std::string_view text) { return part.data() - text.data(); }
size_t end_of(std::string_view part, std::string_view text) { return start_of(part, text) + part.size(); }

/// The blanks that begin the line on which `offset` is.
std::string indent_at(std::string_view text, size_t offset) {
  const size_t line = text.rfind('\n', offset) + 1;
  return std::string(text.substr(line, text.find_first_not_of(" \t", line) - line));
}

/// The text's first indentation, or two spaces.
std::string indent_step(std::string_view text) {
  const size_t first = std::min(text.find("\n "), text.find("\n\t"));
  return first == std::string_view::npos ? "  " : indent_at(text, first + 1);
}

}  // namespace

const JsonSpan* JsonSpan::find(std::string_view name) const {
  const auto found = std::ranges::find(items.rbegin(), items.rend(), compact(name), &JsonSpan::key);
  return found == items.rend() ? nullptr : &*found;
}

std::string JsonSpan::string_at(std::string_view name) const {
  const JsonSpan* member = find(name);
  return member != nullptr && member->text.starts_with('"') ? member->value().as_string() : "";
}

Json JsonSpan::value() const {
  if (!is_object() && !is_array()) return parse_json(text);
  Json result = is_object() ? Json::object() : Json(Json::Array());
  for (const JsonSpan& item : items) {
    if (is_object()) result.set(parse_json(item.key).as_string(), item.value());
    if (is_array()) result.as_array().push_back(item.value());
  }
  return result;
}

JsonSpan scan_json(std::string_view text) { return Scanner(text).document(); }

std::string with_item(std::string_view text, const JsonSpan& container, std::string_view name, const Json& value) {
  const std::string newline = text.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
  const std::string outer = newline + indent_at(text, start_of(container.text, text));
  const std::string step = indent_step(text);
  const std::string printed = (name.empty() ? "" : compact(name) + ": ") + pretty(value);
  std::string added;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(printed, '\n'))) {
    const size_t spaces = line.find_first_not_of(' ');
    added += outer;
    for (size_t level = 0; level <= spaces / 2; ++level) added += step;
    added += line.substr(spaces);
  }
  const size_t closing = end_of(container.text, text) - 1;
  const size_t place = text.find_last_not_of(kBlanks, closing - 1) + 1;
  const bool has_trailing_comma = !container.items.empty() && !container.items.back().comma.empty();
  if (has_trailing_comma) added += ',';
  if (container.items.empty() && place == closing) added += outer;
  std::string result = std::string(text).insert(place, added);
  if (!container.items.empty() && !has_trailing_comma) result.insert(end_of(container.items.back().text, text), ",");
  return result;
}

std::string without_item(std::string_view text, const JsonSpan& container, const JsonSpan& item) {
  const size_t start = start_of(item.key.empty() ? item.text : item.key, text);
  size_t from = text.find_last_not_of(kBlanks, start - 1) + 1;
  const size_t end = end_of(item.comma.empty() ? item.text : item.comma, text);
  // What follows on the item's line must not join a comment on the line before.
  const bool ends_line = std::string_view("\r\n").find(text[end]) != std::string_view::npos;
  if (!ends_line && std::string_view(",[{").find(text[from - 1]) == std::string_view::npos) from = start;
  std::string result = std::string(text).erase(from, end - from);
  if (item.comma.empty() && &item != container.items.data()) result.erase(start_of((&item - 1)->comma, text), 1);
  return result;
}

}  // namespace kslate::agents
