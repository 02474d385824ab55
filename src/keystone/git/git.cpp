#include "keystone/git/git.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/environment.h"
#include "base/text.h"

namespace kslate::keystone {
namespace {

constexpr size_t kShortDigits = 12;
constexpr size_t kComplaintBytes = 2000;
constexpr int kFetchAttempts = 3;

std::string without_passwords(std::string text) {
  static const RE2 password_in_url("://[^/@ ]*@");
  RE2::GlobalReplace(&text, password_in_url, "://");
  return text;
}

}  // namespace

std::filesystem::path work_tree() { return Git("").run({"rev-parse", "--show-toplevel"}); }

std::string short_commit(std::string_view commit) { return std::string(commit.substr(0, kShortDigits)); }

std::string complaint_of(const Finished& finished) {
  std::string text = without_passwords(as_utf8(finished.errors));
  std::ranges::replace(text, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return std::string(utf8_prefix(text, kComplaintBytes));
}

Git Git::with_settings(const std::vector<std::pair<std::string, std::string>>& settings) const {
  constexpr const char* kCount = "GIT_CONFIG_COUNT";
  Environment variables = environment_;
  int64_t count =
      parse_integer(variables.contains(kCount) ? variables[kCount] : kslate::environment(kCount)).value_or(0);
  for (const auto& [name, value] : settings) {
    variables[fmt::format("GIT_CONFIG_KEY_{}", count)] = name;
    variables[fmt::format("GIT_CONFIG_VALUE_{}", count)] = value;
    variables[kCount] = std::to_string(++count);
  }
  return Git(folder_, std::move(variables));
}

Finished Git::attempt(Words words, std::string input) const {
  words.insert(words.begin(), "git");
  Environment variables = environment_;
  // A replacement would show one object in the place of the one that is pushed.
  variables.insert({{"GIT_NO_REPLACE_OBJECTS", "1"}, {"GIT_OPTIONAL_LOCKS", "0"}});
  return run_program(
      {.words = std::move(words), .folder = folder_, .environment = std::move(variables), .input = std::move(input)});
}

std::string Git::run(Words words, std::string input) const {
  const std::string action = words.front();
  Finished finished = attempt(std::move(words), std::move(input));
  if (finished.status != 0) throw std::runtime_error(fmt::format("git {} failed: {}", action, complaint_of(finished)));
  if (finished.output.ends_with('\n')) finished.output.pop_back();
  return finished.output;
}

Git::Words Git::lines(Words words, char separator) const {
  return absl::StrSplit(run(std::move(words)), separator, absl::SkipEmpty());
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
        fmt::format("this repository has no remote {}; add it, or name another with --remote", in_quotes(remote)));
  }
}

std::filesystem::path Git::shared_folder() const {
  return run({"rev-parse", "--path-format=absolute", "--git-common-dir"});
}

std::string Git::identity() const {
  const Finished found = attempt({"var", "GIT_COMMITTER_IDENT"});
  return found.status == 0 ? printable(found.output.substr(0, found.output.rfind('>') + 1)) : user_name();
}

std::string Git::address_of(const std::string& remote) const {
  Words urls = lines({"remote", "get-url", "--", remote});
  for (const std::string& url : lines({"remote", "get-url", "--push", "--all", "--", remote})) {
    if (url != urls.front()) urls.push_back(url);
  }
  return without_passwords(as_utf8(fmt::to_string(fmt::join(urls, " "))));
}

std::vector<std::pair<std::string, std::string>> Git::anchoring_of(const std::string& remote) const {
  const std::string url = run({"remote", "get-url", "--", remote});
  if (url.starts_with('/') || url.find(':') != std::string::npos) return {};
  return {{fmt::format("url.{}.insteadOf", std::filesystem::weakly_canonical(folder_ / url).string()), url}};
}

std::string Git::commit_of(const std::string& revision) const {
  const Finished found = attempt({"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"});
  return found.status == 0 ? std::string(absl::StripAsciiWhitespace(found.output)) : "";
}

std::string Git::tree_of(const std::string& commit) const {
  return run({"rev-parse", "--verify", "--end-of-options", commit + "^{tree}"});
}

