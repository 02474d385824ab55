// `keystone audit` and `keystone why`, which need only git. Where there are stores, `audit` checks them against it.

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/text.h"
#include "keystone/actions/auditing.h"
#include "keystone/commands/commands.h"
#include "keystone/settings.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

const Argument kRemote{"--remote", "The remote (default: as init found, or origin)", Argument::kOptional};

struct Findings {
  Dossier dossier;
  std::string remote;
  std::vector<Audit> audits;
};

Findings examine(const Input& input) {
  const Workspace workspace = Workspace::locate();
  const Git git = workspace.git();
  std::string remote = input.text(kRemote.name, settings_of(workspace).remote);
  if (remote.empty()) remote = usual_remote(git);
  Dossier dossier = read_dossier(workspace, remote);
  if (dossier.starts.empty())
    throw std::runtime_error(fmt::format("{} has no {}, so Keystone has landed nothing there", remote, kEvidenceRef));
  std::vector<Audit> audits = audit_targets(git, remote, dossier, input.text(kSince.name));
  return {std::move(dossier), remote, std::move(audits)};
}

/// Adds what it finds to `lines`, and returns it as JSON.
Json audit_stores(const Findings& found, Texts& lines) {
  std::vector<Anchor> anchors;
  for (const Audit& each : found.audits) std::ranges::copy(each.anchors, std::back_inserter(anchors));
  const AnchorCheck check = check_anchors(Workspace::locate(), anchors, found.dossier.in_ledger);
  const auto merges = [](const auto& commits) { return terminal::counted(std::ssize(commits), "merge", "merges"); };
  for (const std::string& problem : check.problems) lines.push_back("FAILED " + problem);
  if (check.problems.empty() && !check.checked.empty())
    lines.push_back(fmt::format("ok: the stores still hold all that they held at {}", merges(check.checked)));
  if (check.problems.empty() && !check.elsewhere.empty())
    lines.push_back(
        fmt::format("not checked: the stores behind {}, which this clone does not have", merges(check.elsewhere)));
  return Json::object({{"checked", check.checked.size()},
                       {"unchecked", check.elsewhere.size()},
                       {"problems", to_json(check.problems)}});
}

Outcome audit(const Input& input) {
  const Findings found = examine(input);
  Json::Array targets;
  Texts lines;
  const Json heads = audit_stores(found, lines);
  bool ok = heads.at("problems").as_array().empty();
  for (const Audit& each : found.audits) {
    const bool is_clean = each.unapproved.empty() && each.problems.empty();
    ok = ok && is_clean;
    targets.push_back(Json::object({{"target", each.target},
                                    {"since", each.since},
                                    {"head", each.head},
                                    {"approved", each.approved.size()},
                                    {"unapproved", to_json(each.unapproved)},
                                    {"problems", to_json(each.problems)}}));
    for (const Commit& commit : each.unapproved) lines.push_back("FAILED nobody approved " + commit.text());
    for (const std::string& problem : each.problems) lines.push_back("FAILED " + problem);
    lines.push_back(fmt::format(
        "{}{} has {} since {}, and {} not approved", is_clean ? "ok: " : "", each.target,
        terminal::counted(std::ssize(each.approved), "approved commit", "approved commits"), short_commit(each.since),
        each.unapproved.empty() ? "none that is"
                                : terminal::counted(std::ssize(each.unapproved), "that is", "that are")));
  }
  for (const std::string& directive : ok ? Texts() : found.dossier.unfinished) {
    lines.push_back(
        fmt::format("the merge of {0} has no outcome yet; if it was cut off, `keystone land {0}` finishes it",
                    terminal::shell_word(directive)));
  }
  if (!ok) lines.emplace_back("Once you have looked into it, --since COMMIT audits only what came after.");
  Texts unpublished;
  for (const auto& [merge, evidence] : found.dossier.merges) {
    if (!found.dossier.unpublished.contains(merge + ".json")) continue;
    unpublished.push_back(evidence.directive);
    lines.push_back(fmt::format("only this clone has the evidence of {0}; `keystone land {0}` publishes it",
                                terminal::shell_word(evidence.directive)));
  }
  return {Json::object({{"ok", ok}, {"targets", targets}, {"heads", heads}, {"unpublished", to_json(unpublished)}}),
          lines, ok};
}

