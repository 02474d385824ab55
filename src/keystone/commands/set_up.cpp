#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "keystone/actions/reviewing.h"
#include "keystone/commands/commands.h"
#include "keystone/settings.h"
#include "keystone/web_api.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

bool has_rows(const Workspace& workspace, std::string_view owner) {
  if (!workspace.gateway_of(owner).empty() || !workspace.has_local_store(owner)) return false;
  return Session(workspace, owner, {}, {owner}).store(owner).ask({.op = op<api::VerifyStore>()}).at("rows").as_int64() >
         0;
}

/// The command runs in a fresh work tree. So if its script is here but not in git, it gets the script's full path.
std::string anchored(const Git& git, const std::string& command) {
  static const RE2 script(R"(^((?:(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl)\s+(?:-\w+\s+)*)?([\w./+-]+)(\s|$))");
  std::string interpreter;
  std::string file;
  if (!RE2::PartialMatch(command, script, &interpreter, &file) || file.starts_with('/') ||
      !std::filesystem::is_regular_file(file))
    return command;
  const bool is_on_path = interpreter.empty() && file.find('/') == std::string::npos;
  const bool is_tracked = git.attempt({"ls-files", "--error-unmatch", "--", file}).status == 0;
  if (is_on_path || is_tracked) return command;
  return interpreter + terminal::shell_word(std::filesystem::absolute(file).lexically_normal()) +
         command.substr(interpreter.size() + file.size());
}

/// The settings with what the flags change in them.
Settings settings_in(const Workspace& workspace, const Input& input) {
  Settings settings = settings_of(workspace);
  for (const char* flag : {"--agent", "--check"}) {
    if (std::ranges::any_of(input.all(flag), is_blank))
      throw terminal::UsageError(fmt::format("{} needs a command", flag));
  }
  if (input.all("--check").size() > kMostChecks / 2)
    throw terminal::UsageError(fmt::format("give up to {} of --check", kMostChecks / 2));
  const Git git = workspace.git();
  if (input.has("--agent")) settings.agent = anchored(git, input.text("--agent"));
  if (input.has("--check")) {
    settings.checks.clear();
    settings.masked.clear();
  }
  for (const std::string& given : input.all("--check")) {
    const std::string check = anchored(git, given);
    if (settings.masked.emplace(check, masked_commands({check}).front()).second) settings.checks.push_back(check);
  }
  settings.retries = input.count("--retries").value_or(settings.retries);
  settings.timeout_seconds = input.seconds("--timeout", std::to_string(settings.timeout_seconds));
  if (input.has("--remote")) git.check_remote(input.text("--remote"));
  if (input.has("--target")) git.check_branch_name(input.text("--target"));
  if (input.text("--remote", settings.remote) != settings.remote ||
      input.text("--target", settings.target) != settings.target) {
    settings.remote = input.text("--remote", settings.remote);
    settings.target = input.text("--target");
    settings.since.clear();
  }
  try {
    settings = completed(workspace, settings);
  } catch (const std::runtime_error&) {
    // The owners work without a remote, but an agent's changes do not.
    if (input.has("--agent") || input.has("--target")) throw;
  }
  if (settings.since.empty() && (input.has("--agent") || input.has("--target")))
    throw std::runtime_error(fmt::format("{} has no {}; push it first", settings.remote,
                                         settings.target.empty() ? "default branch" : "branch " + settings.target));
  return settings;
}

Texts lines_after_init(const Workspace& workspace, const Settings& settings) {
  const std::string opening = fmt::format("{} owners are set up in {}.", owners().size(), workspace.folder().string());
  if (settings.agent.empty() && settings.checks.empty())
    return {opening + " Next: keystone init --agent CMD --check CMD"};
  Texts lines{opening, fmt::format("  target: {} on {}", settings.target, settings.remote)};
  if (!settings.agent.empty()) lines.push_back("  agent:  " + masked_commands({settings.agent}).front());
  for (const std::string& check : settings.required_checks()) lines.push_back("  check:  " + check);
  lines.emplace_back(settings.checks.empty() ? "Next: keystone init --check CMD"
                                             : "Next: keystone add ID 'what to do'");
  return lines;
}

Outcome init(const Input& input) {
  const Workspace workspace = Workspace::locate();
  const Settings settings = settings_in(workspace, input);
  std::map<std::string_view, std::string> gateways;
  for (const std::string& pair : input.all("--gateway")) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(pair, absl::MaxSplits('=', 1));
    const std::string url = checked_base_url("--gateway, after OWNER=,", parts.second);
    const std::string_view owner = owner_named(parts.first).name;
    if (has_rows(workspace, owner) && !input.has("--moved")) {
      throw std::runtime_error(
          fmt::format("{} has records in {}; serve or migrate that store at the gateway, then add --moved", owner,
                      workspace.folder_of(owner).string()));
    }
    gateways[owner] = url;
  }
  // Written last, so that a first init that was cut short can be finished.
  const auto complete = workspace.folder() / kInitializedFile;
  for (const Owner& owner : owners()) {
    const bool has_place = gateways.contains(owner.name) || !workspace.gateway_of(owner.name).empty() ||
                           workspace.has_local_store(owner.name);
    if (has_place || !std::filesystem::exists(complete) || input.has("--recreate")) continue;
    throw std::runtime_error(
        fmt::format("the store of {} is missing; restore it, or start it empty with --recreate", owner.name));
  }
  workspace.create();
  save(workspace, settings);
  for (const auto& [owner, url] : gateways) workspace.point_at_gateway(owner, url);
  Json::Array places;
  for (const Owner& owner : owners()) {
    const std::string url = workspace.gateway_of(owner.name);
    if (url.empty()) create_store(workspace, owner);
    places.push_back(
        Json::object({{"owner", owner.name}, {"store", url.empty() ? ".keystone/" + std::string(owner.name) : url}}));
  }
  File(complete, O_WRONLY | O_CREAT).sync();
  return {Json::object({{"owners", places}, {"remote", settings.remote}, {"target", settings.target}}),
          lines_after_init(workspace, settings)};
}

Outcome policy(const Input& input) {
  std::string text;
  for (const Owner& owner : owners()) text += input.has("OWNER") ? "" : policy_of(owner);
  for (const std::string& name : input.all("OWNER")) text += policy_of(owner_named(name));
  return {Json::object({{"policy", text}}), absl::StrSplit(text, '\n', absl::SkipEmpty())};
}

}  // namespace

void add_set_up(Commands& commands) {
  commands.push_back(
      {"",
       "init",
       "Set Keystone up in this repository, or change its settings",
       {{"--agent", "claude, codex, gemini, or a shell command that reads its instructions", Argument::kOptional},
        {"--check", "A shell command that every change must pass; may be repeated", Argument::kMany},
        {"--remote", "The remote (default: the only one, or origin)", Argument::kOptional},
        {"--target", "The branch that changes land on (default: the remote's default)", Argument::kOptional},
        {"--retries", "How often failed checks go back to the agent (default: 2)", Argument::kOptional},
        {"--timeout", "The time limit of a run, and of a check (default: 2h)", Argument::kOptional},
        {"--gateway", "OWNER=URL: keep that owner's records at a gateway; may be repeated", Argument::kMany},
        {"--recreate", "Replace a lost store by an empty one", Argument::kFlag},
        {"--moved", "The gateway already has the records of the owner's local store", Argument::kFlag}},
       init,
       kPerson});
  commands.push_back(
      {"", "policy", "Print the owners' classes, for a gateway", {{"OWNER", "Only these", Argument::kMany}}, policy});
}

}  // namespace kslate::keystone
