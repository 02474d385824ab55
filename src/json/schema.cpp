#include "json/schema.h"

#include <algorithm>

#include "base/text.h"
#include "json/schema_keywords.h"

namespace kslate {
namespace {

constexpr size_t kMostIndirection = 32;
constexpr size_t kMessageBytes = 400;

/// The most nodes that can follow this one without a step into the value. A loop of those would never finish.
size_t indirection_of(const schema::Node& node, size_t depth, std::map<const schema::Node*, size_t>& known) {
  const auto found = known.find(&node);
  size_t most = found == known.end() ? 0 : found->second;
  if (depth + most > kMostIndirection)
    throw JsonError("a $ref leads back to itself, or references are nested too deeply");
  if (found != known.end()) return most;
  for (const schema::Node* next : node.in_place) most = std::max(most, 1 + indirection_of(*next, depth + 1, known));
  return known[&node] = most;
}

}  // namespace

struct Schema::Compiled : schema::Compiler {
  using Compiler::Compiler;
};

Schema::Schema(Json document) : document_(std::move(document)), compiled_(std::make_shared<Compiled>(document_)) {
  std::map<const schema::Node*, size_t> known;
  for (const schema::Node& node : compiled_->nodes()) indirection_of(node, 0, known);
}

size_t Schema::pattern_size() const { return compiled_->pattern_size(); }

const std::string& Schema::unknown_keyword() const { return compiled_->unknown_keyword(); }

std::optional<std::string> Schema::violation(const Json& value) const {
  schema::Run run(value);
  try {
    if (run.passes(compiled_->root(), value)) return std::nullopt;
  } catch (const schema::TooCostly&) {
    return "checking it would take too many steps; send a smaller value, or simplify the schema";
  }
  return printable(utf8_prefix(run.fault(), kMessageBytes));
}

}  // namespace kslate
