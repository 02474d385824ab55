#include "keystone/actions/anchors.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <ranges>

#include "client/citation_check.h"
#include "client/head_check.h"
#include "keystone/change/change.h"

namespace kslate::keystone {
namespace {

Head head_of(const Workspace& workspace, const Owner& owner) {
  const auto fetch = [&] { return fetch_head(Session(workspace, "ledger", {}, {owner.name}).store(owner.name)).head; };
  try {
    return fetch();
  } catch (const Refusal& refusal) {
    if (refusal.code != Code::kUnavailable || !workspace.gateway_of(owner.name).empty()) throw;
  }
  // A store of format 1 gets its tree when it is first opened for writing.
  create_store(workspace, owner);
  return fetch();
}

/// The head in the words of an anchor.
Head head_in(const Texts& words) {
  const bool is_whole = words.size() == 6;
  const std::string text =
      is_whole ? fmt::format("{}\n{}\n{}\n{} {}\n", words[1], words[2], words[3], words[4], words[5]) : "";
  return Note::read(text, "its anchor").head;
}

/// The id of the owner's store; empty if it cannot be had.
std::string store_id_of(const Workspace& workspace, const Owner& owner) try {
  return fetch_head(Session(workspace, "vantage", {}, {owner.name}).store(owner.name)).head.store;
} catch (const std::exception&) {
  return "";
}

std::string_view owner_in(const Anchor& anchor) {
  return std::string_view(anchor.text).substr(0, anchor.text.find(' '));
}

bool is_of_store(const Anchor& anchor, const std::string& id) {
  const Texts parts = absl::StrSplit(anchor.text, absl::ByAnyChar(" /"));
  return !id.empty() && parts.size() > 2 && parts[2] == id;
}

/// Finds the newest merge whose head the store does not extend, since an audit can start afresh from that one.
void check_heads(const Workspace& workspace, const Owner& owner, const std::vector<Anchor>& anchors, Texts& problems) {
  std::optional<Session> session;
  std::set<std::string> passed;
  for (const Anchor& anchor : std::views::reverse(anchors)) {
    if (!passed.insert(anchor.text).second) continue;
    try {
      if (!session) session.emplace(Session(workspace, "vantage", {}, {owner.name}));
      const Head saved = head_in(absl::StrSplit(anchor.text, ' '));
      const auto conflict = fetch_head(session->store(owner.name), saved).check_extends(saved, "the merge's head");
      if (!conflict) continue;
      const std::string_view problem = conflict->details.text("problem");
      return problems.push_back(fmt::format(
          "the store of {} has lost what it held at the merge {}: {}{}", owner.name, short_commit(anchor.merge_commit),
          conflict->message,
          problem == "rollback" || problem == "fork" ? ". A merge from a copy of this clone looks the same" : ""));
    } catch (const std::exception& error) {
      return problems.push_back(fmt::format("the head of {} in the merge {} could not be checked: {}", owner.name,
                                            short_commit(anchor.merge_commit), error.what()));
    }
  }
}

void check_rows(const Workspace& workspace, const Owner& owner, Texts& problems) try {
  Session session(workspace, "vantage", {}, {owner.name});
  CitationCheck none([](const std::string&) { return nullptr; });
  verify_whole_store(session.store(owner.name), none);
  verify_tree(session.store(owner.name));
} catch (const std::exception& error) {
  problems.push_back(fmt::format("the store of {} does not verify: {}", owner.name, error.what()));
}

}  // namespace

Texts take_anchors(const Workspace& workspace) {
  Texts anchors;
  for (const Owner& owner : owners()) {
    try {
      const Head head = head_of(workspace, owner);
      const Texts lines = absl::StrSplit(head.text(), '\n', absl::SkipEmpty());
      if (head.root.size > 0) anchors.push_back(fmt::format("{} {}", owner.name, fmt::join(lines, " ")));
    } catch (const std::exception& error) {
      // An owner that has no part in the change must not hold up its merge.
      if (std::ranges::count(kPath, owner.name) == 0) continue;
      throw std::runtime_error(fmt::format("the store of {} gives no head: {}", owner.name, error.what()));
    }
  }
  return anchors;
}

std::string anchor_trailers(const Workspace& workspace) {
  std::string trailers = "Keystone-Clone: " + workspace.clone_id();
  for (const std::string& anchor : take_anchors(workspace)) trailers += fmt::format("\n{}: {}", kAnchorTrailer, anchor);
  return trailers;
}

AnchorCheck check_anchors(const Workspace& workspace, const std::vector<Anchor>& anchors,
                          const std::set<std::string>& in_ledger) {
  AnchorCheck check;
  // Each clone has its own stores, unless they are behind a gateway. A merge was made here if one of ours has its
  // record or is named in it. Our stores then answer for all its heads, whatever they now call themselves.
  std::map<std::string_view, std::string> ids;
  std::set<std::string> made_here = workspace.gateway_of("ledger").empty() ? in_ledger : std::set<std::string>();
  for (const Anchor& anchor : workspace.exists() ? anchors : std::vector<Anchor>()) {
    const auto owner = std::ranges::find(owners(), owner_in(anchor), &Owner::name);
    if (owner == owners().end()) continue;
    if (!ids.contains(owner->name)) ids[owner->name] = store_id_of(workspace, *owner);
    if (is_of_store(anchor, ids[owner->name]) && workspace.gateway_of(owner->name).empty())
      made_here.insert(anchor.merge_commit);
  }
  for (const Owner& owner : owners()) {
    const bool is_away = ids[owner.name].empty() && !workspace.gateway_of(owner.name).empty();
    std::vector<Anchor> its;
    for (const Anchor& anchor : anchors) {
      if (owner_in(anchor) != owner.name) continue;
      const bool is_ours = made_here.contains(anchor.merge_commit) || is_of_store(anchor, ids[owner.name]) || is_away ||
                           (owner.name == "ledger" && in_ledger.contains(anchor.merge_commit));
      (is_ours ? check.checked : check.elsewhere).insert(anchor.merge_commit);
      if (is_ours) its.push_back(anchor);
    }
    check_heads(workspace, owner, its, check.problems);
    if (!its.empty() && !ids[owner.name].empty()) check_rows(workspace, owner, check.problems);
  }
  for (const std::string& merge : check.elsewhere) check.checked.erase(merge);
  return check;
}

}  // namespace kslate::keystone
