#include "policy/values.h"

namespace kslate::policy {

bool read_either(const Node& parent, std::string_view key, std::string_view no, std::string_view yes) {
  const Node* node = parent.find(key);
  return node != nullptr && read_choice(*node, Spellings<int, 2>{{no, yes}}) == 1;
}

std::string read_description(const Node& parent) {
  const Node* node = parent.find("description");
  return node == nullptr ? "" : node->text();
}

Duration read_duration(const Node& node, Duration longest) {
  const auto duration = parse_duration(node.text());
  if (!duration || *duration <= Duration::zero()) {
    node.fail(
        fmt::format("{} {} is not a positive duration such as 600s, 1h30m or 30d", node.key, in_quotes(node.text())));
  }
  if (*duration > longest) node.fail(fmt::format("{} may be {} at most", node.key, format_duration(longest)));
  return *duration;
}

const std::vector<Node>& items_of(const Node& parent, std::string_view key) {
  static const std::vector<Node> none;
  const Node* list = parent.find(key);
  return list == nullptr ? none : list->items();
}

std::string checked_name(const Node& place, const std::string& name, std::string_view what) {
  if (!is_name(name)) {
    place.fail(fmt::format("{} cannot name a {}: use up to 128 ASCII letters, digits, '_', '-' and '.'",
                           in_quotes(name), what));
  }
  return name;
}

Json read_value(const Node& node, ValueType type) {
  if (type == ValueType::kString && node.retyped) {
    node.fail(
        fmt::format("{} is not text; put it in quotes, since kubectl rewrites yes, no, on, off and 1.10", node.scalar));
  }
  Json value = type == ValueType::kString ? Json(node.text()) : node.json();
  if (!has_type(value, type)) {
    node.fail(fmt::format("{} is not of the field's type, {}", in_quotes(compact(value)), kValueTypes(type)));
  }
  return value;
}

}  // namespace kslate::policy
