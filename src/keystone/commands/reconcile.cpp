#include <fmt/format.h>

#include "base/address.h"
#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/forge.h"
#include "keystone/usage_export.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

/// Providers round each line's cost.
constexpr double kCostTolerance = 1e-4;
constexpr const char* kUnmatched = "it was cut off, and may be billed under any line";

struct Report {
  int64_t compared = 0;
  Json::Array differences;
  std::vector<std::string> remarks;

  void add(std::string_view subject, std::string_view difference) {
    differences.push_back(Json::object({{"subject", subject}, {"difference", difference}}));
  }
};

/// Empty if the forge and the records agree.
std::string difference_of(const Git& git, const Change& change, const std::vector<Change>& all) {
  const std::string target = git.fetch(change.where("remote"), change.where("target"));
  if (change.permit_state() == "spent") {
    if (!change.merge.has("proposal")) return "the permit is spent, but Ledger has no proposal; run `keystone verify`";
    const std::string found =
        open_forge(git, change.permit.value("merge"), change.merge.value("proposal").at("forge"))->find_merge();
    const std::string recorded = change.outcome() == "merged" ? change.merge.text("outcome", "merge_commit") : "";
    if (change.outcome().empty()) {
      return fmt::format("the permit is spent with no outcome, and the commit is {}; run `keystone ledger merge`",
                         found.empty() ? "not merged" : "merged");
    }
    if (found != recorded) {
      return fmt::format("Ledger has {}, but the forge has {}", recorded.empty() ? "no merge" : "the merge " + recorded,
                         found.empty() ? "none" : found);
    }
    if (!recorded.empty()) {
      return !target.empty() && git.is_ancestor(recorded, target)
                 ? ""
                 : fmt::format("{} no longer has the merge {}", change.where("target"), recorded);
    }
  }
  const auto came_with_another = [&](const std::string& commit) {
    return std::ranges::any_of(all, [&](const Change& other) {
      const std::string merged =
          other.outcome() == "merged" ? git.commit_of(other.merge.text("outcome", "commit")) : "";
      return !merged.empty() && other.where("target") == change.where("target") &&
             other.where("branch") == change.where("branch") && git.is_ancestor(commit, merged);
    });
  };
  for (const Record& run : change.runs) {
    const Json& commits = member(run.value("result"), "commits");
    if (target.empty() || commits.is_null() || commits.as_array().empty()) continue;
    if (const std::string head = run.text("result", "head");
        git.is_ancestor(head, target) && !came_with_another(head)) {
      return fmt::format("{} has {}, the work of the run {}, but Ledger merged nothing", change.where("target"),
                         short_commit(head), run.id());
    }
  }
  return "";
}

void compare_merges(const Workspace& workspace, Report& report) {
  std::vector<Change> changes;
  {
    Session session(workspace, "vantage", {}, kPath);
    for (const Record& directive : session.list("directives")) changes.emplace_back(session, directive);
  }
  for (const Change& change : changes) {
    ++report.compared;
    try {
      const std::string difference = difference_of(Git(workspace.repository()), change, changes);
      if (!difference.empty()) report.add(change.directive.name(), difference);
    } catch (const std::runtime_error& error) {
      report.add(change.directive.name(), fmt::format("it could not be compared: {}", error.what()));
    }
  }
}

/// By the provider's id or by model, as the export has them.
std::map<std::string, Usage> recorded_usage(const Workspace& workspace, const UsageExport& billed,
                                            const std::string& route, Report& report) {
  Session session(workspace, "vantage", {}, {"hub"});
  std::map<std::string, Usage> recorded;
  for (const Record& call : session.list("calls")) {
    if (!route.empty() && without_closing_slashes(call.text("request", "route")) != without_closing_slashes(route))
      continue;
    const Timestamp started = *parse_time(call.field("state").text("at"));
    if (state_of_call(workspace, call) != call.text("state") && started >= billed.from && started < billed.until)
      report.add(call.name(), kUnmatched);
    for (const Json& entry : session.entries(call, "attempts")) {
      const Json& attempt = member(entry, "value");
      const Timestamp at = *parse_time(entry.text("at"));
      if (at < billed.from || at >= billed.until || attempt.text("state") == "failed") continue;
      const std::string key(attempt.text(billed.names_calls ? "provider_id" : "model"));
      if (key.empty()) {
        report.add(call.name(), attempt.find("error") != nullptr ? kUnmatched : "it has no provider's id to match");
        continue;
      }
      (recorded[key] += Usage::of(attempt)).calls += 1;
    }
  }
  return recorded;
}

void compare_usage(const Workspace& workspace, const Input& input, Report& report) {
  const UsageExport billed = read_usage_export(input.text("--usage"));
  std::map<std::string, Usage> theirs;
  for (const BilledLine& line : billed.lines) theirs[billed.names_calls ? line.id : line.model] += line.usage;
  // Periods without calls come as lines with no model.
  if (theirs.contains("") && theirs.at("").json() == Usage().json()) theirs.erase("");
  if (theirs.contains("") && theirs.size() == 1) {
    throw std::runtime_error(input.text("--usage") + " names no model or call in any row; export it grouped by model");
  }
  if (!billed.has_cost)
    report.remarks.emplace_back("the export has no column named cost, so only tokens were compared");
  const std::map<std::string, Usage> ours = recorded_usage(workspace, billed, input.text("--route"), report);
  for (const auto& [key, usage] : ours) {
    if (!theirs.contains(key)) report.add(key, "hub has it, and the export does not");
  }
  for (const auto& [key, usage] : theirs) {
    ++report.compared;
    if (!ours.contains(key)) {
      report.add(key, fmt::format("the export has it, with {} tokens, and hub does not",
                                  usage.input_tokens + usage.output_tokens));
      continue;
    }
    const Json exported = usage.json();
    const Json recorded = ours.at(key).json();
    for (const auto& [name, amount] : exported.as_object()) {
      if ((name == "cost" && !billed.has_cost) || (name == "calls" && !billed.counts_calls)) continue;
      if (std::abs(amount.as_double() - recorded.at(name).as_double()) <= kCostTolerance) continue;
      report.add(
          key, fmt::format("{}: the export has {}, and hub has {}", name, compact(amount), compact(recorded.at(name))));
    }
  }
}

Outcome reconcile(const Input& input) {
  const Workspace workspace = Workspace::open();
  Report report;
  if (input.has("--route") && !input.has("--usage")) throw terminal::UsageError("--route needs --usage");
  if (input.has("--usage")) compare_usage(workspace, input, report);
  compare_merges(workspace, report);
  Outcome outcome{
      Json::object(
          {{"ok", report.differences.empty()}, {"compared", report.compared}, {"differences", report.differences}}),
      report.remarks, report.differences.empty()};
  if (!report.remarks.empty()) outcome.data.add("remarks", to_json(report.remarks));
  for (const Json& item : report.differences)
    outcome.lines.push_back(fmt::format("{}: {}", item.text("subject"), item.text("difference")));
  if (outcome.ok) outcome.lines.push_back(fmt::format("ok: {} compared, and no differences", report.compared));
  return outcome;
}

}  // namespace

void add_reconcile(Commands& commands) {
  commands.push_back({"",
                      "reconcile",
                      "Compare the records with git or GitHub, and with a provider's usage export",
                      {{"--usage", "The export, as CSV", Argument::kOptional},
                       {"--route", "Only hub's calls on this route", Argument::kOptional}},
                      reconcile});
}

}  // namespace kslate::keystone
