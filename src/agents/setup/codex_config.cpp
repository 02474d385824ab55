#include "agents/setup/codex_config.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <toml++/toml.h>

#include <set>

#include "base/text.h"

namespace kslate::agents {
namespace {

constexpr std::string_view kServers = "mcp_servers";

toml::table table_of(std::string_view text) try { return toml::parse(text); } catch (const toml::parse_error& error) {
  throw std::runtime_error(fmt::format("line {}: {}", error.source().begin.line, error.description()));
}

/// Numbers and dates become null, since nothing here reads them.
Json json_of(const toml::node& node) {
  if (const toml::table* table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [name, member] : *table) object.add(name.str(), json_of(member));
    return object;
  }
  if (const toml::array* array = node.as_array()) {
    Json::Array items;
    for (const toml::node& item : *array) items.push_back(json_of(item));
    return items;
  }
  if (node.is_boolean()) return node.as_boolean()->get();
  return node.is_string() ? Json(node.as_string()->get()) : Json();
}

void add_lines_of(const toml::node& node, std::set<size_t>& lines) {
  const toml::table* table = node.as_table();
  const toml::source_region& region = node.source();
  if (table == nullptr || table->is_inline()) {
    for (size_t line = region.begin.line; line <= region.end.line; ++line) lines.insert(line);
    return;
  }
  lines.insert(region.begin.line);
  for (const auto& [name, member] : *table) add_lines_of(member, lines);
}

toml::table all_but_server(std::string_view text, std::string_view name) {
  toml::table table = table_of(text);
  if (toml::table* servers = table[kServers].as_table()) {
    servers->erase(name);
    if (servers->empty()) table.erase(kServers);
  }
  return table;
}

}  // namespace

Json parse_toml(std::string_view text) { return json_of(table_of(text)); }

Json toml_server(std::string_view text, std::string_view name) {
  const toml::table table = table_of(text);
  const toml::node* server = table[kServers][name].node();
  return server != nullptr ? json_of(*server) : Json();
}

std::string with_toml_server(std::string text, std::string_view name, const Json& server) {
  const toml::table before = table_of(text);
  if (const auto servers = before[kServers]; servers && (!servers.is_table() || servers.as_table()->is_inline()))
    throw std::runtime_error("its mcp_servers is written on one line; write each server as [mcp_servers.NAME]");
  const std::string newline = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  const bool ends_line = text.empty() || text.ends_with('\n');
  if (!text.empty()) text += ends_line ? newline : newline + newline;
  text += fmt::format("[{}.{}]{}", kServers, name, newline);
  for (const auto& [key, value] : server.as_object()) text += fmt::format("{} = {}{}", key, compact(value), newline);
  return ends_line ? text : text.substr(0, text.size() - newline.size());
}

std::string without_toml_server(const std::string& text, std::string_view name) {
  const toml::table table = table_of(text);
  std::set<size_t> dropped;
  add_lines_of(*table[kServers][name].node(), dropped);
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  // The blank line before the table came with it.
  if (const size_t above = *dropped.begin() - 1; above > 0 && is_blank(lines[above - 1])) dropped.insert(above);
  std::string rest;
  for (size_t line = 1; line <= lines.size(); ++line) {
    if (!dropped.contains(line)) rest += lines[line - 1] + (line < lines.size() ? "\n" : "");
  }
  if (!text.ends_with('\n') && rest.ends_with('\n')) rest.resize(rest.size() - (rest.ends_with("\r\n") ? 2 : 1));
  if (all_but_server(rest, name) != all_but_server(text, name))
    throw std::runtime_error("its server kslate shares a line with other settings; remove it by hand");
  return rest;
}

}  // namespace kslate::agents
