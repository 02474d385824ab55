#include "keystone/git/agent_tree.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "keystone/git/checkout.h"
#include "keystone/running/secrets.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSubjectBytes = 72;
/// Git cannot add or remove two work trees at once.
constexpr const char* kTreesMark = "the list of work trees";

std::string message_for(const Directive& directive) {
  const std::string text = Secrets().masked(directive.content.instructions);
  const size_t start = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  const std::string subject =
      printable(utf8_prefix(text.substr(start, text.find_first_of("\r\n", start) - start), kSubjectBytes));
  return fmt::format("{}\n\nDirective: {}\n", subject.empty() ? directive.id : subject, directive.id);
}

}  // namespace

// The branch may bring hooks of its own, and nothing that it brings may run as the person.
AgentTree::AgentTree(const Workspace& workspace, const Directive& directive)
    : workspace_(workspace),
      where_(directive.where),
      message_(message_for(directive)),
      git_(Git(workspace.tree_for(directive.record.name()))
               .with_settings({{"core.hooksPath", "/dev/null"}, {"gc.auto", "0"}})),
      mark_(workspace.mark_of("the work tree of " + directive.id)) {}

Git::Environment AgentTree::environment() const {
  return workspace_.git().with_settings(workspace_.git().anchoring_of(where_.remote)).environment();
}

bool AgentTree::exists() const {
  return fs::exists(mark_) && git_.attempt({"rev-parse", "--show-toplevel"}).output == folder().string() + '\n';
}

/// A git that was killed leaves them.
void AgentTree::remove_locks() const {
  fs::remove(workspace_.git().shared_folder() / "refs/heads" / (where_.branch + ".lock"));
  if (!exists()) return;
  const fs::path own = git_.run({"rev-parse", "--absolute-git-dir"});
  for (const char* lock : {"index.lock", "HEAD.lock", "ORIG_HEAD.lock"}) fs::remove(own / lock);
}

void AgentTree::make(const std::string& start) const {
  const Git repository = workspace_.git().with_settings({{"core.hooksPath", "/dev/null"}});
  remove_locks();
  if (exists()) return;
  {
    const auto turn = workspace_.occupy(kTreesMark);
    fs::remove(mark_);
    fs::remove_all(folder());
    repository.attempt({"worktree", "remove", "--force", "--force", folder()});
    if (repository.commit_of("refs/heads/" + where_.branch).empty())
      repository.run({"branch", "--no-track", where_.branch, start});
    repository.run({"worktree", "add", "--quiet", "--no-checkout", folder(), where_.branch});
  }
  git_.run({"reset", "--quiet", "--hard", "--no-recurse-submodules"});
  fill_submodules(git_.with_settings(repository.anchoring_of(where_.remote)));
  File(mark_, O_WRONLY | O_CREAT).sync();
}

void AgentTree::commit_all() const {
  git_.run({"add", "--all"});
  const bool is_merging = !git_.commit_of("MERGE_HEAD").empty();
  if (is_merging || git_.attempt({"diff", "--cached", "--quiet", "--ignore-submodules=none"}).status != 0)
    git_.run({"commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"}, message_);
}

Finished AgentTree::merge(const std::string& commit) const {
  return git_.attempt({"merge", "--quiet", "--ff", "--no-edit", "--no-verify-signatures", "-m",
                       fmt::format("Bring {} up to date", where_.branch), commit});
}

void AgentTree::bring_up_to_date(const std::string& pushed, const std::string& base) const {
  for (const std::string& commit : {pushed, base}) {
    if (!git_.commit_of("MERGE_HEAD").empty()) return;
    if (commit.empty() || git_.is_ancestor(commit, "HEAD")) continue;
    // A merge needs a commit, and the agent could not take a secret out of that.
    if (!leaked_secret(base).empty()) return;
    commit_all();
    const Finished merged = merge(commit);
    if (merged.status != 0 && git_.commit_of("MERGE_HEAD").empty())
      throw std::runtime_error("git merge failed: " + complaint_of(merged));
    // Otherwise the next commit would move them back.
    if (fs::exists(folder() / ".gitmodules"))
      git_.attempt({"submodule", "--quiet", "update", "--init", "--recursive", "--checkout"});
  }
}

std::vector<std::string> AgentTree::marked_files(const std::string& base) const {
  return git_.lines({"diff", "--name-only", "-z", "--no-renames", "-G^>>>>>>> [0-9a-f]{40}", base, "--"}, '\0');
}

std::vector<std::string> AgentTree::conflicts(const std::string& base) const {
  std::vector<std::string> files = marked_files(base);
  // A file that is binary, or that one side removed, has no marks.
  for (const std::string& file : git_.lines({"diff", "--name-only", "-z", "--diff-filter=U"}, '\0')) {
    if (std::ranges::count(files, file) == 0) files.push_back(file);
  }
  return files;
}

std::string AgentTree::leaked_secret(const std::string& base) const {
  git_.run({"add", "--all"});
  const std::string added =
      git_.attempt({"diff", "--cached", "--text", "--no-ext-diff", "--no-textconv", "HEAD"}).output +
      git_.attempt({"log", "--patch", "--cc", "--text", "--no-ext-diff", "--no-textconv", "HEAD", '^' + base, "--"})
          .output;
  const Secrets secrets = Secrets().long_ones();
  for (const auto& [value, mask] : secrets.masks()) {
    if (added.find(value) == std::string::npos) continue;
    if (git_.attempt({"grep", "--quiet", "--fixed-strings", "-f", "-", base}, value).status != 0) return mask;
  }
  return "";
}

void AgentTree::commit_work(const std::string& base, const std::string& start) const {
  if (const std::vector<std::string> files = marked_files(base); !files.empty())
    throw std::runtime_error("it left the marks of a conflict in: " + some_of({files.begin(), files.end()}));
  const auto require_no_secret = [&] {
    if (const std::string mask = leaked_secret(base); !mask.empty())
      throw std::runtime_error(fmt::format("its files or commits hold the value of {}, so nothing was pushed", mask));
  };
  require_no_secret();
  commit_all();
  if (git_.attempt({"symbolic-ref", "HEAD"}).output == fmt::format("refs/heads/{}\n", where_.branch)) return;
  // The agent has left its branch, and may have worked both there and elsewhere.
  const std::string left = tip();
  const bool is_behind = !left.empty() && git_.commits_of("HEAD", {base, left}).empty();
  const bool is_split = !is_behind && !left.empty() && left != start;
  const bool is_joined = !is_split || merge(left).status == 0;
  if (!is_joined) throw std::runtime_error("it worked both on its branch and elsewhere, and the two conflict");
  git_.run({"checkout", "--quiet", "-B", where_.branch, is_behind ? left : "HEAD"});
  require_no_secret();
}

void AgentTree::remove(const std::string& merged) const {
  const Git repository = workspace_.git();
  remove_locks();
  if (exists()) commit_all();
  const auto turn = workspace_.occupy(kTreesMark);
  // A tree that is half removed must never be taken for work.
  fs::remove(mark_);
  fs::remove_all(folder());
  repository.attempt({"worktree", "remove", "--force", "--force", folder()});
  if (!merged.empty()) repository.attempt({"update-ref", "-d", "refs/heads/" + where_.branch, merged});
}

}  // namespace kslate::keystone
