#include "keystone/workspace.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "base/work_tree.h"
#include "model/names.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGatewayFile = "gateway";
constexpr const char* kMarksFolder = "busy";
constexpr const char* kLinkName = ".keystone";
constexpr size_t kUrlBytes = 2048;
constexpr size_t kIdDigits = 12;

/// The top of the checkout that has this git folder; empty if the folder is not inside one.
fs::path main_tree_of(const fs::path& shared) {
  return shared.filename() == ".git" ? shared.parent_path() : fs::path();
}

}  // namespace

Workspace Workspace::locate() {
  if (const std::string named = environment("KEYSTONE_DIR"); !named.empty()) {
    const fs::path folder = (fs::weakly_canonical(fs::absolute(named)) / "").parent_path();
    const fs::path main = main_tree_of(folder.parent_path());
    // The link's name stands for the usual place, even while the link is gone.
    if (const fs::path shared = folder.parent_path() / ".git";
        folder.filename() == kLinkName && fs::is_directory(shared))
      return Workspace(shared / "keystone", folder.parent_path()).with_old_stores_moved();
    return {folder, main.empty() ? folder.parent_path() : main};
  }
  const Finished found = Git("").attempt({"rev-parse", "--path-format=absolute", "--git-common-dir"});
  if (found.status != 0)
    throw std::runtime_error("keystone works inside a git repository; git says: " + complaint_of(found));
  const fs::path shared = found.output.substr(0, found.output.size() - 1);
  const fs::path main = main_tree_of(shared);
  return Workspace(shared / "keystone", main.empty() ? work_tree() : main).with_old_stores_moved();
}

Workspace Workspace::with_old_stores_moved() const {
  const fs::path old = repository_ / kLinkName;
  const auto is_there = [&] { return fs::is_directory(fs::symlink_status(old)); };
  // A folder that a commit brought is somebody's files, and holds neither records nor settings.
  if (!is_there() || !git().run({"ls-files", "--", kLinkName}).empty()) return *this;
  const File turn(folder_.parent_path(), O_RDONLY | O_DIRECTORY);
  turn.lock();
  if (!is_there()) return *this;
  if (exists()) {
    throw std::runtime_error(fmt::format("there are stores in both {} and {}; move away those that you do not want",
                                         folder_.string(), old.string()));
  }
  std::error_code failure;
  fs::rename(old, folder_, failure);
  // In a read-only copy, or across file systems, they stay where they are.
  const Workspace moved = failure ? Workspace(old, repository_) : *this;
  if (failure && failure != std::errc::cross_device_link) return moved;
  moved.create();
  for (const fs::path& changed : {folder_.parent_path(), repository_}) sync_folder(changed);
  return moved;
}

Workspace Workspace::open() {
  Workspace found = locate();
  if (!found.exists())
    throw std::runtime_error(fmt::format("there is no {}; run `keystone init`", found.folder_.string()));
  return found;
}

void Workspace::create() const {
  if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
  shield_from_git(folder_);
  const std::optional<WorkTree> tree = work_tree_of(repository_);
  if (!tree || folder_.parent_path() != tree->shared) return;
  exclude_from_git(*tree, kLinkName);
  std::error_code taken;
  fs::create_directory_symlink(folder_.lexically_relative(tree->top), tree->top / kLinkName, taken);
}

std::string Workspace::clone_id() const {
  return sha256_hex(host_name() + ':' + folder_.string()).substr(0, kIdDigits);
}

fs::path Workspace::tree_for(const std::string& record) const {
  fs::path state = environment("XDG_STATE_HOME");
  if (!state.is_absolute()) state = fs::path(environment("HOME")) / ".local/state";
  if (!state.is_absolute()) throw std::runtime_error("set HOME or XDG_STATE_HOME, under which the work trees go");
  fs::create_directories(state / "keystone");
  fs::permissions(state / "keystone", fs::perms::owner_all);
  const std::string id(id_of(record));
  return fs::canonical(state / "keystone") / clone_id() / class_of(record) / (is_name(id) ? id : sha256_hex(id));
}

std::string Workspace::gateway_of(std::string_view owner) const {
  const fs::path file = folder_of(owner) / kGatewayFile;
  if (!fs::exists(file)) return "";
  return std::string(absl::StripAsciiWhitespace(std::string(without_bom(read_file(file, kUrlBytes)))));
}

void Workspace::point_at_gateway(std::string_view owner, const std::string& url) const {
  fs::create_directories(folder_of(owner));
  const File file(folder_of(owner) / kGatewayFile, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(url + '\n');
  file.sync();
}

bool Workspace::has_local_store(std::string_view owner) const { return fs::exists(folder_of(owner) / "kslate.db"); }

fs::path Workspace::mark_of(const std::string& name) const { return folder_ / kMarksFolder / sha256_hex(name); }

std::unique_ptr<File> Workspace::open_mark(const std::string& name) const {
  fs::create_directories(folder_ / kMarksFolder);
  return std::make_unique<File>(mark_of(name), O_RDONLY | O_CREAT);
}

std::unique_ptr<File> Workspace::try_occupy(const std::string& name) const {
  std::unique_ptr<File> mark = open_mark(name);
  return mark->try_lock() ? std::move(mark) : nullptr;
}

std::unique_ptr<File> Workspace::occupy(const std::string& name) const {
  std::unique_ptr<File> mark = open_mark(name);
  mark->lock();
  return mark;
}

bool Workspace::is_occupied(const std::string& name) const {
  return fs::exists(mark_of(name)) && !File(mark_of(name), O_RDONLY).try_lock(File::kShared);
}

}  // namespace kslate::keystone
