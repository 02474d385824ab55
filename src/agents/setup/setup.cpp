#include "agents/setup/setup.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "agents/hooks/guard_socket.h"
#include "agents/setup/wiring.h"
#include "base/environment.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSettingsBytes = 8 << 20;
constexpr std::chrono::seconds kGatewayPatience{10};

/// Changes to a work tree's files, which are all worked out before any is written.
class Edits {
 public:
  explicit Edits(const WorkTree& tree) : top_(tree.top), turn_(tree.shared, O_RDONLY | O_DIRECTORY) { turn_.lock(); }

  void change(const Host& host, std::string_view file, std::string (*edit)(const Host&, std::string)) try {
    const auto planned = texts_.find(file);
    const std::string before = planned != texts_.end() ? planned->second : settings_in(top_ / file);
    std::string after = edit(host, before);
    if (after == before) return;
    if (!fs::weakly_canonical(top_ / file).native().starts_with((top_ / "").native()))
      throw std::runtime_error("it is a link to somewhere outside the work tree");
    texts_[file] = std::move(after);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}. Nothing was changed", file, error.what()));
  }

  std::vector<std::string> save() const {
    std::vector<std::string> names;
    for (const auto& [name, text] : texts_) {
      const fs::path file = fs::weakly_canonical(top_ / name);
      names.emplace_back(name);
      if (text.empty() && !fs::is_symlink(top_ / name)) {
        fs::remove(file);
        if (fs::is_empty(file.parent_path())) fs::remove(file.parent_path());
        continue;
      }
      fs::create_directories(file.parent_path());
      const bool stays_json = text.empty() && !name.ends_with(".toml");
      replace_file(file, stays_json ? "{}\n" : text,
                   fs::exists(file) ? static_cast<unsigned>(fs::status(file).permissions()) : 0644);
    }
    return names;
  }

 private:
  fs::path top_;
  File turn_;
  std::map<std::string_view, std::string> texts_;
};

std::vector<std::string> usual_hosts(const WorkTree& tree) {
  std::vector<std::string> names;
  for (const Host& host : hosts()) {
    if (is_in_use(host, tree)) names.emplace_back(host.name);
  }
  return names.empty() ? std::vector<std::string>{"claude", "codex", "gemini"} : names;
}

}  // namespace

std::string settings_in(const fs::path& file) { return fs::exists(file) ? read_file(file, kSettingsBytes) : ""; }

bool is_on_path(std::string_view program) {
  const std::vector<std::string> folders = absl::StrSplit(environment("PATH"), ':', absl::SkipEmpty());
  return std::ranges::any_of(folders,
                             [&](const fs::path& folder) { return access((folder / program).c_str(), X_OK) == 0; });
}

bool is_in_use(const Host& host, const WorkTree& tree) {
  return is_on_path(host.name) || fs::exists((tree.top / host.hooks_file).parent_path());
}

std::vector<std::string> set_up(const Project& project, const SetUp& wanted) {
  Edits edits(project.tree);
  for (const std::string& name : wanted.hosts.empty() ? usual_hosts(project.tree) : wanted.hosts) {
    const Host& host = host_named(name);
    edits.change(host, host.hooks_file, with_hooks);
    edits.change(host, host.servers_file, with_server);
  }
  if (wanted.gateway) check_classes(*client_of(*wanted.gateway, "doctor", kGatewayPatience));
  create_home(project);
  if (wanted.gateway || wanted.uses_own_gateway) point_at(project, wanted.gateway);
  // The next guard is this version of the program, and uses the gateway that is named now.
  stop_guard(project);
  return edits.save();
}

std::vector<std::string> unwire(const Project& project, const std::vector<std::string>& hosts) {
  Edits edits(project.tree);
  for (const std::string& name : hosts.empty() ? host_names() : hosts) {
    const Host& host = host_named(name);
    edits.change(host, host.servers_file, without_server);
    edits.change(host, host.hooks_file, without_hooks);
  }
  std::vector<std::string> changed = edits.save();
  if (hosts.empty() && fs::exists(project.home())) stop_guard(project);
  return changed;
}

}  // namespace kslate::agents
