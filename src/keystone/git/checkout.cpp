#include "keystone/git/checkout.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/file.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPointerOpening = "version https://git-lfs.github.com/spec/";

/// Checks leave folders that nobody may write to, as Go's cache is.
void remove_whole(const fs::path& folder) noexcept {
  std::error_code ignored;
  for (fs::recursive_directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored)) {
    if (fs::is_directory(entry->symlink_status(ignored)))
      fs::permissions(entry->path(), fs::perms::owner_all, fs::perm_options::add, ignored);
  }
  fs::remove_all(folder, ignored);
}

/// The source's settings say how to reach the remote for what a partial clone, a submodule or a large file lacks.
void borrow_from(const Git& source, const std::string& remote, const Git& own) {
  const fs::path shared = source.shared_folder();
  const fs::path git = own.folder() / ".git";
  own.run({"init", "--quiet", "--template=", "--object-format=" + source.run({"rev-parse", "--show-object-format"})});
  File(git / "objects/info/alternates", O_WRONLY | O_CREAT).write((shared / "objects").string() + '\n');
  if (fs::exists(shared / "shallow")) fs::copy_file(shared / "shallow", git / "shallow");
  own.run({"config", "include.path", shared / "config"});
  // These come after the included ones, and so take their place.
  File(git / "config", O_WRONLY | O_APPEND).write("[core]\n\tbare = false\n\tsparseCheckout = false\n[lfs]\n");
  own.run({"config", "lfs.storage", shared / "lfs"});
  const auto anchoring = source.anchoring_of(remote);
  for (const auto& [name, value] : anchoring) own.run({"config", name, value});
  // A submodule's relative URL is taken from this one.
  if (remote != "origin" || !anchoring.empty())
    own.run({"config", "remote.origin.url", own.run({"ls-remote", "--get-url", remote})});
  own.run(
      {"update-ref", "--stdin"},
      source.attempt({"for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags", "refs/remotes"}).output);
}

bool is_pointer(const fs::path& file) {
  std::string opening(kPointerOpening.size(), '\0');
  std::ifstream(file, std::ios::binary).read(opening.data(), std::ssize(opening));
  return opening == kPointerOpening;
}

/// Its submodules have theirs filled too.
void fill_large_files(const Git& tree) {
  const auto first_pointer = [&] {
    const Git::Words files = tree.lines({"ls-files", "-z", "--", ":(attr:filter=lfs)"}, '\0');
    const auto found =
        std::ranges::find_if(files, [&](const std::string& file) { return is_pointer(tree.folder() / file); });
    return found == files.end() ? "" : *found;
  };
  if (!first_pointer().empty()) {
    tree.attempt({"lfs", "install", "--local", "--skip-repo"});
    const Finished pulled = tree.attempt({"lfs", "pull", "--include=", "--exclude="});
    if (const std::string file = first_pointer(); !file.empty())
      throw std::runtime_error(
          fmt::format("{} is in Git LFS, and could not be fetched: {}", file, complaint_of(pulled)));
  }
  if (!fs::exists(tree.folder() / ".gitmodules")) return;
  for (const std::string& inner : tree.lines({"submodule", "--quiet", "foreach", "pwd"})) fill_large_files(Git(inner));
}

}  // namespace

void fill_submodules(const Git& tree) {
  if (!fs::exists(tree.folder() / ".gitmodules")) return;
  tree.with_settings({{"submodule.active", "."}})
      .run({"submodule", "--quiet", "update", "--init", "--recursive", "--checkout"});
  for (const std::string& line : tree.lines({"submodule", "status", "--recursive"})) {
    if (!line.starts_with(' ')) throw std::runtime_error("a submodule could not be checked out: " + line);
  }
}

Checkout::Checkout(const Git& source, const std::string& remote, const std::string& commit, fs::path folder)
    : Checkout(std::move(folder)) {
  remove_whole(folder_);
  fs::create_directories(folder_);
  const Git own(folder_);
  borrow_from(source, remote, own);
  const Git quiet = own.with_settings({{"core.hooksPath", "/dev/null"}});
  const Finished made = quiet.attempt({"checkout", "--quiet", "--detach", commit});
  // Git reports a file that it could not read, and carries on.
  if (made.status != 0 || !own.run({"ls-files", "--deleted"}).empty())
    throw std::runtime_error("the tree could not be checked out whole: " + complaint_of(made));
  fill_submodules(quiet);
  if (!fs::exists(folder_ / ".gitmodules") &&
      ('\n' + own.run({"ls-files", "--stage"})).find("\n160000 ") != std::string::npos)
    throw std::runtime_error("the tree has a submodule that no .gitmodules names, so it cannot be checked out whole");
  fill_large_files(quiet);
}

Checkout::~Checkout() { remove_whole(folder_); }

}  // namespace kslate::keystone
