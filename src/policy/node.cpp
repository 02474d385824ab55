#include "policy/node.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace kslate {
namespace {

std::string subject(const Node& node) { return node.key.empty() ? "this" : in_quotes(node.key); }

Json typed_scalar(const Node& node) {
  static const RE2 number(R"((?:\+|(-))?0*([0-9]*?)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?)");
  static const RE2 starts_with_digit(R"([-+]?\.?[0-9].*)");
  if (node.scalar == "true" || node.scalar == "True" || node.scalar == "TRUE") return true;
  if (node.scalar == "false" || node.scalar == "False" || node.scalar == "FALSE") return false;
  std::string sign;
  std::string whole;
  std::string fraction;
  std::string exponent;
  if (!RE2::FullMatch(node.scalar, starts_with_digit) ||
      !RE2::FullMatch(node.scalar, number, &sign, &whole, &fraction, &exponent)) {
    return node.scalar;
  }
  try {
    return parse_json(sign + (whole.empty() ? "0" : whole) + (fraction.empty() ? "" : "." + fraction) + exponent);
  } catch (const JsonError& error) {
    node.fail(error.what());
  }
}

}  // namespace

void Node::fail(std::string_view cause) const { throw ConfigError(fmt::format("{}: {}", location, cause)); }

const std::string& Node::text() const {
  if (kind == Kind::kNull) fail(subject(*this) + " is empty; put it in quotes if you mean the word null");
  if (kind != Kind::kScalar) fail(subject(*this) + " must be text, not a list or a mapping");
  return scalar;
}

bool Node::flag() const {
  const std::string word = absl::AsciiStrToLower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(subject(*this) + " must be true or false");
}

const std::vector<Node>& Node::items() const {
  if (kind != Kind::kList && kind != Kind::kNull) fail(subject(*this) + " must be a list, such as [a, b]");
  return children;
}

const std::vector<Node>& Node::entries() const {
  if (kind != Kind::kMap && kind != Kind::kNull) fail(subject(*this) + " must be a mapping of `key: value` pairs");
  return children;
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &Node::key);
  return found == children.end() || found->kind == Kind::kNull ? nullptr : &*found;
}

const Node& Node::at(std::string_view name) const {
  const Node* found = find(name);
  if (found == nullptr) fail(fmt::format("'{}' is missing{}", name, key.empty() ? "" : " from " + in_quotes(key)));
  return *found;
}

void Node::allow_only(const std::vector<std::string_view>& names) const {
  for (const Node& entry : entries()) {
    if (std::ranges::find(names, entry.key) == names.end()) {
      entry.fail(fmt::format("unknown key {}; expected one of: {}", in_quotes(entry.key), fmt::join(names, ", ")));
    }
  }
}

Json Node::json() const {
  if (kind == Kind::kNull) return nullptr;
  if (kind == Kind::kScalar) return plain ? typed_scalar(*this) : scalar;
  Json value = kind == Kind::kMap ? Json::object() : Json(Json::Array());
  for (const Node& child : children) {
    if (kind == Kind::kMap) {
      value.add(child.key, child.json());
    } else {
      value.as_array().push_back(child.json());
    }
  }
  return value;
}

Node node_from_json(const Json& value, const std::string& location) {
  Node node{.location = location};
  if (value.is_object()) {
    node.kind = Node::Kind::kMap;
    for (const auto& [key, member] : value.as_object()) {
      node.children.emplace_back(node_from_json(member, location + "." + printable(key))).key = key;
    }
  } else if (value.is_array()) {
    node.kind = Node::Kind::kList;
    for (const Json& item : value.as_array()) node.children.push_back(node_from_json(item, location));
  } else if (!value.is_null()) {
    node.kind = Node::Kind::kScalar;
    node.plain = !value.is_string();
    node.retyped = node.plain && !value.is_whole_number();
    node.scalar = node.plain ? canonical(value) : value.as_string();
  }
  return node;
}

}  // namespace kslate
