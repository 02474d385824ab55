#include "agents/project/signing_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/work_tree.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

constexpr size_t kKeyFileBytes = 1 << 20;

/// The file's text, ending with a line break; empty if there is no file.
std::string lines_in(const fs::path& file) {
  const std::string text = fs::exists(file) ? read_file(file, kKeyFileBytes) : "";
  return text.empty() || text.ends_with('\n') ? text : text + '\n';
}

/// The file keeps its owner, since root may change the keys of a gateway that runs as another user.
void replace_private_keys(const fs::path& file, const std::string& text) {
  struct stat old{};
  const bool existed = stat(file.c_str(), &old) == 0;
  replace_file(file, text);
  if (existed && geteuid() == 0 && chown(file.c_str(), old.st_uid, old.st_gid) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot keep the owner of " + file.string());
}

}  // namespace

PublicKey add_signing_key(const fs::path& folder) {
  // Only a folder of our own making may be hidden from git as a whole.
  if (fs::create_directories(folder)) {
    replace_file(folder / ".gitignore", "*\n", 0644);
    shield_from_git(folder);
  }
  const File turn(folder, O_RDONLY | O_DIRECTORY);
  turn.lock();
  const SigningKey key = SigningKey::generate();
  const std::string keys = lines_in(folder / kPrivateKeyFile) + key.line() + '\n';
  SigningKey::read(keys, (folder / kPrivateKeyFile).string());
  // The public key goes first, so that nothing is ever signed with a key that the folder does not list.
  replace_file(folder / kPublicKeyFile, lines_in(folder / kPublicKeyFile) + key.public_key().line() + '\n', 0644);
  replace_private_keys(folder / kPrivateKeyFile, keys);
  return key.public_key();
}

void provide_signing_key(const fs::path& folder) {
  if (!fs::exists(folder / kPrivateKeyFile)) add_signing_key(folder);
}

PublicKey retire_signing_keys(const fs::path& folder) {
  const fs::path file = folder / kPrivateKeyFile;
  const File turn(folder, O_RDONLY | O_DIRECTORY);
  turn.lock();
  const SigningKey newest = SigningKey::read(read_file(file, kKeyFileBytes), file.string()).back();
  replace_private_keys(file, newest.line() + '\n');
  return newest.public_key();
}

}  // namespace kslate::agents
