#include "keystone/change/look.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "keystone/git/heads.h"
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

/// A copy keeps its original's author, date and subject, and makes the same changes.
void find_originals(const Git& git, const Change& change, Facts& facts) {
  Texts earlier;
  for (const Run& run : change.runs)
    earlier.insert(earlier.end(), run.result.inherited.begin(), run.result.inherited.end());
  earlier.insert(earlier.end(), facts.authors.commits.begin(), facts.authors.commits.end());
  if (earlier.empty() || facts.commits.empty()) return;
  earlier.insert(earlier.end(), facts.commits.begin(), facts.commits.end());
  const std::string listing = git.run(
      {"log", "--no-walk=unsorted", "--no-show-signature", "--ignore-missing", "--format=%H %at %ae %s", "--stdin"},
      fmt::format("{}\n", fmt::join(earlier, "\n")));
  const auto changes_of = [&](const std::string& commit) {
    const std::string named =
        git.run({"patch-id", "--stable"}, git.run({"diff-tree", "--patch", "--full-index", commit}) + '\n');
    return named.substr(0, named.find(' '));
  };
  std::map<std::string, Texts> alike;
  for (const std::string& line : Texts(absl::StrSplit(listing, '\n', absl::SkipEmpty()))) {
    const std::string commit = line.substr(0, line.find(' '));
    Texts& others = alike[line.substr(commit.size())];
    const std::string own = others.empty() || std::ranges::count(facts.commits, commit) == 0 ? "" : changes_of(commit);
    const auto original = own.empty() ? others.end() : std::ranges::find(others, own, changes_of);
    if (original != others.end()) facts.originals[commit] = *original;
    others.push_back(commit);
  }
}

void ask_git(const Git& git, const Change& change, Facts& facts) {
  const Assignment& where = change.directive.where;
  const Heads heads = Heads::fetch(git, where);
  facts.head = heads.branch;
  facts.base = heads.target;
  if (facts.head.empty() || facts.base.empty()) return;
  if (const Run* run = change.present_run()) {
    facts.holds_work = run->is_redacted || git.is_ancestor(run->result.head, facts.head);
    facts.uncommitted = still_uncommitted(*run);
  }
  facts.own_tree = git.tree_of(facts.head);
  facts.merged = git.merge(facts.base, facts.head);
  facts.commits = git.commits_of(facts.head, {facts.base});
  find_originals(git, change, facts);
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
