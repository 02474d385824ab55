#include "json/schema.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/json.hpp>
#include <cmath>
#include <limits>
#include <set>
#include <valijson/adapters/boost_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/text.h"

namespace kslate {
namespace {

using valijson::adapters::Adapter;
using valijson::adapters::BoostJsonAdapter;

// valijson matches `pattern` and `format` with std::regex, which overflows the stack on long text, checks
// `uniqueItems` in quadratic time, and overflows an integer in `multipleOf`. So three are renamed and checked here,
// and `format` stays an annotation.
constexpr const char* kPattern = "kslate:pattern";
constexpr const char* kMultipleOf = "kslate:multipleOf";
constexpr const char* kUniqueItems = "kslate:uniqueItems";

// valijson ends a string at its first NUL. These bytes count as one character, and are in no valid UTF-8.
constexpr absl::string_view kNul("\0", 1);
constexpr absl::string_view kHiddenNul = "\xc1\x80";

std::string hide_nuls(const std::string& text) { return absl::StrReplaceAll(text, {{kNul, kHiddenNul}}); }
std::string text_of(const Adapter& value) { return absl::StrReplaceAll(value.getString(), {{kHiddenNul, kNul}}); }

bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

boost::json::value to_boost(const Json& value) {
  return std::visit(
      []<class T>(const T& held) -> boost::json::value {
        if constexpr (std::is_same_v<T, Json::Array>) {
          boost::json::array items;
          for (const auto& item : held) items.push_back(to_boost(item));
          return items;
        } else if constexpr (std::is_same_v<T, Json::Object>) {
          boost::json::object members;
          for (const auto& [key, member] : held) members.emplace(hide_nuls(key), to_boost(member));
          return members;
        } else if constexpr (std::is_same_v<T, std::string>) {
          return boost::json::string(hide_nuls(held));
        } else if constexpr (std::is_same_v<T, uint64_t>) {
          return static_cast<double>(held);  // valijson knows only signed integers.
        } else {
          return boost::json::value(held);
        }
      },
      value.storage());
}

Json from_adapter(const Adapter& value) {
  if (value.isArray()) {
    Json::Array items;
    value.applyToArray([&](const Adapter& item) { return items.push_back(from_adapter(item)), true; });
    return items;
  }
  if (value.isObject()) {
    Json members = Json::object();
    value.applyToObject(
        [&](const std::string& key, const Adapter& item) { return members.add(key, from_adapter(item)), true; });
    return members;
  }
  if (value.isString()) return value.getString();
  if (value.isBool()) return value.getBool();
  if (value.isInteger()) return value.getInteger();
  return value.isDouble() ? Json(value.getDouble()) : Json();
}

class Check final : public valijson::constraints::PolyConstraint {
 public:
  Check(std::function<bool(const Adapter&)> holds, std::string failure)
      : holds_(std::move(holds)), failure_(std::move(failure)) {}

  bool validate(const Adapter& target, const std::vector<std::string>& context,
                valijson::ValidationResults* results) const override {
    if (holds_(target)) return true;
    if (results != nullptr) results->pushError(context, failure_);
    return false;
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) Check(*this); }
  size_t sizeOf() const override { return sizeof(Check); }

