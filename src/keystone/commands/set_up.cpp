#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "keystone/commands/commands.h"
#include "keystone/web_api.h"

namespace kslate::keystone {
namespace {

bool has_rows(const Workspace& workspace, std::string_view owner) {
  if (!workspace.gateway_of(owner).empty() || !workspace.has_local_store(owner)) return false;
  return Session(workspace, owner, {}, {owner}).store(owner).ask({.op = op<api::VerifyStore>()}).at("rows").as_int64() >
         0;
}

Outcome init(const Input& input) {
  const Workspace workspace = Workspace::locate();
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
  const auto complete = workspace.folder() / "initialized";
  for (const Owner& owner : owners()) {
    const bool has_place = gateways.contains(owner.name) || !workspace.gateway_of(owner.name).empty() ||
                           workspace.has_local_store(owner.name);
    if (has_place || !std::filesystem::exists(complete) || input.has("--recreate")) continue;
    throw std::runtime_error(
        fmt::format("the store of {} is missing; restore it, or start it empty with --recreate", owner.name));
  }
  std::filesystem::create_directories(workspace.folder());
  if (const auto ignore = workspace.folder() / ".gitignore";
      !std::filesystem::exists(ignore) || std::filesystem::is_empty(ignore)) {
    File(ignore, O_WRONLY | O_CREAT, 0644).write("*\n");
  }
  for (const auto& [owner, url] : gateways) workspace.point_at_gateway(owner, url);
  Json::Array places;
  for (const Owner& owner : owners()) {
    const std::string url = workspace.gateway_of(owner.name);
    if (url.empty()) create_store(workspace, owner);
    places.push_back(
        Json::object({{"owner", owner.name}, {"store", url.empty() ? ".keystone/" + std::string(owner.name) : url}}));
  }
  File(complete, O_WRONLY | O_CREAT).sync();
  return {Json::object({{"owners", places}}),
          {fmt::format("{} owners are set up in {}. Next: keystone goal create ID 'why'", places.size(),
                       workspace.folder().string())}};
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
       "Set up the owners' stores in this repository",
       {{"--gateway", "OWNER=URL: keep that owner's records at a gateway; may be repeated", Argument::kMany},
        {"--recreate", "Replace a lost store by an empty one", Argument::kFlag},
        {"--moved", "The gateway already has the records of the owner's local store", Argument::kFlag}},
       init});
  commands.push_back(
      {"", "policy", "Print the owners' classes, for a gateway", {{"OWNER", "Only these", Argument::kMany}}, policy});
}

}  // namespace kslate::keystone
