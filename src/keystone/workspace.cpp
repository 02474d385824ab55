#include "keystone/workspace.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <unistd.h>

#include <array>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "keystone/git.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGatewayFile = "gateway";
constexpr const char* kMarksFolder = "busy";
constexpr size_t kUrlBytes = 2048;

}  // namespace

Workspace Workspace::locate() {
  const std::string named = environment("KEYSTONE_DIR");
  return Workspace(named.empty() ? main_work_tree() / ".keystone"
                                 : (fs::absolute(named) / "").lexically_normal().parent_path());
}

Workspace Workspace::open() {
  Workspace found = locate();
  if (!fs::is_directory(found.folder_)) {
    throw std::runtime_error(fmt::format("there is no {}; run `keystone init`", found.folder_.string()));
  }
  return found;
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

fs::path Workspace::mark_of(const std::string& record) const { return folder_ / kMarksFolder / sha256_hex(record); }

std::unique_ptr<File> Workspace::open_mark(const std::string& record) const {
  fs::create_directories(folder_ / kMarksFolder);
  return std::make_unique<File>(mark_of(record), O_RDONLY | O_CREAT);
}

std::unique_ptr<File> Workspace::try_occupy(const std::string& record) const {
  std::unique_ptr<File> mark = open_mark(record);
  return mark->try_lock() ? std::move(mark) : nullptr;
}

std::unique_ptr<File> Workspace::occupy(const std::string& record) const {
  std::unique_ptr<File> mark = open_mark(record);
  mark->lock();
  return mark;
}

bool Workspace::is_occupied(const std::string& record) const {
  return fs::exists(mark_of(record)) && !File(mark_of(record), O_RDONLY).try_lock(File::kShared);
}

}  // namespace kslate::keystone
