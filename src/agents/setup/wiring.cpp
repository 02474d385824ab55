#include "agents/setup/wiring.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <variant>

#include "agents/setup/codex_config.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

constexpr int kTimeoutSeconds = 10;
/// Codex warns of a longer one.
constexpr int kCodexEndSeconds = 3;
constexpr int kMillisecondsInSecond = 1000;
constexpr std::string_view kNewCursorHooks = "{\n  \"version\": 1\n}\n";

/// The name of an object's member, or the index of an array's item.
using Path = std::vector<std::variant<std::string, size_t>>;

std::string hook_command(const Host& host) { return fmt::format("kslate hook {}", host.name); }

Json handler_for(const Host& host, const HostEvent& event) {
  // Hosts say little or nothing of a hook that could not be run.
  const Json warning =
      Json::object({{host.dialect == Host::kCursor ? "user_message" : "systemMessage",
                     "kslate: the guard is off, since the kslate program did not run. Is it on the PATH?"}});
  const std::string command = fmt::format("{} || echo '{}'", hook_command(host), compact(warning));
  const int seconds = host.name == "codex" && event.name == "SessionEnd" ? kCodexEndSeconds : kTimeoutSeconds;
  if (host.dialect == Host::kCursor) return Json::object({{"command", command}, {"timeout", seconds}});
  Json handler = Json::object({{"type", "command"}, {"command", command}, {"timeout", seconds}});
  // Gemini CLI shows the whole command of a hook that has no name.
  return host.dialect == Host::kGemini ? handler.set("timeout", seconds * kMillisecondsInSecond).add("name", "kslate")
                                       : handler;
}

JsonSpan scan_settings(std::string_view text) {
  if (!is_utf8(text)) throw std::runtime_error("it is not UTF-8; save it as UTF-8");
  JsonSpan root = scan_json(is_blank(without_bom(text)) ? "{}" : text);
  if (!root.is_object()) throw std::runtime_error("it must hold a JSON object");
  return root;
}

const JsonSpan& span_at(const JsonSpan& root, const Path& path) {
  const JsonSpan* span = &root;
  for (const auto& step : path)
    span = step.index() == 0 ? span->find(std::get<std::string>(step)) : &span->items.at(std::get<size_t>(step));
  return *span;
}

/// Adds `value` as the member `name` of the object `section` or, with `is_listed`, to the array that that member is.
std::string added(std::string text, const std::string& section, std::string_view name, const Json& value,
                  bool is_listed) {
  if (is_blank(without_bom(text))) text = "{}\n";
  const JsonSpan root = scan_settings(text);
  const Json member = is_listed ? Json(Json::Array(1, value)) : value;
  const JsonSpan* outer = root.find(section);
  if (outer == nullptr) return with_item(text, root, section, Json::object().add(name, member));
  if (!outer->is_object()) throw std::runtime_error(fmt::format("its \"{}\" must be an object", section));
  const JsonSpan* list = outer->find(name);
  if (list == nullptr) return with_item(text, *outer, name, member);
  if (!list->is_array()) throw std::runtime_error(fmt::format("its \"{}\" must be an array", name));
  return with_item(text, *list, "", value);
}

/// Removes the item, with the containers that hold nothing else. A group of hooks goes with its last hook.
std::string removed(const std::string& text, Path path) {
  const JsonSpan root = scan_settings(text);
  for (;; path.pop_back()) {
    const JsonSpan& container = span_at(root, {path.begin(), path.end() - 1});
    const bool is_group = container.is_object() && path.size() > 2;
    if (path.size() > 1 && (container.items.size() == 1 || is_group)) continue;
    const std::string rest = without_item(text, container, span_at(root, path));
    return rest == "{\n}\n" ? "" : rest;
  }
}

bool is_own_server(const Json& server) {
  const Json* words = server.find("args");
  return words != nullptr && words->is_array() && std::ranges::count(words->as_array(), Json("--host")) > 0;
}

/// Null if the text has no server of kslate's name.
Json server_in(const Host& host, std::string_view text) {
  if (host.servers_file.ends_with(".toml")) return toml_server(text, kServerName);
  const JsonSpan root = scan_settings(text);
  const JsonSpan* servers = root.find("mcpServers");
  const JsonSpan* server = servers != nullptr ? servers->find(kServerName) : nullptr;
  return server != nullptr ? server->value() : Json();
}

}  // namespace

std::vector<WiredHook> hooks_in(const Host& host, std::string_view text) {
  const JsonSpan root = scan_settings(text);
  const JsonSpan* events = root.find("hooks");
  std::vector<WiredHook> found;
  if (events == nullptr || !events->is_object()) return found;
  for (const JsonSpan& event : events->items) {
    const std::string name = parse_json(event.key).as_string();
    if (!event.is_array() || events->find(name) != &event) continue;
    for (size_t group = 0; group < event.items.size(); ++group) {
      // Cursor has no groups.
      const JsonSpan* listed = event.items[group].find("hooks");
      const std::span<const JsonSpan> handlers =
          listed != nullptr ? std::span(listed->items) : std::span(&event.items[group], 1);
      for (size_t index = 0; index < handlers.size(); ++index) {
        if (handlers[index].string_at("command").find(hook_command(host)) != std::string::npos)
          found.push_back({name, group, index, handlers[index].value()});
      }
    }
  }
  return found;
}

std::string with_hooks(const Host& host, std::string text) {
  if (host.dialect == Host::kCursor && is_blank(without_bom(text))) text = kNewCursorHooks;
  const std::vector<WiredHook> present = hooks_in(host, text);
  for (const HostEvent& event : host.events) {
    if (std::ranges::count(present, event.name, &WiredHook::event) > 0) continue;
    const Json handler = handler_for(host, event);
    text = added(std::move(text), "hooks", event.name,
                 host.dialect == Host::kCursor ? handler : Json::object({{"hooks", Json::Array(1, handler)}}), true);
  }
  return text;
}

std::string without_hooks(const Host& host, std::string text) {
  for (std::vector<WiredHook> left; !(left = hooks_in(host, text)).empty();) {
    Path path{"hooks", left[0].event, left[0].group};
    if (span_at(scan_settings(text), path).find("hooks") != nullptr) path.insert(path.end(), {"hooks", left[0].index});
    text = removed(text, path);
    if (text == kNewCursorHooks) return "";
  }
  return text;
}

std::string with_server(const Host& host, std::string text) {
  const Json present = server_in(host, text);
  if (is_own_server(present)) return text;
  if (!present.is_null())
    throw std::runtime_error(
        "it has an MCP server named kslate that `kslate setup` did not write; rename or remove that");
  Json server = Json::object({{"command", "kslate"}, {"args", Json::Array{"mcp", "--host", host.name}}});
  if (host.servers_file.ends_with(".toml")) return with_toml_server(std::move(text), kServerName, server);
  // Gemini CLI would ask before each call of a task tool. The other hosts' hooks allow them.
  if (host.dialect == Host::kGemini) server.add("trust", true);
  return added(std::move(text), "mcpServers", kServerName, server, false);
}

std::string without_server(const Host& host, std::string text) {
  if (!is_own_server(server_in(host, text))) return text;
  if (host.servers_file.ends_with(".toml")) return without_toml_server(text, kServerName);
  return removed(text, {"mcpServers", std::string(kServerName)});
}

}  // namespace kslate::agents
