#include "terminal/layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/text.h"

#include "model/record_class.h"

namespace kslate::terminal {
namespace {

constexpr size_t kCellBytes = 72;

std::string cell_of(const Json& item, std::string_view path) {
  const Json* value = &item;
  for (const std::string& name : std::vector<std::string>(absl::StrSplit(std::string(path), '.')))
    value = value == nullptr ? nullptr : value->find(name);
  const std::string text = value == nullptr || value->is_null() ? "-" : spelled(*value);
  const std::string_view shown = utf8_prefix(std::string_view(text).substr(0, text.find('\n')), kCellBytes);
  return printable(shown) + (shown.size() < text.size() ? "..." : "");
}

void add_outline(const std::string& indent, const std::string& label, const Json& value,
                 std::vector<std::string>& lines) {
  const bool is_long_text = value.is_string() && value.as_string().find('\n') != std::string::npos;
  const bool nests =
      (value.is_object() && !value.as_object().empty()) || (value.is_array() && !value.as_array().empty());
  if (!nests && !is_long_text) return lines.push_back(fmt::format("{}{} {}", indent, label, spelled(value)));
  if (!label.empty()) lines.push_back(indent + label);
  const std::string inner = label.empty() ? indent : indent + "  ";
  if (is_long_text) {
    // The bar keeps a text's lines from being mistaken for lines of the outline.
    for (const auto& line : std::vector<std::string>(absl::StrSplit(value.as_string(), '\n')))
      lines.push_back(fmt::format("{}| {}", inner, line));
  } else if (value.is_array()) {
    for (const Json& item : value.as_array()) add_outline(inner, "-", item, lines);
  } else {
    for (const auto& [name, item] : value.as_object()) add_outline(inner, name + ":", item, lines);
  }
}

}  // namespace

std::vector<std::string> table(const Json::Array& items, const std::vector<std::string_view>& columns) {
  if (items.empty()) return {"(none)"};
  std::vector<std::string> lines(items.size() + 1);
  for (const std::string_view& path : columns) {
    std::vector<std::string> cells{absl::AsciiStrToUpper(std::string(path.substr(path.rfind('.') + 1)))};
    for (const Json& item : items) cells.push_back(cell_of(item, path));
    const size_t width = &path == &columns.back() ? 0 : std::ranges::max(cells, {}, &std::string::size).size() + 2;
    for (size_t row = 0; row < cells.size(); ++row) lines[row] += fmt::format("{:<{}}", cells[row], width);
  }
  return lines;
}

std::vector<std::string> outline(const Json& value) {
  std::vector<std::string> lines;
  add_outline("", "", value, lines);
  return lines;
}

}  // namespace kslate::terminal
