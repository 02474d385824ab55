#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "agents/project/policy.h"
#include "agents/project/project.h"
#include "agents/project/signing_folder.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/templates.h"
#include "identity/api_keys.h"
#include "policy/policy.h"

namespace kslate::cli {
namespace {

namespace fs = std::filesystem;

using agents::kKeysFile;
using agents::kPolicyFile;
using agents::new_token;

void print_serve_step(const Input& input, const fs::path& policy, const fs::path& keys) {
  print_line(fmt::format("Wrote {}, {} and {}/. Start the gateway:", policy.string(), keys.string(),
                         (keys.parent_path() / agents::kSigningFolder).string()));
  print_line(fmt::format("  {} serve --policy {} --apikeys {}", shell_word(input.text(kProgramName)),
                         shell_word(policy), shell_word(keys)),
             Colour::kBold);
}

void print_next_step(const Input& input, const std::string& token) {
  const bool is_project = input.text("--template") == "project";
  if (input.text("--template") == "langgraph") {
    print_line("Then, where your graph runs with KslateSaver or KslateStore:");
    return print_line(fmt::format("  export KSLATE_APIKEY={}", token), Colour::kBold);
  }
  print_line(is_project ? "Then, in each clone:" : "Then write, in another terminal:");
  print_line(fmt::format("  export KSLATE_APIKEY={}", token), Colour::kBold);
  print_line(fmt::format("  {} {}", shell_word(input.text(kProgramName)),
                         is_project ? "setup --server http://127.0.0.1:8080"
                                    : "put tasks/t1 plan 'drain the node' --expected-version 0"),
             Colour::kBold);
}

/// The template's policy, and its keys file.
std::pair<std::string_view, std::string> files_of(const std::string& layout) {
  if (layout == "project") return {agents::kProjectPolicy, agents::new_project_keys()};
  const bool for_mcp = layout == "tasks";
  std::string keys = "# Keep this file secret. `kslate keygen NAME` makes an entry that holds only a hash.\nkeys:\n";
  for (const char* name : for_mcp ? std::vector{"agent", "operator"} : std::vector{"agent/a", "agent/b", "operator"})
    keys += fmt::format("  - {{ name: {}, token: {} }}\n", name, new_token());
  if (layout == "langgraph") return {kLangGraphPolicy, keys};
  return {for_mcp ? kTasksPolicy : kStarterPolicy, keys};
}

/// Only the JSON goes to standard output, so that it can be saved as the host's file.
void print_host_config(const std::string& folder) {
  fmt::print(stderr, "Wrote {} and {} in {}. Give this to each agent's MCP host:\n", kPolicyFile, kKeysFile,
             printable(folder));
  const Json server = Json::object({{"command", own_path().string()}, {"args", Json::Array{"mcp", "--local", folder}}});
  print_json(Json::object({{"mcpServers", Json::object({{"kslate", server}})}}));
}

void init(const Input& input) {
  const fs::path folder = input.text("DIR", ".");
  const fs::path policy = (folder / kPolicyFile).lexically_normal();
  const fs::path keys = (folder / kKeysFile).lexically_normal();
  for (const fs::path& path : {policy, keys}) {
    if (fs::exists(path))
      throw std::runtime_error(fmt::format("{} already exists, so nothing was written", path.string()));
  }
  const auto [policy_text, keys_text] = files_of(input.text("--template"));
  fs::create_directories(folder);
  File(policy, O_WRONLY | O_CREAT | O_EXCL, 0644).write(policy_text);
  File(keys, O_WRONLY | O_CREAT | O_EXCL).write(keys_text);
  agents::keep_out_of_git(folder);
  agents::provide_signing_key(folder / agents::kSigningFolder);
  if (input.text("--template") == "tasks") return print_host_config(fs::canonical(folder));
  print_serve_step(input, policy, keys);
  print_next_step(input, agents::first_token_in(folder));
  print_line("Studio, the web UI, is then at http://127.0.0.1:8080/studio/ and takes the same key.");
}

void keygen(const Input& input) {
  const std::string name = input.text("NAME");
  if (const auto fault = key_name_fault(name); !fault.empty()) throw UsageError(std::string(fault));
  const std::string token = new_token();
  const std::string hash = sha256_hex(token);
  if (input.wants_json()) return print_json(Json::object({{"name", name}, {"token", token}, {"sha256", hash}}));
  print_line(fmt::format("# The token of apikey:{}. It is shown only now.", name));
  print_line(fmt::format("#   KSLATE_APIKEY={}", token), Colour::kBold);
  print_line("# Add this under `keys:` in the keys file:");
  print_line(fmt::format("  - {{ name: {}, sha256: \"{}\"{} }}", compact(name), hash,
                         input.has("--agents") ? ", agents: true" : ""),
             Colour::kBold);
}

/// The folder of signing keys that the user means. A key anywhere else would sign nothing, and git might take it.
fs::path signing_folder_for(const Input& input) {
  const auto has_key = [](const fs::path& folder) { return fs::exists(folder / agents::kPrivateKeyFile); };
  fs::path place = input.text("DIR", ".");
  if (has_key(place)) return place;
  if (place.filename() == agents::kPrivateKeyFile && fs::exists(place)) return fs::absolute(place).parent_path();
  fs::path inner = (place / agents::kSigningFolder).lexically_normal();
  if (has_key(inner) || fs::exists(place / kKeysFile)) return inner;
  if (!input.text("DIR").empty() && (!fs::exists(place) || place.filename() == agents::kSigningFolder)) return place;
  const auto project = input.text("DIR").empty() ? agents::Project::find(place) : std::nullopt;
  if (project && agents::shared_gateway_of(*project))
    throw std::runtime_error("this clone uses a shared gateway; rotate the key where that runs");
  if (project) return project->home() / agents::kSigningFolder;
  throw std::runtime_error(
      fmt::format("{} has no {} and no {}; name the gateway's folder, or a new folder for a first key", place.string(),
                  kKeysFile, agents::kSigningFolder));
}

void rotate_key(const Input& input) {
  const fs::path folder = signing_folder_for(input);
  const bool retires = input.has("--retire");
  const bool is_first = !fs::exists(folder / agents::kPrivateKeyFile);
  if (retires && is_first) throw std::runtime_error(fmt::format("{} has no key to retire", folder.string()));
  const PublicKey key = retires ? agents::retire_signing_keys(folder) : agents::add_signing_key(folder);
  if (input.wants_json()) return print_json(Json::object({{"public_key", key.line()}}));
  print_line(fmt::format("{} {}:", retires ? "Only the newest key is left in" : "Added a key to", folder.string()));
  print_line("  " + key.line(), Colour::kBold);
  if (retires) return;
  if (is_first) {
    return print_line(
        fmt::format("It is the first there. A gateway signs with it if {} stands beside its keys file, or "
                    "with --signing-key {}.",
                    agents::kSigningFolder, shell_word(folder / agents::kPrivateKeyFile)));
  }
  print_line(fmt::format("Every key there signs each head. Once all who check heads have {}, run this with --retire.",
                         (folder / agents::kPublicKeyFile).string()));
}

void validate(const Input& input) {
  std::vector<std::string> names;
  for (const PolicyClass& loaded : load_policy(read_policy(input.text("POLICY"))))
    names.push_back(loaded.definition.name);
  Json result = Json::object({{"ok", true}, {"classes", to_json(names)}});
  std::string line = fmt::format("ok: {} ({})", counted(std::ssize(names), "class", "classes"), fmt::join(names, ", "));
  if (!input.text("--apikeys").empty()) {
    const auto keys = static_cast<int64_t>(ApiKeys().load(read_sources(input.text("--apikeys"))));
    result.add("keys", keys);
    line += ", " + counted(keys, "key", "keys");
  }
  if (input.wants_json()) return print_json(result);
  print_line(line, Colour::kGreen);
}

void version(const Input& input) {
  if (input.wants_json()) return print_json(Json::object({{"version", product_version()}}));
  print_line(fmt::format("kslate {}", product_version()));
}

}  // namespace

void add_set_up_commands(Commands& commands) {
  const Argument layout{
      .name = "--template",
      .help =
          "`project` is for a gateway that several clones share; `tasks` is a task list for the general MCP tools; "
          "`langgraph` is for LangGraph's checkpointer and store",
      .kind = Argument::kOptional,
      .default_value = "starter",
      .choices = {"starter", "project", "tasks", "langgraph"}};
  commands.push_back({"Set up",
                      "init",
                      "Write a starter policy, keys, and a key that signs heads",
                      {{"DIR", "Where to put them", Argument::kOptional}, layout},
                      init});
  commands.push_back({"Set up",
                      "keygen",
                      "Make a token, and its entry for the keys file",
                      {{"NAME", "The identity will be apikey:NAME"},
                       {"--agents", "Let the key name agents, as apikey:NAME/AGENT", Argument::kFlag},
                       kJson},
                      keygen});
  commands.push_back(
      {"Set up",
       "rotate-key",
       "Add a key that signs heads, or retire the older ones",
       {{"DIR", "The keys' folder (default: kslate-signing here, or the repository's)", Argument::kOptional},
        {"--retire", "Add none, and delete all private keys but the newest", Argument::kFlag},
        kJson},
       rotate_key});
  commands.push_back(
      {"Set up",
       "validate",
       "Check a policy, and a keys file",
       {{"POLICY", "A YAML file, or a folder of them"}, file_argument("--apikeys", "A keys file to check too"), kJson},
       validate});
  commands.push_back({"Set up", "version", "Print the version", {kJson}, version});
}

}  // namespace kslate::cli
