#include "agents/project/project.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "agents/project/policy.h"
#include "agents/project/signing_folder.h"
#include "api/reads.h"
#include "base/process.h"
#include "json/codec.h"
#include "model/limits.h"
#include "model/names.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSharedGatewayFile = "gateway.json";

}  // namespace

std::optional<Project> Project::find(const fs::path& folder) {
  for (auto tree = work_tree_of(folder); tree; tree = work_tree_of(tree->top.parent_path())) {
    if (Project project{*tree}; fs::exists(project.home())) return project;
  }
  return std::nullopt;
}

Project Project::open(const fs::path& folder) {
  if (std::optional<Project> project = find(folder)) return std::move(*project);
  throw std::runtime_error(work_tree_of(folder) ? "this clone is not set up yet; run `kslate setup`"
                                                : "this is not a git repository; go to one, and run `kslate setup`");
}

std::string new_project_keys() {
  const std::string user = user_name();
  return fmt::format(
      "# Keep this file secret. `kslate keygen team/NAME --agents` makes an entry for another person.\n"
      "keys:\n  - {{ name: team/{}, token: {}, agents: true }}\n",
      is_name(user) ? user : "person", new_token());
}

void create_home(const Project& project) {
  const fs::path home = project.home();
  fs::create_directory(home);
  fs::permissions(home, fs::perms::owner_all);
  if (!fs::exists(home / kPolicyFile)) replace_file(home / kPolicyFile, kProjectPolicy);
  if (!fs::exists(home / kKeysFile)) replace_file(home / kKeysFile, new_project_keys());
  provide_signing_key(home / kSigningFolder);
}

void point_at(const Project& project, const std::optional<SharedGateway>& gateway) {
  const fs::path file = project.home() / kSharedGatewayFile;
  if (gateway) return replace_file(file, pretty(to_json(*gateway)) + '\n');
  fs::remove(file);
}

std::optional<SharedGateway> shared_gateway_of(const Project& project) {
  const fs::path file = project.home() / kSharedGatewayFile;
  if (!fs::exists(file)) return std::nullopt;
  try {
    return from_json<SharedGateway>(parse_json(read_file(file, limits::kBodyBytes)));
  } catch (const JsonError& error) {
    throw std::runtime_error(fmt::format("{}: {}; run `kslate setup --server URL` again", file.string(), error.what()));
  }
}

std::unique_ptr<Client> client_of(const SharedGateway& gateway, std::string_view agent, Duration timeout) {
  const std::string token = agent.empty() ? gateway.token : gateway.token + '/' + std::string(agent);
  return http_client(gateway.server, {.token = token, .ca_file = gateway.ca_file}, timeout);
}

void check_classes(Client& client) {
  for (const char* name : {kTasksClass, kFilesClass, kAgentsClass}) {
    const Reply reply = client.send({.op = op<api::GetClass>(), .class_name = name}, {});
    if (!reply.refusal) continue;
    throw std::runtime_error(
        fmt::format("the gateway does not let your agents use the class {}: {}. It needs the policy "
                    "of `kslate init --template project`, and a key from `kslate keygen team/NAME --agents`",
                    name, reply.refusal->message));
  }
}

SharedGateway ProjectGateway::locate() {
  if (std::optional<SharedGateway> shared = shared_gateway_of(project_)) return std::move(*shared);
  const fs::path home = project_.home();
  if (!fs::exists(home / kPolicyFile) || !fs::exists(home / kKeysFile))
    throw std::runtime_error(fmt::format("{} lacks its policy or keys; run `kslate setup`", home.string()));
  if (!local_) local_.emplace(home);
  return {local_->url(), first_token_in(home)};
}

std::string name_of(std::string_view identity) { return std::string(identity.substr(identity.find_last_of(":/") + 1)); }

}  // namespace kslate::agents
