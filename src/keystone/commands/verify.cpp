#include <fmt/format.h>

#include <deque>
#include <set>

#include "client/citation_check.h"
#include "client/head_check.h"
#include "keystone/actions/evidence.h"
#include "keystone/commands/commands.h"
#include "keystone/forge/forge.h"
#include "keystone/trail.h"
#include "policy/policy.h"

namespace kslate::keystone {
namespace {

using Step = Trail::Step;
using Problems = std::vector<std::string>;

constexpr std::array kFacts{"goal", "directive_digest", "reviewed_commit", "spend", "merge_commit", "outcome"};

bool is_row_of(const Step& step, std::string_view class_name, std::string_view field) {
  return class_of(step.row.record) == class_name && step.row.field == field;
}

/// What a row says of its change's final state.
Json facts_in(const Step& step) {
  Json facts = Json::object();
  for (const auto& [name, fact] : {std::pair{"goal", "goal"},
                                   {"directive_digest", "directive_digest"},
                                   {"commit", "reviewed_commit"},
                                   {"merge_commit", "merge_commit"},
                                   {"outcome", "outcome"}}) {
    if (const Json* value = step.texts.find(name)) facts.add(fact, *value);
  }
  if (is_row_of(step, "goals", "purpose")) facts.set("goal", id_of(step.row.record));
  if (is_row_of(step, "directives", "content")) facts.set("directive_digest", step.texts.text("digest"));
  if (step.row.op == ops::kSpend) facts.add("spend", step.digest);
  return facts;
}

/// Goes breadth first from the owner's own row, so what it holds or cites directly is its word. Any row on the way that
/// says otherwise is a problem too.
Json derive(const Trail& trail, const Step& start, Problems& contradictions) {
  Json state = Json::object();
  std::set<const Step*> met{&start};
  for (std::deque<const Step*> queue{&start}; !queue.empty(); queue.pop_front()) {
    const Step& step = *queue.front();
    const Json facts = facts_in(step);
    for (const auto& [name, value] : facts.as_object()) {
      if (state.find(name) == nullptr) state.add(name, value);
      if (state.at(name) == value) continue;
      contradictions.push_back(fmt::format("{} has {} as the {}, but row {} of {} has {}", start.owner,
                                           state.text(name), name, step.row.seq, step.row.record, value.as_string()));
    }
    for (const Citation& citation : step.row.cites) {
      const Step* cited = trail.find(citation);
      if (cited != nullptr && std::ranges::count(kPath, cited->owner) > 0 && met.insert(cited).second)
        queue.push_back(cited);
    }
  }
  return state;
}

/// `starts` has, by owner, the row from which it derives the change.
Json check_change(const Trail& trail, const std::string& id, const std::map<std::string_view, const Step*>& starts,
                  bool planned, Problems& all) {
  Problems problems;
  Json derived = Json::object();
  for (const std::string_view owner : kPath) {
    if (starts.contains(owner)) {
      derived.add(owner, derive(trail, *starts.at(owner), problems));
    } else if (owner != "planner" || planned) {
      problems.push_back(
          fmt::format("{} has no record of the merge{}", owner,
                      starts.contains("ledger") ? "; if its store is whole, run `keystone dispatch close`" : ""));
    }
  }
  const auto& [first_owner, first] = derived.as_object().back();
  for (const auto& [owner, state] : derived.as_object()) {
    for (const char* fact : kFacts) {
      if (state.find(fact) == nullptr) {
        problems.push_back(fmt::format("{} cannot derive the {}", owner, fact));
      } else if (state.text(fact) != first.text(fact)) {
        problems.push_back(fmt::format("{} and {} disagree on the {}", owner, first_owner, fact));
      }
    }
  }
  for (const std::string& problem : problems) all.push_back(fmt::format("{}: {}", id, problem));
  return Json::object({{"directive", id}, {"agreed", problems.empty()}, {"derived", derived}});
}

Json::Array check_changes(const Trail& trail, Problems& problems) {
  std::map<std::string, std::map<std::string_view, const Step*>> starts;
  std::set<std::string, std::less<>> planned;
  for (const auto& [digest, step] : trail.steps()) {
    const std::string id(step.row.field == "landed" ? step.texts.text("directive") : id_of(step.row.record));
    if (is_row_of(step, "directives", "assignment") && step.texts.find("plan_run") != nullptr) planned.insert(id);
    if (step.row.field != "landed" && !(is_row_of(step, "merges", "outcome") && step.texts.text("outcome") == "merged"))
      continue;
    if (!starts[id].emplace(step.owner, &step).second)
      problems.push_back(fmt::format("{}: {} has two merges of it", id, step.owner));
  }
  Json::Array changes;
  for (const auto& [id, rows] : starts)
    changes.push_back(check_change(trail, id, rows, planned.contains(id), problems));
  return changes;
}

/// A local store's rules are Keystone's own, so one that has others has been edited.
void check_classes(Session& session, const Owner& owner) {
  for (const PolicyClass& wanted : load_policy({{std::string(owner.name), policy_of(owner)}})) {
    Json stored = session.ask({.op = op<api::GetClass>(), .class_name = wanted.definition.name});
    for (const char* name : {"name", "revision"}) stored.erase(name);
    if (stored == spec_of(wanted.definition)) continue;
    throw std::runtime_error(fmt::format(
        "the class {} is not this version's; if Keystone was upgraded, run `keystone init`", wanted.definition.name));
  }
}

/// Decisions go by listings, and a record that an edit has taken out of the index would be in none.
void check_listings(Session& session, std::string_view class_name, const Trail& trail) {
  const std::vector<Record> listed = session.list(class_name);
  std::set<std::string> unlisted;
  for (const auto& [digest, step] : trail.steps()) {
    if (class_of(step.row.record) == class_name && step.row.writes_field()) unlisted.insert(step.row.record);
  }
  std::map<std::string, size_t> by_filter;
  for (const Record& record : listed) {
    unlisted.erase(record.name());
    for (const char* field : {"directive", "goal", "state"}) {
      if (record.value(field).is_string()) ++by_filter[compact(Json::object({{field, record.value(field)}}))];
    }
  }
  if (!unlisted.empty()) throw std::runtime_error(fmt::format("its index lacks {}", *unlisted.begin()));
  for (const auto& [filter, count] : by_filter) {
    if (session.list(class_name, parse_json(filter)).size() == count) continue;
    throw std::runtime_error(fmt::format("its index lacks some of the {} with {}", class_name, filter));
  }
}

int64_t check_store(Session& session, const Owner& owner, Trail& trail) {
  // The trail checks the citations, in one pass over all stores.
  CitationCheck later([](const std::string&) { return nullptr; });
  const StoreTally tally = verify_whole_store(session.store(owner.name), later);
  verify_tree(session.store(owner.name));
  const int64_t rows = trail.load(session, owner);
  if (!session.workspace().gateway_of(owner.name).empty()) return rows;
  if (rows != tally.rows)
    throw std::runtime_error(fmt::format("its log has {} rows, but its chains have {}", rows, tally.rows));
  check_classes(session, owner);
  for (const OwnedClass& owned : owner.classes) check_listings(session, owned.name, trail);
  return rows;
}

/// Adds to `problems` the merges that git shows this clone to have made, and of which Ledger has no record. Returns a
/// remark on those that other clones made.
std::string check_against_git(Session& session, Problems& problems) {
  const std::string clone = session.workspace().clone_id();
  int64_t elsewhere = 0;
  std::vector<MarkedMerge> known = marked_merges(session.workspace().git());
  // A merge that GitHub made has no such message.
  for (const auto& [commit, evidence] : last_published(session.workspace().git())) {
    if (std::ranges::count(known, commit, &MarkedMerge::commit) == 0)
      known.push_back({commit, evidence.directive, evidence.clone});
  }
  for (const MarkedMerge& marked : known) {
    const bool is_id = !marked.directive.empty() && marked.directive.find('/') == std::string::npos;
    const Merge merge = is_id ? Merge::of(session.find("merges", marked.directive)) : Merge();
    if (merge.merge_commit == marked.commit || (merge.record.exists() && merge.outcome != "merged")) continue;
    if (marked.clone.empty() || marked.clone == clone) {
      problems.push_back(fmt::format("{}: git has its merge {}, and the records of that are missing", marked.directive,
                                     short_commit(marked.commit)));
    } else {
      ++elsewhere;
    }
  }
  if (elsewhere == 0) return "";
  return fmt::format("the records of {} are missing here, since another clone made them; `keystone audit` covers those",
                     terminal::counted(elsewhere, "merge", "merges"));
}

Outcome verify(const Input& /*input*/) {
  Session session(Workspace::open(), "vantage", {}, owner_names());
  Problems problems;
  Trail trail;
  std::set<std::string_view> unread;
  int64_t rows = 0;
  for (const Owner& owner : owners()) {
    try {
      rows += check_store(session, owner, trail);
    } catch (const std::exception& error) {
      problems.push_back(fmt::format("{}: {}", owner.name, error.what()));
      unread.insert(owner.name);
    }
  }
  int64_t citations = 0;
  for (const auto& [digest, step] : trail.steps()) {
    for (const Citation& citation : step.row.cites) {
      const std::string_view store = citation.store.empty() ? step.owner : citation.store;
      const Step* cited = trail.find(citation);
      citations += citation.store.empty() ? 0 : 1;
      if (unread.contains(store) || (cited != nullptr && cited->owner == store)) continue;
      problems.push_back(fmt::format("{}: row {} of {} cites a row of {} that {} does not have", step.owner,
                                     step.row.seq, step.row.record, citation.record, store));
    }
  }
  const bool path_is_read = std::ranges::none_of(kPath, [&](std::string_view owner) { return unread.contains(owner); });
  const Json::Array changes = path_is_read ? check_changes(trail, problems) : Json::Array();
  const std::string remark = unread.contains("ledger") ? "" : check_against_git(session, problems);
  Outcome outcome{Json::object({{"ok", problems.empty()},
                                {"stores", owners().size() - unread.size()},
                                {"rows", rows},
                                {"citations", citations},
                                {"changes", changes},
                                {"problems", to_json(problems)}}),
                  {},
                  problems.empty()};
  for (const Json& change : changes) {
    if (!change.at("agreed").as_bool()) continue;
    outcome.lines.push_back(
        fmt::format("{}: {} owners agree", change.text("directive"), change.at("derived").as_object().size()));
    for (const char* fact : kFacts)
      outcome.lines.push_back(fmt::format("  {:<17} {}", fact, change.at("derived").at("ledger").text(fact)));
  }
  if (!remark.empty()) {
    outcome.data.add("remarks", Json::Array(1, remark));
    outcome.lines.push_back(remark);
  }
  for (const std::string& problem : problems) outcome.lines.push_back("FAILED " + problem);
  if (outcome.ok)
    outcome.lines.push_back(
        fmt::format("ok: {} stores, {} rows, {} citations between stores", owners().size(), rows, citations));
  return outcome;
}

}  // namespace

void add_verify(Commands& commands) {
  commands.push_back(
      {"", "verify", "Check every chain and citation, and that the owners agree on each merged change", {}, verify});
}

}  // namespace kslate::keystone
