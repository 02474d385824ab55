#include "base/work_tree.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>

#include "base/file.h"

namespace kslate {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPointerBytes = 8192;
constexpr size_t kRulesBytes = 64 << 20;
constexpr std::string_view kPointerOpening = "gitdir: ";
/// The HEAD of the empty repository by which a folder is shielded.
constexpr std::string_view kShieldHead = "ref: refs/heads/kslate-store";

std::string line_in(const fs::path& file) {
  return std::string(absl::StripTrailingAsciiWhitespace(read_file(file, kPointerBytes)));
}

}  // namespace

std::optional<WorkTree> work_tree_of(const fs::path& folder) {
  std::error_code unreadable;
  for (fs::path top = fs::weakly_canonical(fs::absolute(folder) / ".", unreadable); top.has_relative_path();
       top = top.parent_path()) {
    fs::path git = top / ".git";
    if (fs::is_regular_file(git, unreadable)) {
      const std::string pointer = line_in(git);
      if (pointer.starts_with(kPointerOpening)) git = top / pointer.substr(kPointerOpening.size());
    }
    if (!fs::exists(git / "HEAD", unreadable)) continue;
    if (fs::exists(git / "commondir")) git /= line_in(git / "commondir");
    return WorkTree{fs::canonical(top), fs::canonical(git)};
  }
  return std::nullopt;
}

void exclude_from_git(const WorkTree& tree, const fs::path& path) {
  const std::string line =
      '/' +
      absl::StrReplaceAll(path.string(), {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}, {"\n", "?"}}) +
      '\n';
  fs::create_directories(tree.shared / "info");
  const File rules(tree.shared / "info/exclude", O_RDWR | O_CREAT | O_APPEND, 0644);
  if (rules.read(kRulesBytes).find('\n' + line) == std::string::npos) rules.write('\n' + line);
}

void shield_from_git(const fs::path& folder) {
  const fs::path own = fs::canonical(folder);
  const std::optional<WorkTree> tree = work_tree_of(own);
  if (!tree || tree->top == own || own.string().starts_with((tree->shared / "").string())) return;
  exclude_from_git(*tree, own.lexically_relative(tree->top));
  // `git clean` passes over a folder that is a repository of its own.
  for (const char* name : {"objects", "refs"}) fs::create_directories(own / ".git" / name);
  File(own / ".git/HEAD", O_WRONLY | O_CREAT | O_TRUNC, 0644).write(std::string(kShieldHead) + '\n');
}

}  // namespace kslate
