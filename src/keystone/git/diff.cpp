#include "keystone/git/diff.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/text.h"

namespace kslate::keystone {
namespace {

constexpr size_t kPatchBytes = 1 << 20;
constexpr size_t kLeastFileBytes = 500;
constexpr const char* kFileOpening = "\ndiff --git ";

Finished compare(const Git& git, const std::string& from, const std::string& to, const Git::Words& format) {
  // In the git folder and with no index, git finds no attributes, and tells a binary file by its bytes.
  const std::filesystem::path shared = git.shared_folder();
  Git::Words words{"diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"};
  words.insert(words.end(), format.begin(), format.end());
  words.insert(words.end(), {from, to, "--"});
  Finished finished =
      Git(shared, {{"GIT_DIR", shared}, {"GIT_WORK_TREE", shared}, {"GIT_INDEX_FILE", shared / "no-index"}})
          .with_settings({{"core.quotePath", "false"}})
          .attempt(words);
  if (finished.status != 0) throw std::runtime_error("git diff-tree failed: " + complaint_of(finished));
  return finished;
}

std::string kind_of(const std::string& mode, bool is_binary) {
  if (mode == "160000") return "submodule";
  if (mode == "120000") return "link";
  if (is_binary) return "binary";
  return mode == "100755" ? "executable" : "";
}

}  // namespace

std::vector<ChangedFile> changed_files(const Git& git, const std::string& from, const std::string& to) {
  // Each file has its modes and its path, and after them all come the counts of its lines.
  const Git::Words parts = absl::StrSplit(compare(git, from, to, {"--raw", "--numstat", "--no-renames", "-z"}).output,
                                          '\0', absl::SkipEmpty());
  const size_t count = parts.size() / 3;
  std::vector<ChangedFile> files;
  for (size_t index = 0; index < count; ++index) {
    const Git::Words modes = absl::StrSplit(parts[2 * index].substr(1), ' ');
    const Git::Words lines = absl::StrSplit(parts[(2 * count) + index], '\t');
    const std::string& letter = modes.back();
    const char* other = letter == "D" ? "removed" : "changed";
    files.push_back({as_utf8(parts[(2 * index) + 1]), letter == "A" ? "added" : other,
                     kind_of(modes.at(letter == "D" ? 0 : 1), lines.at(0) == "-"),
                     parse_integer(lines.at(0)).value_or(0), parse_integer(lines.at(1)).value_or(0)});
  }
  return files;
}

Patch patch_between(const Git& git, const std::string& from, const std::string& to) {
  const Finished whole = compare(git, from, to, {"--patch", "--find-renames"});
  Patch patch{as_utf8(whole.output), whole.truncated};
  if (patch.text.size() <= kPatchBytes) return patch;
  Git::Words parts = absl::StrSplit(patch.text, kFileOpening);
  const auto size_if_cut_to = [&](size_t room) {
    size_t size = 0;
    for (const std::string& part : parts) size += std::min(part.size(), room);
    return size;
  };
  size_t room = kPatchBytes;
  while (room > 2 * kLeastFileBytes && size_if_cut_to(room) > kPatchBytes) room /= 2;
  for (std::string& part : parts) {
    if (part.size() > room)
      part = fmt::format("{}\n(the rest of this file's changes is left out)", utf8_prefix(part, room));
  }
  return {fmt::to_string(fmt::join(parts, kFileOpening)), true};
}

}  // namespace kslate::keystone
