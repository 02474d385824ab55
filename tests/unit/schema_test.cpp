#include <fmt/format.h>

#include "support.h"

namespace kslate {
namespace {

std::optional<std::string> violation(const std::string& schema, const std::string& value) {
  return Schema(parse_json(schema)).violation(parse_json(value));
}

TEST(Schema, JudgesEachKeyword) {
  struct Case {
    const char* schema;
    const char* good;
    const char* bad;
  };
  const std::vector<Case> cases{
      {R"({"type": ["integer", "null"]})", "18446744073709551615", "1.5"},
      {R"({"enum": [1, {"a": 1, "b": 2}]})", R"({"b": 2, "a": 1.0})", R"("1")"},
      {R"({"const": false})", "false", "0"},
      {R"({"minimum": 2})", "2", "1.9"},
      {R"({"maximum": 9007199254740992})", "9007199254740992", "9007199254740993"},
      {R"({"exclusiveMinimum": 2})", "2.1", "2"},
      {R"({"exclusiveMaximum": 2})", R"("text")", "2"},
      {R"({"multipleOf": 2})", "1e300", "9007199254740993"},
      {R"({"multipleOf": 2})", R"("3")", "2.5"},
      {R"({"multipleOf": 2})", "4", "3"},
      {R"({"multipleOf": 0.01})", "19.99", "19.995"},
      {R"({"minLength": 2})", R"("éé")", R"("é")"},
      {R"({"minLength": 3, "maxLength": 3})", R"("a\u0000c")", R"("ab\u0000c")"},
      {R"({"pattern": "^[a-z]+$"})", R"("ab")", R"("ab\u0000 !")"},
      {R"({"pattern": "^a\\x00b$"})", R"("a\u0000b")", R"("a")"},
      {R"({"enum": ["ok"]})", R"("ok")", R"("ok\u0000x")"},
      {R"({"minItems": 1, "maxProperties": 0})", "[1]", "[]"},
      {R"({"maxItems": 0, "minProperties": 1})", R"({"a": 1})", "{}"},
      {R"({"uniqueItems": true})", R"([1, "1"])", "[[1], [1.0]]"},
      {R"({"items": {"type": "string"}, "additionalItems": false})", R"(["a", "b"])", R"(["a", 1])"},
      {R"({"items": [{"type": "string"}], "additionalItems": false})", R"(["a"])", R"(["a", "b"])"},
      {R"({"items": [{"type": "string"}]})", R"(["a", 1])", "[1]"},
      {R"({"contains": {"const": 1}})", "[2, 1]", "[]"},
      {R"({"additionalProperties": false, "properties": {"a": {}}})", R"({"a": 1})", R"({"a\u0000": 1})"},
      {R"({"additionalProperties": {"type": "string"}})", R"({"a": ""})", R"({"a": 1})"},
      {R"({"required": ["a"]})", R"({"a": null})", R"({"b": 1})"},
      {R"({"propertyNames": {"maxLength": 1}})", R"({"a": 1})", R"({"a": 1, "bb": 1})"},
      {R"({"dependencies": {"a": ["b"]}})", R"({"b": 1})", R"({"a": 1})"},
      {R"({"dependencies": {"a": {"maxProperties": 1}}})", R"({"a": 1})", R"({"a": 1, "b": 1})"},
      {R"({"allOf": [{"minimum": 1}, {"maximum": 2}]})", "2", "3"},
      {R"({"anyOf": [{"minimum": 3}, {"maximum": 1}]})", "1", "2"},
      {R"({"oneOf": [{"minimum": 1}, {"maximum": 2}]})", "3", "2"},
      {R"({"not": {"type": "null"}})", "1", "null"},
      {R"({"if": {"minimum": 5}, "then": {"const": 7}, "else": {"const": 1}})", "7", "6"},
      {R"({"if": {"minimum": 5}, "else": {"const": 1}})", "6", "2"},
      {R"({"$ref": "#/$defs/low", "minimum": 1, "$defs": {"low": {"maximum": 2}}})", "1", "0"},
      {R"({"prefixItems": [{"type": "string"}], "items": {"type": "null"}})", R"(["a", null])", R"(["a", "b"])"},
      {R"({"items": false, "prefixItems": [{"type": "string"}]})", R"(["a"])", "[1]"},
      {R"({"contains": {"const": 1}, "minContains": 2})", "[1, 2, 1]", "[1, 2]"},
      {R"({"contains": {"const": 1}, "minContains": 0, "maxContains": 1})", "[]", "[1, 1]"},
      {R"({"patternProperties": {"^n": {"type": "number"}}})", R"({"n": 1, "s": ""})", R"({"no": ""})"},
      {R"({"additionalProperties": false, "patternProperties": {"^n": {}}})", R"({"n": 1})", R"({"s": 1})"},
      {R"({"patternProperties": {"a": {"minimum": 2}}, "properties": {"a": {"maximum": 2}}})", R"({"a": 2})",
       R"({"a": 1})"},
      {R"({"patternProperties": {"a": {"minimum": 2}}, "properties": {"a": {"maximum": 2}}})", R"({"a": 2})",
       R"({"a": 3})"},
      {R"({"dependentRequired": {"a": ["b"]}})", R"({"a": 1, "b": 1})", R"({"a": 1})"},
      {R"({"dependentSchemas": {"a": {"maxProperties": 1}}})", R"({"a": 1})", R"({"a": 1, "b": 1})"},
      {R"({"pattern": "^(?!\\.)(?!.*\\.\\.)[a-z.]+@[a-z]+$"})", R"("a.b@c")", R"("a..b@c")"},
      {R"({"pattern": "(?<=\\$)\\d$"})", R"("$1")", R"("$1\n")"},
      {R"({"pattern": "^\\u00e9$"})", R"("é")", R"("e")"},
      {R"({"properties": {"a/b": {"maximum": 2}, "c": {"$ref": "#/properties/a~1b"}}})", R"({"c": 2})", R"({"c": 3})"},
      {R"({"$ref": "#/$defs/Page%5Bint%5D", "$defs": {"Page[int]": {"maximum": 2}}})", "2", "3"},
      {R"({"$ref": "#/definitions/low", "definitions": {"low": {"maximum": 2}}})", "2", "3"}};
  for (const auto& [schema, good, bad] : cases) {
    EXPECT_EQ(violation(schema, good), std::nullopt) << schema;
    EXPECT_NE(violation(schema, bad), std::nullopt) << schema;
  }
}

TEST(Schema, NamesThePlaceOfAFault) {
  EXPECT_EQ(violation(R"({"properties": {"a": {"items": {"anyOf": [{"items": false}, true], "minimum": 1}}}})",
                      R"({"a": [[1], 0]})"),
            "value[a][1]: must be at least 1");
}

TEST(Schema, RefusesFaultySchemas) {
  for (const char* schema :
       {R"({"$ref": "#"})", R"({"$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}})", R"({"type": "text"})",
        R"({"minimum": true})", R"({"pattern": "("})", R"({"items": 3})", R"({"unevaluatedItems": false})",
        R"({"pattern": "(a)\\1"})", R"({"contains": {}, "minContains": -1})", R"({"$ref": "other.json"})",
        R"({"$defs": {"unused": {"required": true}}})", R"({"$ref": "#/$defs/none"})"}) {
    EXPECT_THROW(Schema(parse_json(schema)), JsonError) << schema;
  }
}

// Either of these would take some 10^15 steps without remembered verdicts, and is refused past 10^7.
TEST(Schema, JudgesADeepValueByARecursiveSchema) {
  const std::string branch =
      R"({"properties": {"args": {"items": {"$ref": "#"}}, "op": {"const": 1}}, "type": "object"})";
  const std::string schema = fmt::format(R"({{"anyOf": [{0}, {0}, {0}, {{"type": "string"}}]}})", branch);
  for (const auto& [leaf, expected] :
       {std::pair<std::string, std::string>(R"("x")", ""), {"1", "value: must match one of the schemas in `anyOf`"}}) {
    std::string value = leaf;
    for (int depth = 0; depth < 31; ++depth) value = fmt::format(R"({{"args": [{}], "op": 1}})", value);
    EXPECT_EQ(violation(schema, value).value_or(""), expected);
  }
}

TEST(Schema, LoadsAndJudgesReferencesThatFanOut) {
  std::string definitions = R"("d15": {"type": "string"})";
  for (int level = 0; level < 15; ++level) {
    const std::vector<std::string> references(10, fmt::format(R"({{"$ref": "#/$defs/d{}"}})", level + 1));
    definitions += fmt::format(R"(, "d{}": {{"allOf": [{}]}})", level, fmt::join(references, ","));
  }
  const std::string schema = fmt::format(R"({{"$ref": "#/$defs/d0", "$defs": {{{}}}}})", definitions);
  EXPECT_EQ(violation(schema, R"("x")"), std::nullopt);
  EXPECT_EQ(violation(schema, "1"), "value: must be of type string");
}

TEST(Schema, RefusesAValueThatWouldTakeTooManySteps) {
  const std::string schema = fmt::format(R"({{"items": {{"allOf": [{}]}}}})",
                                         fmt::join(std::vector<std::string>(5000, R"({"minimum": 0})"), ","));
  EXPECT_EQ(violation(schema, "[1, 2]"), std::nullopt);
  EXPECT_TRUE(
      violation(schema, fmt::format("[{}]", fmt::join(std::vector(1000, 1), ","))).value().starts_with("checking it"));
}

TEST(Schema, BoundsThePatternsThatBacktrack) {
  const auto judged = [](std::string_view pattern, const std::string& text) {
    return Schema(Json::object({{"pattern", pattern}})).violation(text).value_or("passes");
  };
  EXPECT_TRUE(judged("^(?=a)(a+)+$", std::string(64, 'a') + '!').starts_with("checking it"));
  // Each start is cheap, and there are too many of them.
  EXPECT_TRUE(judged("(?=a*[bc])", std::string(500'000, 'a')).starts_with("checking it"));
  EXPECT_EQ(judged("^(?!.*--)[a-z-]+$", std::string(100'000, 'a')), "passes");
}

TEST(Schema, AnUnknownKeywordFailsAPolicyButNotAStoredClass) {
  const std::string spec = R"({"fields": {"n": {"schema": {"items": {"minimun": 1}}}}})";
  EXPECT_THROW(policy_of(spec), ConfigError);
  EXPECT_EQ(load_spec("old", node_from_json(parse_json(spec), "")).fields.at(0).schema->unknown_keyword(), "minimun");
  EXPECT_NO_THROW(policy_of("{fields: {n: {schema: {title: N, format: date, x-note: 1, properties: {minimun: {}}}}}}"));
}

TEST(PolicyLimits, NameTheirCause) {
  const auto fault_of = [](const std::string& spec) -> std::string {
    try {
      policy_of(spec);
    } catch (const ConfigError& error) {
      return error.what();
    }
    return "";
  };
  const auto fields = [](int count, std::string_view each) {
    std::string text;
    for (int number = 0; number < count; ++number) text += fmt::format("f{}: {}, ", number, each);
    return "{fields: {" + text + "}}";
  };
  const std::string aliases =
      fmt::format("{{fields: {{a: {{description: &s {}}}, b: {{enum: [{}]}}}}}}", std::string(100'000, 'x'),
                  fmt::join(std::vector<std::string>(300, "*s"), ", "));
  EXPECT_EQ(fault_of(fields(1000, "{}")), "");
  for (const auto& [spec, cause] :
       {std::pair<std::string, const char*>(fields(1001, "{}"), "1000 fields"),
        {fields(1, "{description: " + std::string(1 << 20, 'x') + "}"), "1048576 bytes"},
        {fields(1000, R"({schema: {pattern: '\pL{100}'}})"), "patterns"},
        {"{fields: {state: {}}, roles: {r: {}}, checkpoint: {required: [r]}}", "gate nothing"},
        {"{fields: {t: {mode: task, needs: none}}}", "needs names 'none'"},
        {"{fields: {t: {mode: task, priority: p}, p: {type: string}}}", "with the type number"},
        {"{fields: {t: {mode: task, requires: [t]}}}", "requires names 't'"},
        {"{fields: {t: {mode: task, backoff: {first: 2m, most: 1m}}}}", "shorter than its first"},
        {"{fields: {t: {mode: task, lease: 2m, max_lease: 1m}}}", "lease may be 1m at most"},
        {"{fields: {v: {needs: v}}}", "does not apply"},
        {"{fields: {v: {}}, roles: {r: {control: [v]}}}", "not a task"},
        {"{fields: {t: {mode: task, needs: n}, n: {}}, roles: {r: {claim: [t]}}}", "must be able to read 'n'"},
        {"{fields: {v: {schema: elsewhere.json}}}", "only a policy file"},
        {aliases, "aliases"}}) {
    EXPECT_NE(fault_of(spec).find(cause), std::string::npos) << cause;
  }
}

}  // namespace
}  // namespace kslate
