#include "agents/setup/doctor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <set>

#include "agents/guard/guard.h"
#include "agents/setup/codex_config.h"
#include "agents/setup/setup.h"
#include "agents/setup/wiring.h"
#include "base/crypto.h"
#include "base/environment.h"
#include "base/process.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

/// Null if any step is missing.
Json value_at(const Json& root, std::initializer_list<std::string_view> path) {
  const Json* value = &root;
  for (const std::string_view name : path) value = value != nullptr ? value->find(name) : nullptr;
  return value != nullptr ? *value : Json();
}

Json settings_of(const fs::path& file) try {
  const std::string text = settings_in(file);
  if (file.extension() == ".toml") return parse_toml(text);
  return is_blank(as_utf8(text)) ? Json() : scan_json(text).value();
} catch (const std::runtime_error& error) {
  throw std::runtime_error(fmt::format("{}: {}", file.string(), error.what()));
}

/// The folder of the user's own settings for a host.
fs::path user_folder(const char* variable, std::string_view usual) {
  return environment(variable).empty() ? fs::path(environment("HOME")) / usual : fs::path(environment(variable));
}

bool is_wired(const Host& host, const fs::path& top) {
  const auto is_done = [&](std::string_view file, auto edit) {
    try {
      const std::string text = settings_in(top / file);
      return edit(host, text) == text;
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}: {}", file, error.what()));
    }
  };
  return is_done(host.hooks_file, with_hooks) && is_done(host.servers_file, with_server);
}

std::string snake_case(std::string_view name) {
  std::string words;
  for (const char letter : name) {
    if (absl::ascii_isupper(letter) && !words.empty()) words += '_';
    words += absl::ascii_tolower(letter);
  }
  return words;
}

/// Codex trusts a hook by its place in its file, and a hash of what it does.
bool is_trusted(const WiredHook& hook, const fs::path& file, const Json& config) {
  const std::string event = snake_case(hook.event);
  const Json handler = Json::object({{"async", false},
                                     {"command", hook.handler.at("command")},
                                     {"timeout", value_at(hook.handler, {"timeout"})},
                                     {"type", "command"}});
  const std::string hash =
      sha256_hex(compact(Json::object({{"event_name", event}, {"hooks", Json::Array(1, handler)}})));
  const Json state =
      value_at(config, {"hooks", "state", fmt::format("{}:{}:{}:{}", file.string(), event, hook.group, hook.index)});
  return state.text("trusted_hash") == "sha256:" + hash && value_at(state, {"enabled"}) != Json(false);
}

std::string codex_fault(const Host& host, const WorkTree& tree) {
  // In a linked work tree, Codex takes its hooks from the main one.
  const fs::path main = tree.shared.filename() == ".git" ? tree.shared.parent_path() : tree.top;
  const std::vector<WiredHook> hooks = hooks_in(host, settings_in(main / host.hooks_file));
  if (hooks.empty()) return fmt::format("it takes its hooks from {}; run `kslate setup` there too", main.string());
  const Json config = settings_of(user_folder("CODEX_HOME", ".codex") / "config.toml");
  const auto trusts = [&](const fs::path& folder) {
    return value_at(config, {"projects", folder.native(), "trust_level"}) == Json("trusted");
  };
  const bool trusts_hooks = std::ranges::all_of(
      hooks, [&](const WiredHook& hook) { return is_trusted(hook, main / host.hooks_file, config); });
  if ((trusts(main) || trusts(tree.top)) && trusts_hooks) return "";
  return "it skips hooks until you trust them. Start `codex` here, trust the folder, and trust kslate's hooks under "
         "/hooks";
}

