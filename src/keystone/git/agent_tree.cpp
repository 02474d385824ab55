#include "keystone/git/agent_tree.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/text.h"
#include "keystone/git/checkout.h"
#include "keystone/running/secrets.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSubjectBytes = 72;
/// A shorter value may be in the work by chance.
constexpr size_t kLeastSecretBytes = 12;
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

void AgentTree::make(const std::string& start) const {
  const Git repository = workspace_.git().with_settings({{"core.hooksPath", "/dev/null"}});
  // A git that was killed leaves its locks.
  fs::remove(repository.shared_folder() / "refs/heads" / (where_.branch + ".lock"));
  if (exists()) {
    const fs::path own = git_.run({"rev-parse", "--absolute-git-dir"});
    for (const char* lock : {"index.lock", "HEAD.lock", "ORIG_HEAD.lock"}) fs::remove(own / lock);
    return;
  }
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

void AgentTree::bring_up_to_date(const std::vector<std::string>& commits) const {
  for (const std::string& commit : commits) {
    if (!git_.commit_of("MERGE_HEAD").empty()) return;
    if (commit.empty() || git_.is_ancestor(commit, "HEAD")) continue;
    commit_all();
    const Finished merged = git_.attempt({"merge", "--quiet", "--ff", "--no-edit", "--no-verify-signatures", "-m",
                                          fmt::format("Bring {} up to date", where_.branch), commit});
    if (merged.status != 0 && git_.commit_of("MERGE_HEAD").empty())
      throw std::runtime_error("git merge failed: " + complaint_of(merged));
    // Otherwise the next commit would move them back.
    if (fs::exists(folder() / ".gitmodules"))
      git_.attempt({"submodule", "--quiet", "update", "--init", "--recursive", "--checkout"});
  }
}

std::vector<std::string> AgentTree::conflicts(const std::string& base) const {
  return git_.lines({"diff", "--name-only", "-z", "--no-renames", "-G^>>>>>>> [0-9a-f]{40}", base, "--"}, '\0');
}

void AgentTree::require_no_secret(const std::string& base) const {
  const std::string added =
      git_.attempt({"diff", "--cached", "--text", "--no-ext-diff", "--no-textconv", "HEAD"}).output +
      git_.attempt({"log", "--patch", "--cc", "--text", "--no-ext-diff", "--no-textconv", "HEAD", '^' + base, "--"})
          .output;
  const Secrets secrets;
  for (const auto& [value, mask] : secrets.masks()) {
    if (value.size() < kLeastSecretBytes || added.find(value) == std::string::npos) continue;
    if (git_.attempt({"grep", "--quiet", "--fixed-strings", "-f", "-", base}, value).status != 0)
      throw std::runtime_error(fmt::format("its files or commits hold the value of {}, so nothing was pushed", mask));
  }
}

void AgentTree::commit_work(const std::string& base) const {
  if (const std::vector<std::string> files = conflicts(base); !files.empty())
    throw std::runtime_error("it left the marks of a conflict in: " + some_of({files.begin(), files.end()}));
  git_.run({"add", "--all"});
  require_no_secret(base);
  commit_all();
  // The agent may have left its branch, to work elsewhere or after it had finished.
  const std::string ref = "refs/heads/" + where_.branch;
  if (git_.attempt({"symbolic-ref", "HEAD"}).output == ref + '\n') return;
  const bool is_behind = !git_.commit_of(ref).empty() && git_.commits_of("HEAD", {base, ref}).empty();
  git_.run({"checkout", "--quiet", "-B", where_.branch, is_behind ? ref : "HEAD"});
}

void AgentTree::remove(const std::string& merged) const {
  if (!fs::exists(mark_)) return;
  const Git repository = workspace_.git();
  if (exists()) commit_all();
  const auto turn = workspace_.occupy(kTreesMark);
  // A tree that is half removed must never be taken for work.
  fs::remove(mark_);
  repository.attempt({"worktree", "remove", "--force", "--force", folder()});
  if (!merged.empty()) repository.attempt({"update-ref", "-d", "refs/heads/" + where_.branch, merged});
}

}  // namespace kslate::keystone
