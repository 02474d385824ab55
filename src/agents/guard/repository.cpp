#include "agents/guard/repository.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <absl/strings/str_split.h>

#include <csignal>

#include "base/process.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// How long a checker may go by the index and the global rules that it read at its start.
constexpr Duration kCheckerLife = 60s;
/// Files are stamped by a coarse clock.
constexpr Duration kStampSlack = 20ms;
constexpr int kPatienceMilliseconds = 3000;

bool has_changed_since(const fs::path& file, Timestamp time) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return false;
  const auto changed = std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return changed + kStampSlack > time.time_since_epoch();
}

}  // namespace

/// A running `git check-ignore`, since starting one for each file would take longer than all the rest of a hook.
class Repository::IgnoreChecker {
 public:
  explicit IgnoreChecker(WorkTree tree) : tree_(std::move(tree)) {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_ = ends[0];
    child_ = start_process({.words = {"git", "check-ignore", "--stdin", "-z", "--verbose", "--non-matching"},
                            .folder = tree_.top,
                            .environment = {{"GIT_FLUSH", "1"}},
                            .withholds = [](const std::string& name) { return name.ends_with("_PATHSPECS"); }},
                           {ends[1], ends[1], STDERR_FILENO});
    close(ends[1]);
  }
  IgnoreChecker(const IgnoreChecker&) = delete;
  IgnoreChecker& operator=(const IgnoreChecker&) = delete;
  ~IgnoreChecker() {
    close(socket_);
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  /// Git reads each file of rules once.
  bool is_current_for(const fs::path& path) const {
    for (fs::path folder = path; folder != tree_.top;) {
      folder = folder.parent_path();
      if (has_changed_since(folder / ".gitignore", started_)) return false;
    }
    return system_now() < started_ + kCheckerLife && !has_changed_since(tree_.shared / "info/exclude", started_);
  }

  /// Nothing if git gives no answer.
  std::optional<bool> is_ignored(const fs::path& path) const {
    const std::string question = "./" + path.lexically_relative(tree_.top).string() + '\0';
    send(socket_, question.data(), question.size(), MSG_NOSIGNAL);
    // The answer is the rule's file, its line, its pattern, and the path.
    std::string answer;
    std::array<char, 4096> block{};
    for (pollfd source{socket_, POLLIN}; std::ranges::count(answer, '\0') < 4;) {
      const ssize_t count = poll(&source, 1, kPatienceMilliseconds) > 0 ? read(socket_, block.data(), block.size()) : 0;
      if (count <= 0) return std::nullopt;
      answer.append(block.data(), count);
    }
    const std::string pattern = std::vector<std::string>(absl::StrSplit(answer, '\0')).at(2);
    return !pattern.empty() && !pattern.starts_with('!');
  }

 private:
  WorkTree tree_;
  Timestamp started_ = system_now();
  int socket_ = -1;
  pid_t child_ = 0;
};

Repository::Repository(fs::path shared_git_folder) : shared_(std::move(shared_git_folder)) {}

Repository::~Repository() = default;

std::string Repository::tree_of(const fs::path& folder) const {
  for (auto tree = work_tree_of(folder); tree; tree = work_tree_of(tree->top.parent_path())) {
    if (tree->shared == shared_) return tree->top;
  }
  return "";
}

bool Repository::is_ignored(const fs::path& path, const WorkTree& innermost) {
  std::unique_ptr<IgnoreChecker>& checker = checkers_[innermost.top];
  if (!checker || !checker->is_current_for(path)) checker = std::make_unique<IgnoreChecker>(innermost);
  const std::optional<bool> answer = checker->is_ignored(path);
  if (!answer) {
    checker.reset();
    throw std::runtime_error("`git check-ignore` fails in " + innermost.top.string());
  }
  if (*answer || innermost.shared == shared_) return *answer;
  // It is in a submodule or a nested repository, which the outer one may ignore as a whole.
  return is_ignored(innermost.top, work_tree_of(innermost.top.parent_path()).value());
}

std::vector<Place> Repository::places_of(const std::vector<std::string>& paths) {
  std::vector<Place> places;
  for (const std::string& given : paths) {
    std::error_code unusable;
    const fs::path path = fs::weakly_canonical(given, unusable);
    if (unusable || !path.has_filename() || !is_utf8(path.native()) || given.find('\0') != std::string::npos) continue;
    if (fs::exists(path, unusable) && !fs::is_regular_file(path, unusable)) continue;
    const Place place = place_of(path);
    if (place.tree.empty() || std::ranges::count(places, place.path(), &Place::path) > 0) continue;
    if (std::ranges::count(fs::path(place.relative), ".git") > 0) continue;
    if (!is_ignored(path, work_tree_of(path.parent_path()).value())) places.push_back(place);
  }
  return places;
}

Place Repository::place_of(const std::string& path) const {
  const std::string tree = tree_of(fs::path(path).parent_path());
  return {tree, path.substr(std::min(tree.size() + 1, path.size()))};
}

}  // namespace kslate::agents
