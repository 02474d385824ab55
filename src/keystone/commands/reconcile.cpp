#include <fmt/format.h>

#include <set>

#include "base/address.h"
#include "base/text.h"
#include "keystone/actions/auditing.h"
#include "keystone/commands/commands.h"
#include "keystone/forge/forge.h"
#include "keystone/settings.h"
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
std::string difference_of(const Workspace& workspace, const Change& change, const std::vector<Change>& all,
                          const std::string& since) {
  const Git git = workspace.git();
  const Assignment& where = change.directive.where;
  const std::string target = git.fetch(where.remote, where.target);
  if (change.permit.state == "spent") {
    if (!change.merge.record.has("proposal"))
      return "the permit is spent, but Ledger has no proposal; run `keystone verify`";
    const std::string found = open_forge(workspace, change.permit, change.merge.forge)->find_merge();
    const std::string recorded = change.outcome() == "merged" ? change.merge.merge_commit : "";
    if (change.outcome().empty())
      return fmt::format("the permit is spent with no outcome, and the commit is {}; run `keystone ledger merge`",
                         found.empty() ? "not merged" : "merged");
    if (found != recorded)
      return fmt::format("Ledger has {}, but the forge has {}", recorded.empty() ? "no merge" : "the merge " + recorded,
                         found.empty() ? "none" : found);
    if (!recorded.empty())
      return !target.empty() && git.is_ancestor(recorded, target)
                 ? ""
                 : fmt::format("{} no longer has the merge {}", where.target, recorded);
  }
  for (const Run& run : change.runs) {
    if (target.empty() || run.result.commits.empty() || !git.is_ancestor(run.result.head, target)) continue;
    if (!since.empty() && git.is_ancestor(run.result.head, since)) continue;
    const auto carrier = std::ranges::find_if(all, [&](const Change& other) {
      return other.outcome() == "merged" && other.directive.where.target == where.target &&
             !git.commit_of(other.merge.merge_commit).empty() &&
             git.is_ancestor(run.result.head, other.merge.merge_commit) &&
             !git.is_ancestor(run.result.head, base_of_merge(git, other));
    });
    const std::string work =
        fmt::format("{} has {}, the work of the run {}", where.target, short_commit(run.result.head), run.id);
    if (carrier == all.end()) return work + ", but Ledger merged nothing";
    // A later directive on the same branch took the work over.
    if (carrier->directive.where.branch != where.branch)
      return fmt::format("{}, which came with the merge of {}", work, carrier->directive.id);
  }
  return "";
}

void compare_merges(const Workspace& workspace, const std::string& since, Report& report) {
  std::vector<Change> changes;
  {
    Session session(workspace, "vantage", {}, kPath);
    for (Directive& directive : directives_in(session)) changes.push_back(read_change(session, std::move(directive)));
  }
  const auto compare = [&](const std::string& subject, const std::function<void()>& comparison) {
    try {
      comparison();
    } catch (const std::runtime_error& error) {
      report.add(subject, fmt::format("it could not be compared: {}", error.what()));
    }
  };
  std::set<std::string> remotes;
  if (const Settings settings = settings_of(workspace); !settings.since.empty()) remotes.insert(settings.remote);
  for (const Change& change : changes) {
    ++report.compared;
    remotes.insert(change.directive.where.remote);
    compare(change.directive.record.name(), [&] {
      const std::string difference = difference_of(workspace, change, changes, since);
      if (!difference.empty()) report.add(change.directive.record.name(), difference);
    });
  }
  for (const std::string& remote : remotes) {
    compare(remote, [&] {
      for (const Audit& audit : audit_targets(workspace.git(), remote, read_dossier(workspace, remote), since)) {
        for (const Commit& commit : audit.unapproved) report.add(audit.target, "nobody approved " + commit.text());
      }
    });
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
    if (call_of(workspace, call).state != call.text("state") && started >= billed.from && started < billed.until)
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
  std::set<std::string> of_unknown_cost;
  for (const BilledLine& line : billed.lines) {
    const std::string& key = billed.names_calls ? line.id : line.model;
    theirs[key] += line.usage;
    if (!line.has_cost && !key.empty()) of_unknown_cost.insert(key);
  }
  // Periods without calls come as lines with no model.
  if (theirs.contains("") && theirs.at("").json() == Usage().json()) theirs.erase("");
  if (theirs.contains("") && theirs.size() == 1) {
    throw std::runtime_error(input.text("--usage") + " names no model or call in any row; export it grouped by model");
  }
  if (!billed.has_cost_column) {
    report.remarks.emplace_back("the export has no column named cost, so only tokens were compared");
  } else if (!of_unknown_cost.empty()) {
    report.remarks.push_back("the cost is unknown, so only tokens were compared, for: " +
                             some_of({of_unknown_cost.begin(), of_unknown_cost.end()}));
  }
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
      if ((name == "cost" && of_unknown_cost.contains(key)) || (name == "calls" && !billed.counts_calls)) continue;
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
  compare_merges(workspace, input.text(kSince.name), report);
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
                       {"--route", "Only hub's calls on this route", Argument::kOptional},
                       kSince},
                      reconcile});
}

}  // namespace kslate::keystone
