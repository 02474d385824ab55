#include "keystone/actions/auditing.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace kslate::keystone {
namespace {

/// The commits that an approved merge brought. Git, and not the evidence, says where a true merge began.
Texts brought_by(const Git& git, const Evidence& evidence, Audit& audit) {
  const Texts shape =
      absl::StrSplit(git.run({"log", "-1", "--no-show-signature", "--format=%T %P", evidence.merge_commit}), ' ');
  const bool is_true_merge = shape.size() == 3 && shape[2] == evidence.commit;
  const std::string name = fmt::format("the merge {} of {}", short_commit(evidence.merge_commit), evidence.directive);
  if (!evidence.tree.empty() && evidence.tree != shape[0])
    audit.problems.push_back(name + " is not the tree that was checked");
  for (const CheckEvidence& check : evidence.checks) {
    if (!check.passed) audit.problems.push_back(fmt::format("{} failed the check {}", name, check.command));
  }
  if (!is_true_merge && !git.is_ancestor(evidence.base, evidence.merge_commit)) return {evidence.merge_commit};
  return git.commits_of(evidence.merge_commit, {is_true_merge ? shape[1] : evidence.base});
}

/// Whether this is a shallow clone that lacks some of the commits to audit.
bool is_cut_short(const Git& git, const Audit& audit) {
  if (git.run({"rev-parse", "--is-shallow-repository"}) != "true") return false;
  return !git.is_ancestor(audit.since, audit.head) ||
         !git.run({"rev-list", "--max-parents=0", audit.head, '^' + audit.since, "--"}).empty();
}

void examine(const Git& git, const Dossier& dossier, bool covers_all, Audit& audit) {
  std::vector<Commit> commits;
  std::set<std::string> names;
  const std::string format = fmt::format(
      "--format=%H%x00%an <%ae>%x00%s%x00%(trailers:key={},valueonly,unfold,separator=%x00)", kAnchorTrailer);
  for (const std::string& line :
       git.lines({"log", "--reverse", "--no-show-signature", format, audit.head, '^' + audit.since, "--"})) {
    const Texts parts = absl::StrSplit(as_utf8(line), '\0');
    commits.push_back({parts.at(0), parts.at(1), parts.at(2)});
    names.insert(parts[0]);
    const auto merge = dossier.merges.find(parts[0]);
    if (merge == dossier.merges.end() || merge->second.target != audit.target) continue;
    Texts anchors = merge->second.heads;
    anchors.insert(anchors.end(), parts.begin() + 3, parts.end());
    std::erase(anchors, "");
    for (std::string& anchor : anchors) audit.anchors.push_back({std::move(anchor), parts[0]});
  }
  for (const auto& [merge, evidence] : dossier.merges) {
    if (names.contains(merge) && evidence.target == audit.target) {
      for (const std::string& commit : brought_by(git, evidence, audit)) audit.approved.emplace(commit, merge);
    } else if (covers_all && evidence.target == audit.target && !git.is_ancestor(merge, audit.head)) {
      audit.problems.push_back(
          fmt::format("{} no longer has the merge {} of {}", audit.target, short_commit(merge), evidence.directive));
    }
  }
  std::ranges::copy_if(commits, std::back_inserter(audit.unapproved),
                       [&](const Commit& commit) { return !audit.approved.contains(commit.commit); });
}

}  // namespace

std::string Commit::text() const { return fmt::format("{} by {}: {}", short_commit(commit), author, subject); }

std::vector<Audit> audit_targets(const Git& git, const std::string& remote, const Dossier& dossier,
                                 const std::string& since) {
  std::vector<Audit> audits;
  for (const auto& [target, start] : dossier.starts) {
    git.check_branch_name(target);
    Audit& audit = audits.emplace_back(target, since.empty() ? start : since, git.fetch(remote, target));
    if (audit.head.empty()) {
      audit.problems.push_back(fmt::format("{} has no branch {}", remote, target));
      continue;
    }
    if (is_cut_short(git, audit))
      git.run({"fetch", "--quiet", "--unshallow", "--no-tags", remote, "refs/heads/" + target});
    const std::string first = git.commit_of(audit.since);
    if (!git.is_ancestor(first, audit.head))
      audit.problems.push_back(
          fmt::format("{} does not have {}, where its audit starts", target, short_commit(audit.since)));
    if (first.empty()) continue;
    audit.since = first;
    examine(git, dossier, since.empty(), audit);
  }
  return audits;
}

}  // namespace kslate::keystone
