#include "agents/project/local_gateway.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/crypto.h"
#include "base/process.h"
#include "base/work_tree.h"
#include "policy/node.h"
#include "server/local_files.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

using server::kAgentsFile;
using server::kUrlFile;

constexpr const char* kLogFile = "gateway.log";
constexpr size_t kTokenBytes = 24;
constexpr size_t kUrlBytes = 1024;
constexpr size_t kSettingsBytes = 16 << 20;
constexpr size_t kStartLogBytes = 1 << 20;
constexpr std::chrono::milliseconds kStartPoll{10};

/// The store keeps a copy of the policy and of the keys, since `git clean` spares it but not them.
fs::path store_in(const fs::path& folder) {
  fs::path store = (folder / kDefaultStore).lexically_normal();
  const auto copy_of = [&](const char* name) { return store / (std::string(name) + ".kept"); };
  for (const char* name : {kPolicyFile, kKeysFile}) {
    if (fs::exists(folder / name)) continue;
    if (!fs::exists(copy_of(name))) {
      throw std::runtime_error(fmt::format("{} has no {} and {}; run `kslate init --template tasks` there",
                                           folder.string(), kPolicyFile, kKeysFile));
    }
    replace_file(folder / name, read_file(copy_of(name), kSettingsBytes));
    if (name == kKeysFile) keep_out_of_git(folder);
  }
  // A failure here is reported, with its cause, when a file in the folder is opened.
  ::mkdir(store.c_str(), S_IRWXU);
  const std::optional<WorkTree> tree = work_tree_of(folder);
  if (!tree || fs::equivalent(fs::canonical(folder).parent_path(), tree->shared)) return store;
  for (const char* name : {kPolicyFile, kKeysFile})
    replace_file(copy_of(name), read_file(folder / name, kSettingsBytes));
  return store;
}

}  // namespace

std::string new_token() { return "ksl_" + random_hex(kTokenBytes); }

void keep_out_of_git(const fs::path& folder) {
  if (const fs::path ignored = folder / ".gitignore"; !fs::exists(ignored))
    replace_file(ignored, fmt::format("/{}\n/{}/\n", kKeysFile, fs::path(kDefaultStore).filename().string()), 0644);
}

std::string first_token_in(const fs::path& folder) {
  for (const Node& document : parse_yaml(read_sources(folder / kKeysFile).at(0))) {
    for (const Node& entry : document.at("keys").items()) {
      if (const Node* token = entry.find("token")) return token->text();
    }
  }
  throw std::runtime_error(
      fmt::format("{} has no token, or only hashes; set KSLATE_APIKEY", (folder / kKeysFile).string()));
}

std::string last_line_of(const fs::path& log) {
  const std::string text(absl::StripAsciiWhitespace(read_file(log, kStartLogBytes)));
  return text.substr(text.rfind('\n') + 1);
}

LocalGateway::LocalGateway(const fs::path& folder)
    : folder_(fs::absolute(folder).lexically_normal()),

      store_(store_in(folder_)),
      presence_(store_ / kAgentsFile, O_RDONLY | O_CREAT) {
  presence_.lock(File::kShared);
}

std::string LocalGateway::announced_url() const {
  const File file(store_ / kUrlFile, O_RDONLY | O_CREAT);
  return file.try_lock(File::kShared) ? "" : std::string(absl::StripAsciiWhitespace(file.read(kUrlBytes)));
}

std::string LocalGateway::start() const {
  const File turn(folder_, O_RDONLY | O_DIRECTORY);
  turn.lock();
  std::string url = announced_url();
  if (!url.empty()) return url;
  const pid_t child =
      start_detached({own_path(), "serve", "--policy", folder_ / kPolicyFile, "--apikeys", folder_ / kKeysFile,
                      "--store", store_, "--listen", "127.0.0.1:0", "--while-agents"},
                     store_ / kLogFile);
  while ((url = announced_url()).empty()) {
    if (waitpid(child, nullptr, WNOHANG) != 0)
      throw std::runtime_error("the gateway did not start: " + last_line_of(store_ / kLogFile));
    std::this_thread::sleep_for(kStartPoll);
  }
  return url;
}

std::string LocalGateway::url() const {
  const std::string url = announced_url();
  return url.empty() ? start() : url;
}

}  // namespace kslate::agents
