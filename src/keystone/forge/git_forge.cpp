#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "keystone/forge/forge.h"

namespace kslate::keystone {
namespace {

/// Makes the merge commit here, with no work tree, and pushes it only over the commit that it was made on.
class GitForge final : public Forge {
 public:
  GitForge(const Workspace& workspace, const Permit& permit)
      : git_(workspace.git()),
        action_(permit.action),
        message_(fmt::format("Merge {} into {}\n\nDirective: {}\nDirective-Digest: {}\nReview: {}\nApproved-by: {}\n",
                             action_.branch, action_.target, action_.directive, action_.directive_digest,
                             action_.review, permit.approver)) {}

  ForgeSettings prepare() override {
    // This fails if git has no identity, or cannot sign.
    git_.commit_tree(git_.tree_of(action_.commit), {action_.commit}, message_);
    return {};
  }

  /// The oldest commit that has the reviewed one as a later parent or, after a fast-forward, that one itself.
  std::string find_merge() override {
    const std::string head = git_.fetch(action_.remote, action_.target);
    if (head.empty()) throw std::runtime_error(fmt::format("{} has no branch {}", action_.remote, action_.target));
    if (!git_.is_ancestor(action_.commit, head)) return "";
    for (const std::string& line : git_.lines({"rev-list", "--merges", "--parents", "--ancestry-path", "--topo-order",
                                               "--reverse", action_.commit + ".." + head})) {
      if (line.ends_with(action_.commit)) return line.substr(0, line.find(' '));
    }
    return action_.commit;
  }

  ForgeAnswer merge(const std::string& base, const std::string& tree, const std::string& trailers) override {
    const std::string merged = git_.commit_tree(tree, {base, action_.commit}, message_ + trailers);
    const Finished push = git_.push(action_.remote, merged, "refs/heads/" + action_.target, base);
    if (push.status != 0) return {ForgeAnswer::kUnsettled, "git push failed: " + complaint_of(push)};
    return {ForgeAnswer::kMerged, fmt::format("{} moved from {} to {}", action_.target, base, merged), merged};
  }

 private:
  Git git_;
  Action action_;
  std::string message_;
};

}  // namespace

std::unique_ptr<Forge> open_forge(const Workspace& workspace, const Permit& permit, const ForgeSettings& settings) {
  if (settings.kind == "github") return github_forge(permit.action, settings);
  return std::make_unique<GitForge>(workspace, permit);
}

std::vector<MarkedMerge> marked_merges(const Git& git) {
  constexpr const char* kFormat =
      "--format=%H%x00%(trailers:key=Directive,valueonly,separator=%x2C)%x00"
      "%(trailers:key=Keystone-Clone,valueonly,separator=%x2C)";
  const Finished log =
      git.attempt({"log", "--remotes", "--merges", "--no-show-signature", "--grep=^Directive-Digest: ", kFormat});
  std::vector<MarkedMerge> merges;
  for (const std::string& line : Git::Words(absl::StrSplit(log.output, '\n', absl::SkipEmpty()))) {
    const Git::Words parts = absl::StrSplit(line, '\0');
    if (parts.size() == 3) merges.push_back({parts[0], parts[1], parts[2]});
  }
  return merges;
}

}  // namespace kslate::keystone
