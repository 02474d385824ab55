#include "keystone/settings.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "keystone/running/secrets.h"
#include "model/limits.h"

namespace kslate::keystone {
namespace {

constexpr const char* kSettingsFile = "settings.json";
constexpr std::string_view kBranches = "refs/heads/";

/// Where the target was at the first `init`, or before Keystone's first merge into it if that is earlier.
std::string start_of(const Workspace& workspace, const std::string& head) {
  const Git git = workspace.git();
  std::string start;
  if (struct stat mark{}; stat((workspace.folder() / kInitializedFile).c_str(), &mark) == 0)
    start = git.run({"rev-list", "-1", "--first-parent", fmt::format("--min-age={}", mark.st_mtime), head});
  if (start.empty()) start = head;
  const Git::Words merges = git.lines({"rev-list", "--first-parent", "--merges", "--grep=^Directive-Digest: ", start});
  return merges.empty() ? start : git.commit_of(merges.back() + '^');
}

}  // namespace

std::vector<std::string> Settings::required_checks() const {
  std::vector<std::string> recorded = checks;
  for (std::string& check : recorded)
    check = masked.contains(check) ? masked.at(check) : masked_commands({check}).front();
  return recorded;
}

Settings settings_of(const Workspace& workspace) {
  const std::filesystem::path file = workspace.folder() / kSettingsFile;
  if (!std::filesystem::exists(file)) return {};
  try {
    return from_json<Settings>(parse_json(read_file(file, limits::kBodyBytes)));
  } catch (const JsonError& error) {
    throw std::runtime_error(
        fmt::format("{}: {}; mend it, or remove it and run `keystone init`", file.string(), error.what()));
  }
}

void save(const Workspace& workspace, const Settings& settings) {
  replace_file(workspace.folder() / kSettingsFile, pretty(to_json(settings)) + '\n');
}

std::string usual_remote(const Git& git) {
  const Git::Words remotes = git.lines({"remote"});
  return remotes.size() == 1 ? remotes.front() : "origin";
}

std::string default_branch_of(const Git& git, const std::string& remote) {
  git.check_remote(remote);
  Git::Words branches;
  for (const std::string& line : git.lines({"ls-remote", "--symref", remote, "HEAD", "refs/heads/*"})) {
    const size_t name = line.find(kBranches) + kBranches.size();
    if (line.starts_with("ref: ") && line.ends_with("\tHEAD")) return line.substr(name, line.find('\t') - name);
    if (line.find(kBranches) != std::string::npos) branches.push_back(line.substr(name));
  }
  // A bare repository's HEAD may name a branch that was never pushed.
  for (const char* usual : {"main", "master"}) {
    if (std::ranges::count(branches, usual) > 0) return usual;
  }
  return branches.size() == 1 ? branches.front() : "";
}

Settings completed(const Workspace& workspace, Settings settings) {
  const Git git = workspace.git();
  if (settings.remote.empty()) settings.remote = usual_remote(git);
  if (!settings.since.empty()) return settings;
  if (settings.target.empty()) settings.target = default_branch_of(git, settings.remote);
  const std::string head = settings.target.empty() ? "" : git.fetch(settings.remote, settings.target);
  if (!head.empty()) settings.since = start_of(workspace, head);
  return settings;
}

}  // namespace kslate::keystone
