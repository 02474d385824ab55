#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>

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

constexpr size_t kTokenBytes = 24;

std::string new_token() { return "ksl_" + random_hex(kTokenBytes); }

void print_first_steps(const Input& input, const fs::path& policy, const fs::path& keys, const std::string& token) {
  const std::string kslate = shell_word(input.text(kProgramName));
  print_line(fmt::format("Wrote {} and {}. Start the gateway:", policy.string(), keys.string()));
  print_line(fmt::format("  {} serve --policy {} --apikeys {}", kslate, shell_word(policy), shell_word(keys)),
             Colour::kBold);
  print_line("Then write, in another terminal:");
  print_line(fmt::format("  export KSLATE_APIKEY={}", token), Colour::kBold);
  print_line(fmt::format("  {} put tasks/t1 plan 'drain the node' --expected-version 0", kslate), Colour::kBold);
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
  const bool for_mcp = input.text("--template") == "tasks";
  const std::string token = new_token();
  std::string entries = fmt::format("  - {{ name: {}, token: {} }}\n", for_mcp ? "agent" : "agent/a", token);
  if (!for_mcp) entries += fmt::format("  - {{ name: agent/b, token: {} }}\n", new_token());
  entries += fmt::format("  - {{ name: operator, token: {} }}\n", new_token());

  fs::create_directories(folder);
  File(policy, O_WRONLY | O_CREAT | O_EXCL, 0644).write(for_mcp ? kTasksPolicy : kStarterPolicy);
  File(keys, O_WRONLY | O_CREAT | O_EXCL)
      .write("# Keep this file secret. `kslate keygen NAME` makes an entry that holds only a hash.\nkeys:\n" + entries);
  if (const fs::path ignored = folder / ".gitignore"; !fs::exists(ignored)) {
    File(ignored, O_WRONLY | O_CREAT | O_EXCL, 0644)
        .write(fmt::format("/{}\n/{}/\n", kKeysFile, fs::path(kDefaultStore).filename().string()));
  }
  if (for_mcp) return print_host_config(fs::canonical(folder));
  print_first_steps(input, policy, keys, token);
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
  print_line(fmt::format("  - {{ name: {}, sha256: \"{}\" }}", compact(name), hash), Colour::kBold);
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
  const Argument layout{.name = "--template",
                        .help = "`tasks` is a task list for the MCP agents of one machine",
                        .kind = Argument::kOptional,
                        .default_value = "starter",
                        .choices = {"starter", "tasks"}};
  commands.push_back({"Set up",
                      "init",
                      "Write a starter policy and keys",
                      {{"DIR", "Where to put them", Argument::kOptional}, layout},
                      init});
  commands.push_back({"Set up",
                      "keygen",
                      "Make a token, and its entry for the keys file",
                      {{"NAME", "The identity will be apikey:NAME"}, kJson},
                      keygen});
  commands.push_back(
      {"Set up",
       "validate",
       "Check a policy, and a keys file",
       {{"POLICY", "A YAML file, or a folder of them"}, file_argument("--apikeys", "A keys file to check too"), kJson},
       validate});
  commands.push_back({"Set up", "version", "Print the version", {kJson}, version});
}

}  // namespace kslate::cli
