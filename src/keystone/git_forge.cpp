#include <fmt/format.h>

#include "keystone/forge.h"

namespace kslate::keystone {
namespace {

constexpr int kAttempts = 5;

/// Makes the merge commit here, with no work tree, and pushes it only over the commit that it was made on.
class GitForge final : public Forge {
 public:
  GitForge(Git git, const Json& action)
      : git_(std::move(git)),
        action_(action),
        commit_(action.text("commit")),
        remote_(action.text("remote")),
        target_(action.text("target")) {}

  Json prepare() override {
    git_.fetch(remote_, std::string(action_.text("branch")));
    const std::string base = fetch_target();
    if (merge_in(base).empty() && build_on(base).empty()) throw std::runtime_error(conflict());
    return Json::object({{"kind", "git"}});
  }

  std::string find_merge() override { return merge_in(fetch_target()); }

  ForgeAnswer merge() override {
    std::string base = fetch_target();
    for (int attempt = 1;; ++attempt) {
      if (std::string found = merge_in(base); !found.empty())
        return {ForgeAnswer::kMerged, target_ + " already had the commit", found};
      const std::string merged = build_on(base);
      if (merged.empty()) return {ForgeAnswer::kImpossible, conflict()};
      const Finished push = git_.attempt({"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
                                          fmt::format("--force-with-lease=refs/heads/{}:{}", target_, base), remote_,
                                          fmt::format("{}:refs/heads/{}", merged, target_)});
      if (push.status == 0)
        return {ForgeAnswer::kMerged, fmt::format("{} moved from {} to {}", target_, base, merged), merged};
      const std::string before = std::exchange(base, fetch_target());
      if (base == before || attempt == kAttempts)
        return {ForgeAnswer::kUnsettled, "git push failed: " + complaint_of(push)};
    }
  }

 private:
  std::string conflict() const {
    return fmt::format("{} conflicts with {}; bring the branch up to date, and review it again", short_commit(commit_),
                       target_);
  }

  std::string fetch_target() const {
    std::string head = git_.fetch(remote_, target_);
    if (head.empty()) throw std::runtime_error(fmt::format("{} has no branch {}", remote_, target_));
    return head;
  }

  /// The oldest commit that has the reviewed one as a later parent or, after a fast-forward, that one itself.
  std::string merge_in(const std::string& head) const {
    if (!git_.is_ancestor(commit_, head)) return "";
    for (const std::string& line : git_.lines({"rev-list", "--merges", "--parents", "--ancestry-path", "--topo-order",
                                               "--reverse", commit_ + ".." + head})) {
      if (line.ends_with(commit_)) return line.substr(0, line.find(' '));
    }
    return commit_;
  }

  /// Empty if they conflict.
  std::string build_on(const std::string& base) const {
    if (git_.commit_of(commit_).empty()) git_.fetch(remote_, std::string(action_.text("branch")));
    const Finished tree =
        git_.attempt({"merge-tree", "--write-tree", "--no-messages", "--end-of-options", base, commit_});
    if (tree.status == 1 && !tree.output.empty()) return "";
    if (tree.status != 0)
      throw std::runtime_error("git merge-tree, which needs git 2.38, failed: " + complaint_of(tree));
    const std::string message =
        fmt::format("Merge {} into {}\n\nDirective: {}\nDirective-Digest: {}\nReview: {}", action_.text("branch"),
                    target_, action_.text("directive"), action_.text("directive_digest"), action_.text("review"));
    return git_.run(
        {"commit-tree", tree.output.substr(0, tree.output.find('\n')), "-p", base, "-p", commit_, "-m", message});
  }

  Git git_;
  Json action_;
  std::string commit_;
  std::string remote_;
  std::string target_;
};

}  // namespace

std::unique_ptr<Forge> open_forge(const Git& git, const Json& action, const Json& settings) {
  if (settings.text("kind") == "github") return github_forge(action, settings);
  return std::make_unique<GitForge>(git, action);
}

}  // namespace kslate::keystone
