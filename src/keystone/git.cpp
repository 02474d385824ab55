#include "keystone/git.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"

namespace kslate::keystone {
namespace {

constexpr size_t kShortDigits = 12;
constexpr size_t kComplaintBytes = 2000;

}  // namespace

std::filesystem::path work_tree() { return Git("").run({"rev-parse", "--show-toplevel"}); }

std::filesystem::path main_work_tree() {
  const Finished found = Git("").attempt({"rev-parse", "--path-format=absolute", "--git-common-dir"});
  if (found.status != 0)
    throw std::runtime_error("keystone works inside a git repository; git says: " + complaint_of(found));
  const std::filesystem::path shared = found.output.substr(0, found.output.size() - 1);
  return shared.filename() == ".git" ? shared.parent_path() : work_tree();
}

std::string short_commit(std::string_view commit) { return std::string(commit.substr(0, kShortDigits)); }

std::string complaint_of(const Finished& finished) {
  static const RE2 password_in_url("://[^/@ ]*@");
  std::string text = as_utf8(finished.errors);
  RE2::GlobalReplace(&text, password_in_url, "://");
  std::ranges::replace(text, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return std::string(utf8_prefix(text, kComplaintBytes));
}

Finished Git::attempt(std::vector<std::string> words) const {
  words.insert(words.begin(), "git");
  return run_program({.words = std::move(words), .folder = folder_});
}

std::string Git::run(std::vector<std::string> words) const {
  const std::string action = words.front();
  Finished finished = attempt(std::move(words));
  if (finished.status != 0) throw std::runtime_error(fmt::format("git {} failed: {}", action, complaint_of(finished)));
  if (finished.output.ends_with('\n')) finished.output.pop_back();
  return finished.output;
}

std::vector<std::string> Git::lines(std::vector<std::string> words) const {
  return absl::StrSplit(run(std::move(words)), '\n', absl::SkipEmpty());
}

void Git::check_branch_name(const std::string& branch) const {
  if (branch.starts_with('-') || branch.starts_with("refs/") || branch == "HEAD" ||
      attempt({"check-ref-format", "refs/heads/" + branch}).status != 0) {
    throw std::runtime_error(in_quotes(branch) + " cannot name a branch");
  }
}

void Git::check_remote(const std::string& remote) const {
  if (remote.starts_with('-') || std::ranges::count(lines({"remote"}), remote) == 0) {
    throw std::runtime_error(
        fmt::format("this repository has no remote {}; --remote names another", in_quotes(remote)));
  }
}

std::string Git::commit_of(const std::string& revision) const {
  const Finished found = attempt({"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"});
  return found.status == 0 ? std::string(absl::StripAsciiWhitespace(found.output)) : "";
}

std::string Git::remote_head(const std::string& remote, const std::string& branch) const {
  check_remote(remote);
  const std::string ref = "refs/heads/" + branch;
  for (const std::string& line : lines({"ls-remote", remote, ref})) {
    // The pattern matches the ends of longer names too.
    if (line.substr(line.find('\t') + 1) == ref) return line.substr(0, line.find('\t'));
  }
  return "";
}

std::string Git::fetch(const std::string& remote, const std::string& branch) const {
  std::string head = remote_head(remote, branch);
  if (head.empty() || !commit_of(head).empty()) return head;
  run({"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", remote, "refs/heads/" + branch});
  if (commit_of(head).empty()) throw std::runtime_error(fmt::format("{} was rewritten just now; try again", branch));
  return head;
}

bool Git::is_ancestor(const std::string& ancestor, const std::string& commit) const {
  if (commit_of(ancestor).empty()) return false;
  const Finished found = attempt({"merge-base", "--is-ancestor", "--end-of-options", ancestor, commit});
  if (found.status > 1) throw std::runtime_error("git merge-base failed: " + complaint_of(found));
  return found.status == 0;
}

}  // namespace kslate::keystone
