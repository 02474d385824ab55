#include <fmt/format.h>

#include "base/environment.h"
#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/forge.h"
#include "keystone/web_api.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr const char* kGitHubApi = "https://api.github.com";

/// By the flags or, without them, as last proposed.
Json forge_settings(const Input& input, const Change& change) {
  const std::string repository = input.text("--github");
  if (repository.empty()) {
    if (input.has("--pull") || input.has("--github-api") || input.has("--merge-method"))
      throw terminal::UsageError("--pull, --merge-method and --github-api need --github");
    return change.merge.exists() ? change.merge.value("proposal").at("forge") : Json::object({{"kind", "git"}});
  }
  const auto is_part = [](std::string_view part) {
    return is_name("x" + std::string(part)) && part.find_first_not_of('.') != std::string_view::npos;
  };
  if (!is_part(class_of(repository)) || !is_part(id_of(repository)))
    throw terminal::UsageError("give --github as OWNER/REPOSITORY");
  const std::string from_environment = environment("GITHUB_API_URL");
  const std::string api = input.text("--github-api", from_environment.empty() ? kGitHubApi : from_environment);
  Json settings = Json::object({{"kind", "github"},
                                {"api", checked_base_url("--github-api", api)},
                                {"repository", repository},
                                {"method", input.choice("--merge-method", {"merge", "squash", "rebase"})}});
  return input.has("--pull") ? settings.add("pull", *input.count("--pull")) : settings;
}

/// Throws unless there is a live permit, and all that its grantor saw still stands. Returns the merge to ask for.
Json permitted_action(Session& session, const Change& change) {
  if (change.merge.text("outcome", "outcome") == "merged") {
    throw Refusal(Code::kAlreadySpent,
                  "Ledger has merged this, though Identity's store has no spend; run `keystone verify`");
  }
  const std::string state = change.permit_state();
  if (state != "granted") {
    throw Refusal(Code::kAuthorityInvalid,
                  fmt::format("{}; see `keystone vantage status`",
                              state.empty() ? "no permit has been granted" : "the permit is " + state),
                  Json::object({{"reason", state.empty() ? "none" : state}}));
  }
  const std::string head = change.branch_head(session.workspace());
  change.basis(head).require_same(std::string(member(change.permit.field("merge"), "invocation").text("basis")),
                                  "the permit was granted");
  if (const auto obstacles = change.obstacles(session, head); !obstacles.empty()) {
    throw std::runtime_error(fmt::format("the branch may not land: {}", fmt::join(obstacles, "; ")));
  }
  return change.action(head);
}

void propose_and_spend(const Workspace& workspace, const Change& before, const Input& input) {
  const std::string id = before.directive.id();
  // First without the forge, so that no pull request is opened for a merge that may not happen.
  const Json action = [&] {
    Session session(workspace, "ledger", {}, kPath);
    return permitted_action(session, Change(session, session.get("directives", id)));
  }();
  if (input.has("--github") && input.text("--commit", action.text("commit")) != action.text("commit")) {
    throw Refusal(Code::kAuthorityInvalid, fmt::format("the permit is for {}", action.text("commit")),
                  Json::object({{"reason", "other_action"}}));
  }
  const Json forge = open_forge(Git(workspace.repository()), action, forge_settings(input, before))->prepare();

  Session session(workspace, "ledger", {"identity", "ledger"}, kPath);
  const Change change(session, session.get("directives", id));
  if (permitted_action(session, change) != action)
    throw std::runtime_error("the permit changed just now; run this again");
  Json asked = action;
  if (input.has("--commit")) asked.set("commit", input.text("--commit"));
  const Json proposal = Json(asked).add("forge", forge);
  const Citation grant = change.permit.cite("merge");
  const bool is_proposed = change.merge.value("proposal") == proposal && change.merge.cites("proposal", grant);
  const Record merge =
      is_proposed ? change.merge : session.commit(Edit(change.merge).put("proposal", proposal, {grant}));
  const Json spend = Json::object({{"value", asked},
                                   {"expected_version", change.permit.version("merge")},
                                   {"invocation", change.permit.field("merge").at("invocation")}});
  session.commit(Edit(change.permit).add(ops::kSpend, "merge", spend, {grant, merge.cite("proposal")}));
}

/// For a spent permit: the merge is what was spent on, and nothing that has been said since.
std::unique_ptr<Forge> forge_of(const Workspace& workspace, const Change& change) {
  if (!change.permit.cites("merge", change.merge.cite("proposal"))) {
    throw std::runtime_error(
        "the permit was spent on a proposal that Ledger's store does not have; run `keystone verify`");
  }
  return open_forge(Git(workspace.repository()), change.permit.value("merge"),
                    change.merge.value("proposal").at("forge"));
}

