#include "keystone/actions/merging.h"

#include <fmt/format.h>

#include "keystone/actions/anchors.h"
#include "keystone/actions/evidence.h"
#include "keystone/actions/reviewing.h"
#include "keystone/change/overview.h"
#include "keystone/forge/forge.h"

namespace kslate::keystone {
namespace {

/// How often the target may move under one command.
constexpr int kAttempts = 5;

void require_live_permit(const Change& change) {
  if (change.merge.outcome == "merged")
    throw Refusal(Code::kAlreadySpent,
                  "Ledger has merged this, though Identity's store has no spend; run `keystone verify`");
  if (const std::string& state = change.permit.state; state != "granted") {
    throw Refusal(Code::kAuthorityInvalid,
                  fmt::format("{}; see `keystone vantage status`",
                              state.empty() ? "no permit has been granted" : "the permit is " + state),
                  Json::object({{"reason", state.empty() ? "none" : state}}));
  }
}

void require_same_address(const Git& git, const Action& action) {
  if (action.address.empty() || git.address_of(action.remote) == action.address) return;
  throw Refusal(Code::kAuthorityInvalid,
                fmt::format("the permit is for {}, and {} now leads elsewhere", action.address, action.remote),
                Json::object({{"reason", "other_address"}}));
}

/// Throws unless there is a live permit, and all that its grantor saw still stands.
void require_permitted(const Change& change, const Facts& facts) {
  require_live_permit(change);
  if (!facts.outage.empty()) throw std::runtime_error(facts.outage);
  change.basis(facts.head).require_same(change.permit.basis, "the permit was granted");
}

void propose_and_spend(const Workspace& workspace, const Change& before, const MergeOrder& order) {
  const std::string& id = before.directive.id;
  require_live_permit(before);
  require_same_address(workspace.git(), before.permit.action);
  if (const std::string& commit = before.permit.action.commit; order.commit.value_or(commit) != commit)
    throw Refusal(Code::kAuthorityInvalid, "the permit is for " + commit, Json::object({{"reason", "other_action"}}));
  Look look = look_at(workspace, "ledger", id);
  require_permitted(look.change, look.facts);
  if (look.state.may_land() && !look.state.is_checked) look = look_and_check(workspace, "ledger", id, order.echo);
  require_permitted(look.change, look.facts);
  const auto forge = open_forge(workspace, look.change.permit, order.forge.value_or(before.merge.forge));
  // Somebody may have made the permitted merge by hand, which leaves only its record to write.
  const bool is_made =
      (look.state.has(Stage::kEmpty) || look.state.has(Stage::kConflict)) && !forge->find_merge().empty();
  if (!is_made) look.state.require_may_land();
  const ForgeSettings settings = forge->prepare();
  // A store that gives no head would stop the merge, which is better found before the permit is spent.
  take_anchors(workspace);

  Session session(workspace, "ledger", {"identity", "ledger"}, kPath);
  const Change change = read_change(session, directive_named(session, id));
  require_permitted(change, look.facts);
  const Record& permit = change.permit.record;
  if (permit.value("merge") != before.permit.record.value("merge"))
    throw std::runtime_error("the permit changed just now; run this again");
  const Json proposal = Json(permit.value("merge")).add("forge", to_json(settings));
  const Citation grant = permit.cite("merge");
  Record merge = change.merge.record;
  if (merge.value("proposal") != proposal || !merge.cites("proposal", grant))
    merge = session.commit(Edit(merge).put("proposal", proposal, {grant}));
  const Json spend = Json::object({{"value", permit.value("merge")},
                                   {"expected_version", permit.version("merge")},
                                   {"invocation", permit.field("merge").at("invocation")}});
  session.commit(Edit(permit).add(ops::kSpend, "merge", spend, {grant, merge.cite("proposal")}));
}

/// For a spent permit: the merge is what was spent on, and only its method may still be changed.
std::unique_ptr<Forge> forge_of(const Workspace& workspace, const Change& change,
                                const std::optional<ForgeSettings>& asked) {
  if (!change.permit.record.cites("merge", change.merge.record.cite("proposal")))
    throw std::runtime_error(
        "the permit was spent on a proposal that Ledger's store does not have; run `keystone verify`");
  require_same_address(workspace.git(), change.permit.action);
  ForgeSettings settings = change.merge.forge;
  if (asked && !asked->method.empty()) settings.method = asked->method;
  return open_forge(workspace, change.permit, settings);
}

ForgeAnswer merge_on(const Workspace& workspace, Forge& forge, const Action& action, const std::string& base,
                     const Echo& echo) {
  const Git git = workspace.git();
  if (git.commit_of(action.commit).empty()) git.fetch(action.remote, action.branch);
  const std::string tree = git.merge(base, action.commit).tree;
  if (tree.empty())
    return {ForgeAnswer::kImpossible,
            fmt::format("{} conflicts with {}; bring the branch up to date, and review it again",
                        short_commit(action.commit), action.target)};
  if (tree == git.tree_of(base))
    return {ForgeAnswer::kImpossible, fmt::format("it would change nothing in {}", action.target)};
  if (const Texts failed = check_again(workspace, action.directive, {action.commit, base, tree}, echo); !failed.empty())
    return {ForgeAnswer::kImpossible,
            fmt::format("{} has moved, and the merge with it fails: {}", action.target, fmt::join(failed, "; "))};
  const std::string trailers = anchor_trailers(workspace);
  // Not every forge can refuse a merge because its target has moved.
  if (git.fetch(action.remote, action.target) != base)
    return {ForgeAnswer::kUnsettled, action.target + " keeps moving"};
  return forge.merge(base, tree, trailers);
}

ForgeAnswer carry_out(const Workspace& workspace, Forge& forge, const Action& action, const Echo& echo) try {
  ForgeAnswer answer;
  std::string tried;
  for (int attempts = 0;; ++attempts) {
    const std::string base = workspace.git().fetch(action.remote, action.target);
    if (base.empty()) throw std::runtime_error(fmt::format("{} has no branch {}", action.remote, action.target));
    if (base == tried) return answer;
    if (std::string found = forge.find_merge(); !found.empty())
      return {ForgeAnswer::kMerged, action.target + " already had the commit", found};
    if (attempts == kAttempts) return answer;
    tried = base;
    answer = merge_on(workspace, forge, action, base, echo);
    if (answer.kind != ForgeAnswer::kUnsettled) return answer;
  }
} catch (const std::runtime_error& error) {
  return {ForgeAnswer::kUnsettled, error.what()};
}

Merge record_answer(const Workspace& workspace, const Change& change, const ForgeAnswer& answer) {
  const bool is_merged = answer.kind == ForgeAnswer::kMerged;
  Edit edit(change.merge.record);
  edit.append("answers", Json::object({{"merged", is_merged}, {"message", answer.message}}));
  if (answer.kind != ForgeAnswer::kUnsettled) {
    const MergeOutcome outcome{is_merged ? "merged" : "failed", change.permit.action.commit, answer.merge_commit,
                               is_merged ? "" : answer.message};
    edit.put("outcome", to_json(outcome), {change.permit.record.cite("merge"), change.merge.record.cite("proposal")});
  }
  return Merge::of(Session(workspace, "ledger", {"ledger"}).commit(edit));
}

/// Checks a merge whose tree no review has seen, and publishes the evidence.
Merged follow_up(const Workspace& workspace, const Change& change, const Echo& echo) {
  Merged merged{change.merge};
  const Action& action = change.permit.action;
  const Git git = workspace.git();
  try {
    const std::string& commit = change.merge.merge_commit;
    if (git.commit_of(commit).empty()) git.fetch(action.remote, action.target);
    const std::string tree = git.tree_of(commit);
    if (review_of_tree(change, tree) == nullptr && !action.address.empty())
      merged.failed_checks =
          check_again(workspace, action.directive, {action.commit, base_of_merge(git, change), tree, commit}, echo);
    publish_evidence(workspace, action.remote);
  } catch (const std::runtime_error& error) {
    merged.unpublished = error.what();
  }
  return merged;
}

}  // namespace

Texts Merged::remarks() const {
  Texts texts;
  if (!failed_checks.empty())
    texts.push_back(
        fmt::format("the target moved just before the merge, and now fails: {}", fmt::join(failed_checks, "; ")));
  if (!unpublished.empty())
    texts.push_back(fmt::format("its evidence is not published, until you run this again: {}", unpublished));
  return texts;
}

Look look_and_check(const Workspace& workspace, std::string_view actor, const std::string& directive,
                    const Echo& echo) {
  for (int attempts = 0;; ++attempts) {
    Look look = look_at(workspace, actor, directive);
    if (!look.state.may_land() || look.state.is_checked) return look;
    if (attempts == kAttempts) throw std::runtime_error("the target keeps moving while the checks run; try again");
    check_again(workspace, look.change.directive.id, {look.facts.head, look.facts.base, look.facts.merged.tree}, echo);
  }
}

Merged merge_change(const Workspace& workspace, const MergeOrder& order) {
  const Directive directive = read_change(workspace, "ledger", order.directive).directive;
  const auto mark = workspace.occupy(record_name("merges", directive.id));
  // Merges take turns, so that one does not make another's checks run in vain.
  const auto turn =
      workspace.occupy(fmt::format("the target {} of {}", directive.where.target, directive.where.remote));
  Change change = read_change(workspace, "ledger", directive.id);
  if (change.permit.state != "spent") {
    propose_and_spend(workspace, change, order);
    change = read_change(workspace, "ledger", directive.id);
  } else if (const std::string& commit = change.permit.action.commit; order.commit.value_or(commit) != commit) {
    throw Refusal(Code::kAlreadySpent, "the permit was spent on " + commit);
  }
  if (change.outcome().empty()) {
    const ForgeAnswer answer =
        carry_out(workspace, *forge_of(workspace, change, order.forge), change.permit.action, order.echo);
    record_answer(workspace, change, answer);
    if (answer.kind == ForgeAnswer::kUnsettled)
      throw std::runtime_error(answer.message + ". The permit is spent: run this again, or `keystone ledger abandon`");
    change = read_change(workspace, "ledger", directive.id);
  }
  return change.outcome() == "merged" ? follow_up(workspace, change, order.echo) : Merged{change.merge};
}

Merge abandon(const Workspace& workspace, const std::string& directive, const std::string& reason) {
  const std::string id = read_change(workspace, "ledger", directive).directive.id;
  const auto mark = workspace.occupy(record_name("merges", id));
  const Change change = read_change(workspace, "ledger", id);
  if (change.permit.state != "spent")
    throw std::runtime_error("no permit is spent; `keystone identity revoke` withdraws one that is not");
  if (!change.outcome().empty()) return change.merge;
  const std::string found = forge_of(workspace, change, {})->find_merge();
  return record_answer(workspace, change,
                       found.empty() ? ForgeAnswer{ForgeAnswer::kImpossible, "abandoned: " + reason}
                                     : ForgeAnswer{ForgeAnswer::kMerged, "the target already had the commit", found});
}

}  // namespace kslate::keystone
