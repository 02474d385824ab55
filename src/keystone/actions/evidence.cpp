#include "keystone/actions/evidence.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "keystone/actions/anchors.h"
#include "keystone/change/overview.h"
#include "keystone/running/secrets.h"
#include "keystone/settings.h"

namespace kslate::keystone {
namespace {

constexpr int kAttempts = 5;
constexpr size_t kNameDigits = 16;
constexpr std::string_view kStartOpening = "start-";

std::string file_for_start(const std::string& target) {
  return fmt::format("{}{}.json", kStartOpening, sha256_hex(target).substr(0, kNameDigits));
}

void take_file(const std::string& name, std::string_view text, Dossier& dossier) try {
  const Json content = parse_json(text);
  if (name.starts_with(kStartOpening)) {
    dossier.starts[content.at("target").as_string()] = content.at("since").as_string();
  } else {
    const auto evidence = from_json<Evidence>(content);
    dossier.merges[evidence.merge_commit] = evidence;
  }
} catch (const JsonError& error) {
  throw std::runtime_error(fmt::format("{} in {} is damaged: {}", name, kEvidenceRef, error.what()));
}

void read_published(const Git& git, Dossier& dossier) {
  const Texts names = git.lines({"ls-tree", "--name-only", "--full-tree", dossier.commit});
  std::string questions;
  for (const std::string& name : names) questions += fmt::format("{}:{}\n", dossier.commit, name);
  // Each answer is a line with the size, and then the file and a line break.
  const std::string answers = git.run({"cat-file", "--batch=%(objectsize)"}, questions);
  for (size_t at = 0; const std::string& name : names) {
    const size_t start = answers.find('\n', at) + 1;
    const auto size = static_cast<size_t>(parse_integer(answers.substr(at, start - at - 1)).value_or(0));
    take_file(name, std::string_view(answers).substr(start, size), dossier);
    at = start + size + 1;
  }
}

/// A command as others may see it: with no secret, and no name of the user's home folder.
std::string published_form(const std::string& command) {
  const std::string home = environment("HOME");
  const std::string masked = masked_commands({command}).front();
  return absl::StrReplaceAll(masked, {{home.size() > 1 ? home + '/' : "~/", "~/"}});
}

Evidence evidence_of(const Git& git, const Change& change) {
  const Directive& directive = change.directive;
  const Permit& permit = change.permit;
  const Secrets secrets;
  Evidence evidence{.directive = directive.id,
                    .goal = change.goal.id,
                    .purpose = secrets.masked(change.goal.purpose),
                    .instructions = secrets.masked(directive.content.instructions),
                    .reworks = secrets.masked(directive.content.reworks),
                    .instructions_approved_by = directive.approver,
                    .approver = permit.approver,
                    .approved_at = permit.record.time_of("merge"),
                    .target = directive.where.target,
                    .commit = change.merge.commit,
                    .merge_commit = change.merge.merge_commit,
                    .digests = {{"directive", directive.digest},
                                {"approval", directive.record.cite("approval").digest},
                                {"spend", permit.record.cite("merge").digest},
                                {"outcome", change.merge.record.cite("outcome").digest}}};
  const Review* review = nullptr;
  if (!git.commit_of(evidence.merge_commit).empty()) {
    evidence.base = base_of_merge(git, change);
    review = review_of_tree(change, git.tree_of(evidence.merge_commit));
  }
  if (review == nullptr) review = change.review_named(permit.action.review);
  if (review == nullptr) return evidence;
  evidence.tree = review->subject.tree;
  evidence.digests["verdict"] = review->record.cite("verdict").digest;
  for (const Check& check : review->verdict.value_or(Verdict()).checks) {
    if (std::ranges::count(review->withdrawn, check.command) == 0)
      evidence.checks.push_back({published_form(check.command), check.succeeded()});
  }
  if (const auto run = std::ranges::find(change.runs, review->subject.run, &Run::id); run != change.runs.end()) {
    evidence.agent = published_form(run->start.agent.empty() ? command_text(run->start.command) : run->start.agent);
    evidence.digests["run"] = run->record.cite("result").digest;
  }
  return evidence;
}

Evidence without_texts(Evidence evidence) {
  for (std::string* text : {&evidence.purpose, &evidence.instructions, &evidence.agent}) *text = "(not published)";
  evidence.checks.clear();
  return evidence;
}

/// Notes Ledger's merges in the dossier, and returns those that it does not have as published.
std::vector<Change> merged_changes(const Workspace& workspace, const std::string& remote, Dossier& dossier) {
  Session session(workspace, "ledger", {}, kPath);
  std::vector<Change> changes;
  for (Record& record : session.list("merges")) {
    const Merge merge = Merge::of(std::move(record));
    if (merge.outcome.empty()) dossier.unfinished.push_back(merge.record.id());
    if (merge.outcome == "merged") dossier.in_ledger.insert(merge.merge_commit);
    if (merge.outcome != "merged" || dossier.merges.contains(merge.merge_commit)) continue;
    Change change = read_change(session, directive_named(session, merge.record.id()));
    if (change.directive.where.remote == remote && change.outcome() == "merged") changes.push_back(std::move(change));
  }
  return changes;
}

void add_own(const Workspace& workspace, const std::string& remote, Dossier& dossier) {
  const Git git = workspace.git();
  const auto add_start = [&](const std::string& target, const std::string& since) {
    // The earliest start wins, so a clone that is set up later hides nothing.
    const auto known = dossier.starts.find(target);
    const bool is_earliest =
        known == dossier.starts.end() ||
        (known->second != since && !git.commit_of(known->second).empty() && git.is_ancestor(since, known->second));
    if (since.empty() || !is_earliest) return;
    dossier.starts[target] = since;
    dossier.unpublished[file_for_start(target)] = Json::object({{"target", target}, {"since", since}});
  };
  Settings settings = settings_of(workspace);
  if (settings.remote.empty()) settings.remote = remote;
  if (settings.remote == remote) {
    settings = completed(workspace, settings);
    if (dossier.starts.contains(settings.target) && dossier.starts[settings.target] != settings.since)
      git.fetch(remote, settings.target);
    add_start(settings.target, settings.since);
  }
  for (const Change& change : merged_changes(workspace, remote, dossier)) {
    if (git.commit_of(change.merge.merge_commit).empty()) git.fetch(remote, change.directive.where.target);
    Evidence evidence = evidence_of(git, change);
    evidence.clone = workspace.clone_id();
    add_start(evidence.target, evidence.base);
    dossier.merges[evidence.merge_commit] = evidence;
    // The texts of a merge of format 1 were not written to be published.
    if (change.permit.action.address.empty()) evidence = without_texts(std::move(evidence));
    dossier.unpublished[evidence.merge_commit + ".json"] = to_json(evidence);
  }
}

}  // namespace

Dossier read_dossier(const Workspace& workspace, const std::string& remote) {
  const Git git = workspace.git();
  Dossier dossier{git.fetch_refs(remote, {kEvidenceRef}).front()};
  if (!dossier.commit.empty()) read_published(git, dossier);
  if (workspace.exists()) add_own(workspace, remote, dossier);
  return dossier;
}

std::map<std::string, Evidence> last_published(const Git& git) {
  Dossier dossier{git.commit_of(kEvidenceRef)};
  if (!dossier.commit.empty()) read_published(git, dossier);
  return dossier.merges;
}

void publish_evidence(const Workspace& workspace, const std::string& remote) {
  const Git git = workspace.git();
  Dossier dossier = read_dossier(workspace, remote);
  for (int attempts = 1; !dossier.unpublished.empty(); ++attempts) {
    Texts entries = dossier.commit.empty() ? Texts() : git.lines({"ls-tree", "--full-tree", dossier.commit});
    std::erase_if(entries, [&](const std::string& entry) {
      return dossier.unpublished.contains(entry.substr(entry.find('\t') + 1));
    });
    // One set of heads covers all these merges. A start needs none.
    std::optional<Json> heads;
    for (auto& [name, content] : dossier.unpublished) {
      if (!name.starts_with(kStartOpening)) {
        if (!heads) heads = to_json(take_anchors(workspace));
        content.set("heads", *heads);
      }
      entries.push_back(
          fmt::format("100644 blob {}\t{}", git.run({"hash-object", "-w", "--stdin"}, pretty(content) + '\n'), name));
    }
    const std::string tree = git.run({"mktree"}, fmt::format("{}\n", fmt::join(entries, "\n")));
    const std::string commit = git.commit_tree(tree, {dossier.commit}, "Add the evidence of merges");
    const Finished push = git.push(remote, commit, kEvidenceRef, dossier.commit);
    if (push.status == 0) {
      git.attempt({"update-ref", kEvidenceRef, commit});
      return;
    }
    const std::string before = dossier.commit;
    dossier = read_dossier(workspace, remote);
    if (dossier.commit == before || attempts == kAttempts)
      throw std::runtime_error("git push failed: " + complaint_of(push));
  }
}

}  // namespace kslate::keystone