/// Why a host whose files are wired would still not run the hooks; empty if it would.
std::string fault_of(const Host& host, const WorkTree& tree) {
  if (host.name == "codex") return codex_fault(host, tree);
  if (host.dialect == Host::kCursor) return "";
  const bool is_claude = host.dialect == Host::kClaude;
  // The first file that has the setting decides.
  std::vector<fs::path> files{tree.top / host.hooks_file};
  if (is_claude) files.insert(files.begin(), tree.top / ".claude/settings.local.json");
  files.push_back(
      (is_claude ? user_folder("CLAUDE_CONFIG_DIR", ".claude") : user_folder("GEMINI_CLI_HOME", "") / ".gemini") /
      "settings.json");
  for (const fs::path& file : files) {
    const Json settings = settings_of(file);
    const Json value =
        is_claude ? value_at(settings, {"disableAllHooks"}) : value_at(settings, {"hooksConfig", "enabled"});
    if (value == Json(is_claude))
      return fmt::format("{} turns all hooks off; remove its {}", file.string(),
                         is_claude ? "disableAllHooks" : "hooksConfig.enabled");
    if (!value.is_null()) break;
  }
  return "";
}

/// A team-mate may be the only one who uses Codex. The other hosts' faults are settings that somebody made here.
bool is_installed(const Host& host) {
  return host.name != "codex" || is_on_path(host.name) || fs::exists(user_folder("CODEX_HOME", ".codex"));
}

/// Nothing for a host that is neither wired nor in use.
std::optional<Finding> examine_host(const Host& host, const WorkTree& tree, std::set<std::string>& files) try {
  if (!is_wired(host, tree.top)) {
    const bool is_partly = !hooks_in(host, settings_in(tree.top / host.hooks_file)).empty();
    if (!is_partly && !is_in_use(host, tree)) return std::nullopt;
    return Finding{is_partly ? kFault : kAdvice, fmt::format("{} is {} wired; run `kslate setup --host {}`", host.title,
                                                             is_partly ? "only partly" : "not", host.name)};
  }
  files.emplace(host.hooks_file);
  files.emplace(host.servers_file);
  if (const std::string fault = fault_of(host, tree); !fault.empty())
    return Finding{is_installed(host) ? kFault : kAdvice, fmt::format("{} is wired, but {}", host.title, fault)};
  return Finding{kFine, fmt::format("{} is wired{}", host.title,
                                    host.dialect == Host::kCursor ? ", though kslate is not tested with it" : "")};
} catch (const std::runtime_error& error) {
  return Finding{kFault, fmt::format("{}: {}", host.title, error.what())};
}

Finding examine_guard(const Project& project) try {
  if (!fs::exists(project.home())) return {kFault, "this clone has no store; run `kslate setup`"};
  const std::optional<SharedGateway> shared = shared_gateway_of(project);
  const std::string identity = probe_guard(project);
  return {kFine, fmt::format("the guard works, as {}, with {}", identity,
                             shared ? "the gateway " + shared->server : "the store in " + project.home().string())};
} catch (const std::runtime_error& error) {
  return {kFault, fmt::format("the guard is off: {}", error.what())};
}

/// The files that a new work tree or clone would lack.
std::vector<std::string> uncommitted(const WorkTree& tree, const std::set<std::string>& files) {
  std::vector<std::string> lacking;
  for (const std::string& file : files) {
    const Finished shown = run_process({.words = {"git", "show", "HEAD:" + file}, .folder = tree.top});
    if (shown.output.find("kslate") == std::string::npos) lacking.push_back(file);
  }
  return lacking;
}

}  // namespace

std::vector<Finding> examine(const Project& project) {
  std::vector<Finding> findings{examine_guard(project)};
  if (is_on_path("kslate")) {
    findings.push_back({kFine, "kslate is on the PATH"});
  } else {
    findings.push_back({kFault, fmt::format("kslate is not on the PATH, where the hosts look for it; add {}",
                                            own_path().parent_path().string())});
  }
  std::set<std::string> files;
  for (const Host& host : hosts()) {
    if (std::optional<Finding> finding = examine_host(host, project.tree, files))
      findings.push_back(std::move(*finding));
  }
  if (files.empty()) findings.push_back({kFault, "no host is wired in this work tree; run `kslate setup`"});
  if (const std::vector<std::string> lacking = uncommitted(project.tree, files); !lacking.empty())
    findings.push_back({kAdvice, fmt::format("commit these, so that other work trees and clones have them: {}",
                                             fmt::join(lacking, " "))});
  return findings;
}

}  // namespace kslate::agents