struct Blamed {
  std::string commit;
  std::string text;
};

/// In the user's own file, unless that is just an older copy of the target's.
Blamed blame(const std::string& file, int64_t line, const std::string& target_head) {
  const Git here("", {{"GIT_LITERAL_PATHSPECS", "1"}});
  const bool is_behind = here.commit_of("HEAD").empty() || here.is_ancestor(here.commit_of("HEAD"), target_head);
  const bool is_edited = !here.attempt({"status", "--porcelain", "--", file}).output.empty();
  Git::Words words{"blame", "--porcelain", "--ignore-revs-file=", fmt::format("-L{0},{0}", line), "--", file};
  if (!target_head.empty() && ((is_behind && !is_edited) || !std::filesystem::exists(file)))
    words.insert(words.end() - 2, target_head);
  const Texts lines = here.lines(words);
  return {lines.front().substr(0, lines.front().find(' ')), as_utf8(lines.back().substr(1))};
}

Texts story_of(const Evidence& evidence) {
  Texts lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    for (const std::string& line : Texts(absl::StrSplit(text, '\n', absl::SkipWhitespace())))
      lines.push_back(fmt::format("  {:<14}{}", std::exchange(label, ""), line));
  };
  add("goal", fmt::format("{}: {}", evidence.goal, evidence.purpose));
  add("change", evidence.directive);
  add("instructions", evidence.instructions.empty() ? "(redacted)" : evidence.instructions);
  for (const std::string& reason : evidence.reworks) add("sent back", reason);
  add("agent", evidence.agent.empty() ? "(redacted)" : evidence.agent);
  for (const CheckEvidence& check : evidence.checks) add(check.passed ? "passed" : "FAILED", check.command);
  add("approver", fmt::format("{}, at {}", evidence.approver, evidence.approved_at));
  add("merged", fmt::format("into {} as {}", evidence.target, short_commit(evidence.merge_commit)));
  return lines;
}

Outcome why(const Input& input) {
  const std::string place = input.text("PLACE");
  const size_t colon = place.rfind(':');
  const int64_t line = colon == std::string::npos ? 0 : parse_integer(place.substr(colon + 1)).value_or(0);
  if (line < 1 || colon == 0) throw terminal::UsageError("name the line as FILE:LINE, as in src/main.c:12");
  const Findings found = examine(input);
  const Audit& main =
      *std::ranges::max_element(found.audits, {}, [](const Audit& each) { return each.approved.size(); });
  const Blamed blamed = blame(place.substr(0, colon), line, main.head);
  Outcome outcome{Json::object({{"line", blamed.text}, {"commit", blamed.commit}}),
                  {fmt::format("{}: {}", place, blamed.text)}};
  for (const Audit& each : found.audits) {
    if (!each.approved.contains(blamed.commit)) continue;
    const Evidence& evidence = found.dossier.merges.at(each.approved.at(blamed.commit));
    outcome.data.add("evidence", to_json(evidence));
    std::ranges::move(story_of(evidence), std::back_inserter(outcome.lines));
    return outcome;
  }
  std::string reason = fmt::format("it is not yet on {}", main.target);
  if (Git("").is_ancestor(blamed.commit, main.since))
    reason = fmt::format("its commit {} is from before Keystone was set up", short_commit(blamed.commit));
  if (const auto commit = std::ranges::find(main.unapproved, blamed.commit, &Commit::commit);
      commit != main.unapproved.end())
    reason = "nobody approved its commit " + commit->text();
  outcome.data.add("reason", reason);
  outcome.lines.push_back("  " + reason);
  outcome.ok = false;
  return outcome;
}

}  // namespace

void add_audit(Commands& commands) {
  commands.push_back({"",
                      "why",
                      "Show the goal, instructions, agent, checks and approver behind a line",
                      {{"PLACE", "FILE:LINE"}, kRemote},
                      why});
  commands.push_back({"",
                      "audit",
                      "Exit 1 for any commit since init that nobody approved, or any rewritten store",
                      {kSince, kRemote},
                      audit});
}

}  // namespace kslate::keystone