bool Git::is_ancestor(const std::string& ancestor, const std::string& commit) const {
  if (ancestor.empty() || ancestor == commit) return !ancestor.empty();
  const Finished found = attempt({"merge-base", "--is-ancestor", "--end-of-options", ancestor, commit});
  if (found.status > 1 && !commit_of(ancestor).empty())
    throw std::runtime_error("git merge-base failed: " + complaint_of(found));
  return found.status == 0;
}

Git::Words Git::commits_of(const std::string& head, const Words& known) const {
  Words query{"rev-list", "--reverse", "--topo-order", "--ignore-missing", "--end-of-options", head};
  for (const std::string& commit : known) {
    if (!commit.empty()) query.push_back('^' + commit);
  }
  query.emplace_back("--");
  return head.empty() ? Words() : lines(query);
}

Git::Words Git::dirty_files() const {
  Words files = lines({"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}, '\0');
  for (std::string& file : files) file = as_utf8(file.substr(3));
  return files;
}

Git::Words Git::remote_heads(const std::string& remote, const Words& refs) const {
  Words query{"ls-remote", remote};
  query.insert(query.end(), refs.begin(), refs.end());
  Words heads(refs.size());
  for (const std::string& line : lines(query)) {
    // A pattern matches the ends of longer names too.
    const auto found = std::ranges::find(refs, line.substr(line.find('\t') + 1));
    if (found != refs.end()) heads[found - refs.begin()] = line.substr(0, line.find('\t'));
  }
  return heads;
}

Git::Words Git::fetch_refs(const std::string& remote, const Words& refs) const {
  check_remote(remote);
  const Words opening{"fetch",        "--quiet",   "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
                      "--no-auto-gc", "--refmap=", remote};
  // A ref may be rewritten meanwhile, and a fetch fails while another work tree is half made.
  std::string complaint = "the remote's branches keep being rewritten";
  for (int attempts = 0; attempts <= kFetchAttempts; ++attempts) {
    Words heads = remote_heads(remote, refs);
    Words query = opening;
    for (size_t index = 0; index < refs.size(); ++index) {
      if (!heads[index].empty() && commit_of(heads[index]).empty()) query.push_back(refs[index]);
    }
    if (query == opening) return heads;
    if (const Finished fetched = attempt(query); fetched.status != 0) complaint = complaint_of(fetched);
  }
  throw std::runtime_error("git fetch failed: " + complaint);
}

std::string Git::fetch(const std::string& remote, const std::string& branch) const {
  return fetch_refs(remote, {"refs/heads/" + branch}).front();
}

Finished Git::push(const std::string& remote, const std::string& commit, const std::string& ref,
                   const std::string& expected) const {
  return attempt({"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
                  fmt::format("--force-with-lease={}:{}", ref, expected), remote, fmt::format("{}:{}", commit, ref)});
}

MergedTree Git::merge(const std::string& base, const std::string& commit) const {
  if (is_ancestor(base, commit)) return {tree_of(commit)};
  const Finished merged =
      attempt({"merge-tree", "--write-tree", "--no-messages", "--name-only", "-z", "--end-of-options", base, commit});
  if (merged.status > 1 || merged.output.empty())
    throw std::runtime_error("git merge-tree, which needs git 2.38, failed: " + complaint_of(merged));
  const Words parts = absl::StrSplit(as_utf8(merged.output), '\0', absl::SkipEmpty());
  return {merged.status == 0 ? parts.front() : "", {parts.begin() + 1, parts.end()}};
}

std::string Git::commit_tree(const std::string& tree, const Words& parents, const std::string& message) const {
  // Unlike `git commit`, it pays no heed to the setting.
  const bool signs = attempt({"config", "--type=bool", "commit.gpgsign"}).output == "true\n";
  Words words{"commit-tree", signs ? "--gpg-sign" : "--no-gpg-sign", tree};
  for (const std::string& parent : parents) {
    if (!parent.empty()) words.insert(words.end(), {"-p", parent});
  }
  return run(words, message + '\n');
}

}  // namespace kslate::keystone