Record record_answer(const Workspace& workspace, const Change& change, const ForgeAnswer& answer) {
  const bool merged = answer.kind == ForgeAnswer::kMerged;
  Edit edit(change.merge);
  edit.append("answers", Json::object({{"merged", merged}, {"message", answer.message}}));
  if (answer.kind != ForgeAnswer::kUnsettled) {
    Json outcome =
        Json::object({{"outcome", merged ? "merged" : "failed"}, {"commit", change.permit.text("merge", "commit")}});
    outcome.add(merged ? "merge_commit" : "reason", merged ? answer.merge_commit : answer.message);
    edit.put("outcome", outcome, {change.permit.cite("merge"), change.merge.cite("proposal")});
  }
  return Session(workspace, "ledger", {"ledger"}).commit(edit);
}

Outcome told(const Record& merge, std::string_view hoped_for) {
  const std::string outcome = merge.text("outcome", "outcome");
  Outcome result = reported(
      merge, outcome == "merged" ? fmt::format("merged {} into {} as {}", short_commit(merge.text("outcome", "commit")),
                                               merge.text("proposal", "target"), merge.text("outcome", "merge_commit"))
                                 : fmt::format("failed, and needs a new permit: {}", merge.text("outcome", "reason")));
  result.ok = outcome == hoped_for;
  return result;
}

Outcome merge(const Input& input) {
  const Workspace workspace = Workspace::open();
  const Record directive = read_change(workspace, "ledger", input.text(kDirective.name)).directive;
  const auto mark = workspace.occupy(record_name("merges", directive.id()));
  Change change = read_change(workspace, "ledger", directive.id());
  if (change.permit_state() != "spent") {
    propose_and_spend(workspace, change, input);
    change = read_change(workspace, "ledger", directive.id());
  } else if (input.has("--commit") && input.text("--commit") != change.permit.text("merge", "commit")) {
    throw Refusal(Code::kAlreadySpent, "the permit was spent on " + change.permit.text("merge", "commit"));
  }
  if (!change.outcome().empty()) return told(change.merge, "merged");
  const auto forge = forge_of(workspace, change);
  ForgeAnswer answer;
  try {
    answer = forge->merge();
  } catch (const std::runtime_error& error) {
    answer.message = error.what();
  }
  const Record recorded = record_answer(workspace, change, answer);
  if (answer.kind != ForgeAnswer::kUnsettled) return told(recorded, "merged");
  throw std::runtime_error(answer.message + ". The permit is spent: run this again, or `keystone ledger abandon`");
}

Outcome abandon(const Input& input) {
  const std::string reason = input.prose();
  const Workspace workspace = Workspace::open();
  const Record directive = read_change(workspace, "ledger", input.text(kDirective.name)).directive;
  const auto mark = workspace.occupy(record_name("merges", directive.id()));
  const Change change = read_change(workspace, "ledger", directive.id());
  if (change.permit_state() != "spent")
    throw std::runtime_error("no permit is spent; `keystone identity revoke` withdraws one that is not");
  if (!change.outcome().empty()) return told(change.merge, "failed");
  const std::string found = forge_of(workspace, change)->find_merge();
  const ForgeAnswer answer = found.empty()
                                 ? ForgeAnswer{ForgeAnswer::kImpossible, "abandoned: " + reason}
                                 : ForgeAnswer{ForgeAnswer::kMerged, "the target already had the commit", found};
  return told(record_answer(workspace, change, answer), "failed");
}

Json describe(Session& session, const Record& record, bool whole) {
  return whole ? values_with(session, record, {"answers"}) : record.values();
}

}  // namespace

void add_ledger(Commands& commands) {
  commands.push_back(
      {"ledger",
       "merge",
       "Spend the permit, then merge exactly the reviewed commit",
       {kDirective,
        {"--commit", "Refuse unless the permit is for this commit, in full", Argument::kOptional},
        {"--github", "OWNER/REPOSITORY: merge through a pull request, with GITHUB_TOKEN", Argument::kOptional},
        {"--pull", "Its number (default: the branch's open one, or a new one)", Argument::kOptional},
        {"--merge-method", "GitHub's: merge (the default), squash or rebase", Argument::kOptional},
        {"--github-api", "The API's URL (default: GITHUB_API_URL, or GitHub's own)", Argument::kOptional}},
       merge});
  commands.push_back({"ledger",
                      "abandon",
                      "Say why a spent permit's merge is given up, if it has not happened",
                      {kDirective, kText, kTextFile},
                      abandon});
  add_list_and_show(commands,
                    {{"merges", {"id", "outcome.outcome", "proposal.target", "outcome.merge_commit"}, describe}});
}

}  // namespace kslate::keystone
