#pragma once

#include <span>

#include "api/operation.h"
#include "json/json.h"

namespace kslate::mcp {

/// An operation, as a model sees it.
struct Tool {
  std::string_view name;
  std::string_view description;
  Op operation;
  /// The names of the tool's arguments. A name that ends in `!` is required.
  std::vector<std::string_view> arguments;
  /// The operation to use instead if the arguments leave out the last part of `operation`'s path.
  Op wider_operation = nullptr;
  /// Default values for the members that the arguments leave out.
  Json::Object defaults;

  std::vector<Parameter> parameters() const;
  /// Whether it replaces or uses up something, as MCP's `destructiveHint` means it.
  bool is_destructive() const;
};

/// Null if there is no such tool.
const Tool* find_tool(std::string_view name);

std::vector<std::string_view> tool_names();

/// The names that kslate's tools and operations take as arguments.
const std::vector<std::string_view>& argument_names();

/// Every tool with its schema, in the forms that all model providers accept.
Json describe_tools();

/// How to work with the tools, for a model's system prompt.
std::string_view instructions();

}  // namespace kslate::mcp