  std::function<bool(const Adapter&)> holds_;
  std::string failure_;
};

struct PatternBuilder final : valijson::ConstraintBuilder {
  valijson::constraints::Constraint* make(const Adapter& source) const override {
    const auto pattern = std::make_shared<RE2>(text_of(source), RE2::Quiet);
    if (!pattern->ok()) throw JsonError("a pattern is not valid RE2: " + pattern->error());
    return new Check(
        [pattern](const Adapter& text) { return !text.isString() || RE2::PartialMatch(text_of(text), *pattern); },
        "Does not match the pattern " + pattern->pattern());
  }
};

struct UniqueItemsBuilder final : valijson::ConstraintBuilder {
  valijson::constraints::Constraint* make(const Adapter& source) const override {
    return new Check(
        [wanted = source.getBool()](const Adapter& items) {
          std::set<std::string> seen;
          return !wanted || !items.isArray() || items.applyToArray([&](const Adapter& item) {
            return seen.insert(canonical(from_adapter(item))).second;
          });
        },
        "Items are not unique");
  }
};

bool is_multiple(const Json& number, const Json& divisor) {
  if (number.is_int64() && divisor.is_int64()) return number.as_int64() % divisor.as_int64() == 0;
  if (divisor.is_whole_number()) return std::fmod(number.as_double(), divisor.as_double()) == 0;
  // Decimal fractions are rounded on their way in: 19.99 / 0.01 is just short of 1999.
  const double quotient = number.as_double() / divisor.as_double();
  return std::abs(quotient - std::round(quotient)) <= 4 * std::numeric_limits<double>::epsilon() * std::abs(quotient);
}

struct MultipleOfBuilder final : valijson::ConstraintBuilder {
  valijson::constraints::Constraint* make(const Adapter& source) const override {
    const Json divisor = from_adapter(source);
    if (!divisor.is_number() || divisor.as_double() <= 0) throw JsonError("multipleOf must be a number above 0");
    return new Check(
        [divisor](const Adapter& value) { return !value.isNumber() || is_multiple(from_adapter(value), divisor); },
        "Is no multiple of " + compact(divisor));
  }
};

/// Calls `visit` on each schema that a keyword's value holds.
template <class Value, class Visit>
void each_subschema(std::string_view keyword, Value& value, Visit visit) {
  if (among(keyword, {"properties", "definitions", "$defs", "dependencies"})) {
    for (auto& member : value.as_object()) {
      if (!member.second.is_array()) visit(member.second);
    }
  } else if (among(keyword, {"allOf", "anyOf", "oneOf"}) || (keyword == "items" && value.is_array())) {
    for (auto& item : value.as_array()) visit(item);
  } else if (among(keyword, {"items", "additionalItems", "additionalProperties", "contains", "propertyNames", "not",
                             "if", "then", "else"})) {
    visit(value);
  }
}

const Json* resolve(const Json& root, const std::string& reference) {
  if (reference == "#") return &root;
  for (const std::string section : {"definitions", "$defs"}) {
    const std::string prefix = "#/" + section + "/";
    const Json* named = reference.starts_with(prefix) ? root.find(section) : nullptr;
    if (const Json* target = named != nullptr ? named->find(reference.substr(prefix.size())) : nullptr) return target;
  }
  throw JsonError(fmt::format("$ref {} must name one of this schema's own definitions", in_quotes(reference)));
}

/// A schema that leads back to itself without stepping into the value would never finish.
void refuse_loops(const Json& root, const Json& schema, size_t depth) {
  constexpr size_t kMaxIndirection = 32;
  if (depth > kMaxIndirection) throw JsonError("a $ref leads back to itself");
  if (!schema.is_object()) return;
  for (const auto& [keyword, value] : schema.as_object()) {
    if (keyword == "$ref") refuse_loops(root, *resolve(root, value.as_string()), depth + 1);
    if (among(keyword, {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies"})) {
      each_subschema(keyword, value, [&](const Json& inner) { refuse_loops(root, inner, depth + 1); });
    }
  }
}

void prepare(const Json& root, Json& schema) {
  if (schema.is_bool()) return;
  if (!schema.is_object()) throw JsonError("a schema must be a mapping");
  refuse_loops(root, schema, 0);
  for (const char* annotation : {"format", "$id", "id"}) schema.erase(annotation);
  for (auto& [keyword, value] : schema.as_object()) {
    if (among(keyword, {"patternProperties", "prefixItems", "unevaluatedItems", "unevaluatedProperties", "minContains",
                        "maxContains", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"})) {
      throw JsonError(fmt::format("the keyword '{}' is not supported", keyword));
    }
    each_subschema(keyword, value, [&](Json& inner) { prepare(root, inner); });
    if (keyword == "pattern") keyword = kPattern;
    if (keyword == "multipleOf") keyword = kMultipleOf;
    if (keyword == "uniqueItems") keyword = kUniqueItems;
  }
  // valijson skips a $ref's siblings.
  if (const Json* reference = schema.find("$ref"); reference != nullptr && schema.as_object().size() > 1) {
    Json::Array all = schema.find("allOf") != nullptr ? schema.at("allOf").as_array() : Json::Array{};
    all.push_back(Json::object({{"$ref", *reference}}));
    schema.set("allOf", std::move(all)).erase("$ref");
  }
}

}  // namespace

struct Schema::Compiled {
  valijson::Schema schema;
};

Schema::Schema(Json document) : document_(std::move(document)) {
  Json prepared = document_;
  prepare(document_, prepared);
  const auto compiled = std::make_shared<Compiled>();
  valijson::SchemaParser parser;
  parser.addConstraintBuilder(kPattern, new PatternBuilder);
  parser.addConstraintBuilder(kMultipleOf, new MultipleOfBuilder);
  parser.addConstraintBuilder(kUniqueItems, new UniqueItemsBuilder);
  try {
    const auto source = to_boost(prepared);
    parser.populateSchema(BoostJsonAdapter(source), compiled->schema);
  } catch (const std::exception& error) {
    throw JsonError(error.what());
  }
  compiled_ = compiled;
}

std::optional<std::string> Schema::violation(const Json& value) const {
  const auto target = to_boost(value);
  valijson::ValidationResults results;
  if (valijson::Validator().validate(compiled_->schema, BoostJsonAdapter(target), &results)) return std::nullopt;
  valijson::ValidationResults::Error first;
  if (!results.popError(first)) return "the schema allows no value";
  first.context.front() = "value";
  constexpr size_t kMaxBytes = 400;
  return printable(utf8_prefix(fmt::format("{}: {}", fmt::join(first.context, ""), first.description), kMaxBytes));
}

}  // namespace kslate
