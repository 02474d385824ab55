#include "json/schema_keywords.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/url/pct_string_view.hpp>
#include <cmath>
#include <compare>
#include <memory>
#include <set>

#include "base/text.h"
#include "json/schema.h"

namespace kslate::schema {
namespace {

/// One keyword of one schema.
struct Site {
  Compiler& compiler;
  Node& node;
  const Json& schema;
  const std::string& keyword;
  const Json& argument;

  /// The node of another keyword of the same schema; null if the schema lacks that keyword.
  const Node* sibling(std::string_view name) const {
    const Json* found = schema.find(name);
    return found == nullptr ? nullptr : &compiler.node_of(*found);
  }
  const Node* in_place(const Node* other) const {
    if (other != nullptr) node.in_place.push_back(other);
    return other;
  }
  /// Text that reads as a number counts as one.
  Json number() const {
    Json value = argument.is_string() ? parse_json(argument.as_string()) : argument;
    if (!value.is_number()) throw JsonError(keyword + " must be a number");
    return value;
  }
};

Check require(std::function<bool(Run&, const Json&)> holds, std::string why) {
  return [holds = std::move(holds), why = std::move(why)](Run& run, const Json& value) {
    return holds(run, value) || run.fail(why);
  };
}

std::string canonical_in(Run& run, const Json& value) {
  std::string text = canonical(value);
  run.spend(text.size() / 2);
  return text;
}

Check type(const Site& site) {
  static const std::map<std::string, bool (Json::*)() const> tests{
      {"null", &Json::is_null},     {"boolean", &Json::is_bool},  {"integer", &Json::is_whole_number},
      {"number", &Json::is_number}, {"string", &Json::is_string}, {"array", &Json::is_array},
      {"object", &Json::is_object}};
  std::set<std::string> names;
  for (const Json& name : site.argument.is_array() ? site.argument.as_array() : Json::Array{site.argument}) {
    if (!tests.contains(name.as_string())) throw JsonError(in_quotes(name.as_string()) + " is no type");
    names.insert(name.as_string());
  }
  std::vector<bool (Json::*)() const> allowed;
  allowed.reserve(names.size());
  for (const std::string& name : names) allowed.push_back(tests.at(name));
  return require(
      [allowed](Run&, const Json& value) {
        return std::ranges::any_of(allowed, [&](auto is) { return (value.*is)(); });
      },
      fmt::format("must be of type {}", fmt::join(names, " or ")));
}

Check one_of_values(const Site& site) {
  std::set<std::string> allowed;
  bool has_containers = false;
  for (const Json& value : site.keyword == "const" ? Json::Array{site.argument} : site.argument.as_array()) {
    allowed.insert(canonical(value));
    has_containers = has_containers || value.is_array() || value.is_object();
  }
  std::string why = fmt::format("must be {}", fmt::join(allowed, " or "));
  return require(
      [allowed = std::move(allowed), has_containers](Run& run, const Json& value) {
        return (has_containers || (!value.is_array() && !value.is_object())) &&
               allowed.contains(canonical_in(run, value));
      },
      std::move(why));
}

/// Exact for every 64-bit integer.
long double magnitude(const Json& number) {
  if (const auto* large = std::get_if<uint64_t>(&number.storage())) return static_cast<long double>(*large);
  return number.is_int64() ? static_cast<long double>(number.as_int64()) : number.as_double();
}

Check bound(const Site& site) {
  const Json limit = site.number();
  const bool is_lower = site.keyword.ends_with("inimum");
  const bool is_exclusive = site.keyword.starts_with("exclusive");
  const char* beyond = is_lower ? "above" : "below";
  const char* up_to = is_lower ? "at least" : "at most";
  const char* words = is_exclusive ? beyond : up_to;
  return require(
      [edge = magnitude(limit), is_lower, is_exclusive](Run&, const Json& value) {
        if (!value.is_number()) return true;
        return magnitude(value) == edge ? !is_exclusive : (magnitude(value) > edge) == is_lower;
      },
      fmt::format("must be {} {}", words, compact(limit)));
}

bool is_multiple(const Json& number, const Json& divisor) {
  if (divisor.is_whole_number()) return std::fmod(magnitude(number), magnitude(divisor)) == 0;
  // Decimal fractions are rounded on their way in: 19.99 / 0.01 is just short of 1999.
  const double quotient = number.as_double() / divisor.as_double();
  return std::abs(quotient - std::round(quotient)) <= 4 * std::numeric_limits<double>::epsilon() * std::abs(quotient);
}

Check multiple_of(const Site& site) {
  const Json divisor = site.number();
  if (divisor.as_double() <= 0) throw JsonError("multipleOf must be a number above 0");
  return require([divisor](Run&, const Json& value) { return !value.is_number() || is_multiple(value, divisor); },
                 "must be a multiple of " + compact(divisor));
}

/// `minLength`, `maxItems` and their like.
Check size(const Site& site) {
  const Json limit = site.number();
  const bool is_lower = site.keyword.starts_with("min");
  static const std::map<std::string, std::string> units{
      {"Length", "characters"}, {"Items", "items"}, {"Properties", "members"}};
  const std::string& unit = units.at(site.keyword.substr(3));
  const auto count = [kind = unit.front()](Run& run, const Json& value) -> std::optional<size_t> {
    if (kind == 'i') return value.is_array() ? std::optional(value.as_array().size()) : std::nullopt;
    if (kind == 'm') return value.is_object() ? std::optional(value.as_object().size()) : std::nullopt;
    if (!value.is_string()) return std::nullopt;
    run.spend_on_text(value.as_string().size());
    return std::ranges::count_if(value.as_string(), [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
  };
  return require(
      [count, edge = limit.as_double(), is_lower](Run& run, const Json& value) {
        const auto found = count(run, value);
        return !found || (is_lower ? static_cast<double>(*found) >= edge : static_cast<double>(*found) <= edge);
      },
      fmt::format("must have {} {} {}", is_lower ? "at least" : "at most", compact(limit), unit));
}

Check pattern(const Site& site) {
  return require(
      [expression = site.compiler.pattern(site.argument.as_string())](Run& run, const Json& value) {
        return !value.is_string() || expression->matches(run, value.as_string());
      },
      "must match the pattern " + site.argument.as_string());
}

Check unique_items(const Site& site) {
  if (!site.argument.as_bool()) return {};
  return require(
      [](Run& run, const Json& value) {
        std::set<std::string> seen;
        return !value.is_array() || std::ranges::all_of(value.as_array(), [&](const Json& item) {
          run.spend(8);
          return seen.insert(canonical_in(run, item)).second;
        });
      },
      "must have no item twice");
}

/// Serves `prefixItems` and `items` together. Draft 7 has the same pair as a list in `items`, and `additionalItems`.
Check items(const Site& site) {
  const Json* prefix = site.schema.find("prefixItems");
  if (prefix != nullptr && site.keyword != "prefixItems") return {};
  std::vector<const Node*> leading;
  if (prefix != nullptr || site.argument.is_array()) {
    for (const Json& schema : site.argument.as_array()) leading.push_back(&site.compiler.node_of(schema));
  }
  const Node* rest = site.sibling(prefix == nullptr && site.argument.is_array() ? "additionalItems" : "items");
  return [leading, rest](Run& run, const Json& value) {
    for (size_t index = 0; value.is_array() && index < value.as_array().size(); ++index) {
      const Node* node = index < leading.size() ? leading[index] : rest;
      if (node == nullptr) break;
      if (!run.passes_at(*node, value.as_array()[index], index)) return false;
    }
    return true;
  };
}

Check contains(const Site& site) {
  const auto count_of = [&](std::string_view keyword, int64_t otherwise) {
    const Json* count = site.schema.find(keyword);
    if (count != nullptr && (!count->is_int64() || count->as_int64() < 0))
      throw JsonError(fmt::format("{} must be a whole number of 0 or more", keyword));
    return count != nullptr ? count->as_int64() : otherwise;
  };
  const int64_t least = count_of("minContains", 1);
  const int64_t most = count_of("maxContains", INT64_MAX);
  return require(
      [node = site.sibling("contains"), least, most](Run& run, const Json& value) {
        if (!value.is_array()) return true;
        int64_t count = 0;
        for (const Json& item : value.as_array()) {
          if (count >= least && most == INT64_MAX) break;
          count += run.passes(*node, item) ? 1 : 0;
        }
        return count >= least && count <= most;
      },
      fmt::format("must have {} items that match `contains`",
                  most == INT64_MAX ? fmt::format("{} or more", least) : fmt::format("{} to {}", least, most)));
}

/// Serves `properties`, `patternProperties` and `additionalProperties` together, under the first that the schema has.
Check properties(const Site& site) {
  const Json* listed = site.schema.find("properties");
  const Json* patterned = site.schema.find("patternProperties");
  if (const Json* first = listed != nullptr ? listed : patterned; first != nullptr && first != &site.argument)
    return {};
  std::map<std::string, const Node*> by_name;
  if (listed != nullptr) {
    for (const auto& [name, schema] : listed->as_object()) by_name[name] = &site.compiler.node_of(schema);
  }
  std::vector<std::pair<std::shared_ptr<const Pattern>, const Node*>> by_pattern;
  if (patterned != nullptr) {
    for (const auto& [source, schema] : patterned->as_object())
      by_pattern.emplace_back(site.compiler.pattern(source), &site.compiler.node_of(schema));
  }
  return [by_name = std::move(by_name), by_pattern = std::move(by_pattern),
          others = site.sibling("additionalProperties")](Run& run, const Json& value) {
    return !value.is_object() || std::ranges::all_of(value.as_object(), [&](const Json::Member& member) {
      run.spend(2);
      const auto found = by_name.find(member.first);
      const Node* node = found == by_name.end() ? others : found->second;
      for (const auto& [expression, its_node] : by_pattern) {
        if (!expression->matches(run, member.first)) continue;
        if (!run.passes_at(*its_node, member.second, member.first)) return false;
        if (found == by_name.end()) node = nullptr;
      }
      return node == nullptr || run.passes_at(*node, member.second, member.first);
    });
  };
}

Check property_names(const Site& site) {
  return require(
      [node = site.sibling("propertyNames")](Run& run, const Json& value) {
        return !value.is_object() || std::ranges::all_of(value.as_object(), [&](const Json::Member& member) {
          run.spend(24 + member.first.size());
          return run.text_passes(*node, member.first);
        });
      },
      "has a member whose name does not match `propertyNames`");
}

bool has_member(Run& run, const Json& object, const std::string& name) {
  run.spend(1 + object.as_object().size() / 4);
  return object.find(name) != nullptr;
}

Check members_required(const Json& names) {
  std::vector<std::pair<std::string, std::string>> wanted;
  for (const Json& name : names.as_array())
    wanted.emplace_back(name.as_string(), "lacks the member " + in_quotes(name.as_string()));
  return [wanted = std::move(wanted)](Run& run, const Json& value) {
    return !value.is_object() || std::ranges::all_of(wanted, [&](const auto& member) {
      return has_member(run, value, member.first) || run.fail(member.second);
    });
  };
}

Check required(const Site& site) { return members_required(site.argument); }

Check applying(const Node* node) {
  return [node](Run& run, const Json& value) { return run.passes(*node, value); };
}

/// `dependentRequired`, `dependentSchemas`, and draft 7's `dependencies`, which is both.
Check dependencies(const Site& site) {
  std::vector<std::pair<std::string, Check>> by_member;
  for (const auto& [name, demand] : site.argument.as_object()) {
    by_member.emplace_back(
        name, demand.is_array() ? members_required(demand) : applying(site.in_place(&site.compiler.node_of(demand))));
  }
  return [by_member = std::move(by_member)](Run& run, const Json& value) {
    return !value.is_object() || std::ranges::all_of(by_member, [&](const auto& entry) {
      return !has_member(run, value, entry.first) || entry.second(run, value);
    });
  };
}

/// `allOf`, `anyOf` and `oneOf`.
Check combination(const Site& site) {
  std::vector<const Node*> nodes;
  for (const Json& schema : site.argument.as_array()) nodes.push_back(site.in_place(&site.compiler.node_of(schema)));
  if (site.keyword == "allOf") {
    return [nodes](Run& run, const Json& value) {
      return std::ranges::all_of(nodes, [&](const Node* node) { return run.passes(*node, value); });
    };
  }
  const bool just_one = site.keyword == "oneOf";
  return require(
      [nodes, just_one](Run& run, const Json& value) {
        const auto passes = [&](const Node* node) { return run.passes(*node, value); };
        return just_one ? std::ranges::count_if(nodes, passes) == 1 : std::ranges::any_of(nodes, passes);
      },
      fmt::format("must match {} of the schemas in `{}`", just_one ? "exactly one" : "one", site.keyword));
}

Check negation(const Site& site) {
  return require(
      [node = site.in_place(site.sibling("not"))](Run& run, const Json& value) { return !run.passes(*node, value); },
      "must not match the schema in `not`");
}

Check condition(const Site& site) {
  return [test = site.in_place(site.sibling("if")), then = site.in_place(site.sibling("then")),
          otherwise = site.in_place(site.sibling("else"))](Run& run, const Json& value) {
    const Node* node = run.passes(*test, value) ? then : otherwise;
    return node == nullptr || run.passes(*node, value);
  };
}

Check reference(const Site& site) {
  return applying(site.in_place(&site.compiler.referenced(site.argument.as_string())));
}

/// Definitions check nothing, and are compiled for their faults.
Check definitions(const Site& site) {
  for (const auto& [name, schema] : site.argument.as_object()) site.compiler.node_of(schema);
  return {};
}

Check unsupported(const Site& site) { throw JsonError(fmt::format("the keyword '{}' is not supported", site.keyword)); }

/// Whether the keyword only describes, or is read by a sibling.
bool needs_no_check(std::string_view keyword) {
  static const std::set<std::string_view> known{"$schema",
                                                "$id",
                                                "id",
                                                "$comment",
                                                "title",
                                                "description",
                                                "default",
                                                "examples",
                                                "deprecated",
                                                "readOnly",
                                                "writeOnly",
                                                "format",
                                                "contentEncoding",
                                                "contentMediaType",
                                                "contentSchema",
                                                "discriminator",
                                                "additionalItems",
                                                "minContains",
                                                "maxContains",
                                                "then",
                                                "else"};
  return known.contains(keyword) || keyword.starts_with("x-");
}

/// The part of the document that a JSON pointer's segment names; null if there is none.
const Json* part_named(const Json& parent, const std::string& segment) {
  const std::string name = absl::StrReplaceAll(segment, {{"~1", "/"}, {"~0", "~"}});
  if (!parent.is_array()) return parent.find(name);
  const int64_t index = parse_integer(name).value_or(-1);
  return index >= 0 && index < std::ssize(parent.as_array()) ? &parent.as_array()[index] : nullptr;
}

const std::map<std::string_view, Check (*)(const Site&)>& keywords() {
  static const std::map<std::string_view, Check (*)(const Site&)> table{{"type", type},
                                                                        {"enum", one_of_values},
                                                                        {"const", one_of_values},
                                                                        {"minimum", bound},
                                                                        {"maximum", bound},
                                                                        {"exclusiveMinimum", bound},
                                                                        {"exclusiveMaximum", bound},
                                                                        {"multipleOf", multiple_of},
                                                                        {"minLength", size},
                                                                        {"maxLength", size},
                                                                        {"minItems", size},
                                                                        {"maxItems", size},
                                                                        {"minProperties", size},
                                                                        {"maxProperties", size},
                                                                        {"pattern", pattern},
                                                                        {"uniqueItems", unique_items},
                                                                        {"items", items},
                                                                        {"contains", contains},
                                                                        {"properties", properties},
                                                                        {"additionalProperties", properties},
                                                                        {"propertyNames", property_names},
                                                                        {"required", required},
                                                                        {"dependencies", dependencies},
                                                                        {"allOf", combination},
                                                                        {"anyOf", combination},
                                                                        {"oneOf", combination},
                                                                        {"not", negation},
                                                                        {"if", condition},
                                                                        {"$ref", reference},
                                                                        {"definitions", definitions},
                                                                        {"$defs", definitions},
                                                                        {"patternProperties", properties},
                                                                        {"prefixItems", items},
                                                                        {"dependentRequired", dependencies},
                                                                        {"dependentSchemas", dependencies},
                                                                        {"unevaluatedItems", unsupported},
                                                                        {"unevaluatedProperties", unsupported},
                                                                        {"$dynamicRef", unsupported},
                                                                        {"$recursiveRef", unsupported}};
  return table;
}

}  // namespace

Compiler::Compiler(const Json& root) : root_(&root) {
  // A work list replaces recursion, since references can chain deeper than the stack allows.
  for (node_of(root); !to_compile_.empty();) {
    const Json& schema = *to_compile_.back();
    to_compile_.pop_back();
    Node& node = *by_schema_.at(&schema);
    if (schema.is_bool() && !schema.as_bool())
      node.checks.emplace_back([](Run& run, const Json&) { return run.fail("is not allowed"); });
    if (schema.is_bool()) continue;
    for (const auto& [keyword, argument] : schema.as_object()) {
      const auto known = keywords().find(keyword);
      if (known == keywords().end() && !needs_no_check(keyword)) unknown_keyword_ = keyword;
      Check check = known == keywords().end() ? Check() : known->second({*this, node, schema, keyword, argument});
      if (check) node.checks.push_back(std::move(check));
    }
  }
}

Node& Compiler::node_of(const Json& schema) {
  if (!schema.is_bool() && !schema.is_object()) throw JsonError("a schema must be a mapping");
  Node*& node = by_schema_[&schema];
  if (node == nullptr) {
    node = &nodes_.emplace_back();
    to_compile_.push_back(&schema);
  }
  return *node;
}

Node& Compiler::referenced(const std::string& reference) {
  const auto follow = [&](const std::string& pointer) {
    const Json* found = pointer == "#" || pointer.starts_with("#/") ? root_ : nullptr;
    const std::vector<std::string> segments = absl::StrSplit(pointer, '/');
    for (size_t index = 1; found != nullptr && index < segments.size(); ++index)
      found = part_named(*found, segments[index]);
    return found;
  };
  const auto encoded = boost::urls::make_pct_string_view(reference);
  const Json* schema = follow(reference);
  if (schema == nullptr && encoded) schema = follow(encoded->decode());
  if (schema == nullptr) {
    throw JsonError(fmt::format("$ref {} must name one of this schema's own definitions, or another part of it",
                                in_quotes(reference)));
  }
  Node& node = node_of(*schema);
  node.is_referenced = true;
  return node;
}

std::shared_ptr<const Pattern> Compiler::pattern(const std::string& source) {
  std::shared_ptr<const Pattern> compiled = Pattern::compile(source);
  pattern_size_ += compiled->size();
  if (pattern_size_ > kMostPatternSize) throw JsonError("its patterns are too large; use smaller counts of repetition");
  return compiled;
}

}  // namespace kslate::schema
