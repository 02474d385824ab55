// Codex's config.toml. Each function throws, naming the line, if the text is not TOML.
#pragma once

#include "json/json.h"

namespace kslate::agents {

Json parse_toml(std::string_view text);

/// Null if there is no MCP server of that name.
Json toml_server(std::string_view text, std::string_view name);
/// The members of `server` must be strings, or arrays of them.
std::string with_toml_server(std::string text, std::string_view name, const Json& server);
std::string without_toml_server(const std::string& text, std::string_view name);

}  // namespace kslate::agents
