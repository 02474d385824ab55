#include "cli/local_gateway.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "cli/commands.h"
#include "policy/node.h"
#include "server/local_files.h"

namespace kslate::cli {
namespace {

namespace fs = std::filesystem;

using server::kAgentsFile;
using server::kUrlFile;

constexpr const char* kLogFile = "gateway.log";
constexpr size_t kUrlBytes = 1024;
constexpr size_t kStartLogBytes = 1 << 20;
constexpr std::chrono::milliseconds kStartPoll{10};

/// KSLATE_APIKEY, or else the first token that the folder's keys file holds in the clear.
std::string token_for(const fs::path& folder) {
  if (!fs::exists(folder / kPolicyFile) || !fs::exists(folder / kKeysFile)) {
    throw std::runtime_error(fmt::format("{} has no {} and {}; run `kslate init --template tasks` there",
                                         folder.string(), kPolicyFile, kKeysFile));
  }
  if (std::string token = credentials_from_environment().token; !token.empty()) return token;
  for (const Node& document : parse_yaml(read_sources(folder / kKeysFile).at(0))) {
    for (const Node& entry : document.at("keys").items()) {
      if (const Node* token = entry.find("token")) return token->text();
    }
  }
  throw std::runtime_error(
      fmt::format("{} has no token, or only hashes; set KSLATE_APIKEY", (folder / kKeysFile).string()));
}

fs::path store_in(const fs::path& folder) {
  fs::path store = (folder / kDefaultStore).lexically_normal();
  // A failure here is reported, with its cause, when a file in the folder is opened.
  ::mkdir(store.c_str(), S_IRWXU);
  return store;
}

/// Starts a process in a session of its own, so that it outlives the agent that happened to start it.
pid_t spawn_detached(std::vector<std::string> words, const fs::path& log) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv.front(), &files, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start the gateway");
  return child;
}

}  // namespace

LocalGateway::LocalGateway(const fs::path& folder)
    : folder_(fs::absolute(folder).lexically_normal()),
      token_(token_for(folder_)),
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
      spawn_detached({own_path(), "serve", "--policy", folder_ / kPolicyFile, "--apikeys", folder_ / kKeysFile,
                      "--store", store_, "--listen", "127.0.0.1:0", "--while-agents"},
                     store_ / kLogFile);
  while ((url = announced_url()).empty()) {
    if (waitpid(child, nullptr, WNOHANG) != 0) {
      const std::string log(absl::StripAsciiWhitespace(read_file(store_ / kLogFile, kStartLogBytes)));
      throw std::runtime_error("the gateway did not start: " + log.substr(log.rfind('\n') + 1));
    }
    std::this_thread::sleep_for(kStartPoll);
  }
  return url;
}

std::unique_ptr<Client> LocalGateway::connect() const {
  const std::string url = announced_url();
  return http_client(url.empty() ? start() : url, {token_});
}

}  // namespace kslate::cli
