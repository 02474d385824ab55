#include "keystone/change/look.h"

#include "keystone/settings.h"

namespace kslate::keystone {
namespace {

Texts still_uncommitted(const Run& run) {
  if (run.result.uncommitted.empty() || !std::filesystem::exists(std::filesystem::path(run.start.folder) / ".git"))
    return {};
  Texts files = Git(run.start.folder).dirty_files();
  std::erase_if(files, [&](const std::string& file) { return std::ranges::count(run.result.uncommitted, file) == 0; });
  return files;
}

void ask_git(const Git& git, const Change& change, Facts& facts) {
  const Assignment& where = change.directive.where;
  const Texts heads = git.fetch_refs(where.remote, {"refs/heads/" + where.branch, "refs/heads/" + where.target});
  facts.head = heads[0];
  facts.base = heads[1];
  if (facts.head.empty() || facts.base.empty()) return;
  if (const Run* run = change.present_run()) {
    facts.holds_work = run->is_redacted || git.is_ancestor(run->result.head, facts.head);
    facts.uncommitted = still_uncommitted(*run);
  }
  facts.own_tree = git.tree_of(facts.head);
  facts.merged = git.merge(facts.base, facts.head);
  facts.commits = git.commits_of(facts.head, {facts.base});
  facts.files = facts.merged.tree.empty()
                    ? changed_files(git, git.run({"merge-base", facts.base, facts.head}), facts.head)
                    : changed_files(git, facts.base, facts.merged.tree);
}

/// Of the work of the directives that have not been merged.
Authors read_authors(Session& session) {
  std::vector<Run> runs;
  for (const char* state : {"open", "dropped"}) {
    for (const Directive& directive : directives_in(session, state))
      std::ranges::move(runs_where(session, "directive", directive.id), std::back_inserter(runs));
  }
  return Authors(std::move(runs));
}

Look look_with(const Workspace& workspace, Change change, Authors authors) {
  Facts facts{.authors = std::move(authors), .required = settings_of(workspace).required_checks()};
  if (change.is_committed()) {
    facts.head = change.permit.action.commit;
  } else if (!change.runs.empty()) {
    try {
      ask_git(workspace.git(), change, facts);
    } catch (const std::runtime_error& error) {
      facts.outage = error.what();
    }
  }
  State state = state_of(change, facts);
  return {std::move(change), std::move(facts), std::move(state)};
}

}  // namespace

Look look_at(const Workspace& workspace, std::string_view actor, const std::string& directive) {
  auto session = std::make_unique<Session>(workspace, actor, Owners(), kPath);
  Change change = read_change(*session, directive_named(*session, directive));
  Authors authors = change.runs.empty() || change.is_committed() ? Authors() : read_authors(*session);
  session.reset();
  return look_with(workspace, std::move(change), std::move(authors));
}

std::vector<Look> look_at_open_changes(const Workspace& workspace) {
  auto session = std::make_unique<Session>(workspace, "vantage", Owners(), kPath);
  const Authors authors = read_authors(*session);
  std::vector<Change> changes;
  for (Directive& directive : directives_in(*session, "open"))
    changes.push_back(read_change(*session, std::move(directive)));
  session.reset();
  std::vector<Look> looks;
  looks.reserve(changes.size());
  for (Change& change : changes) looks.push_back(look_with(workspace, std::move(change), authors));
  return looks;
}

}  // namespace kslate::keystone
