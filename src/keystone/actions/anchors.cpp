#include "keystone/actions/anchors.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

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

/// Throws at the store's first fault.
void check_store(const Workspace& workspace, const Owner& owner, const std::vector<Anchor>& anchors,
                 AnchorCheck& check) {
  Session session(workspace, "vantage", {}, {owner.name});
  const std::string clone = workspace.clone_id();
  std::set<std::string> passed;
  for (const Anchor& anchor : anchors) {
    const Texts words = absl::StrSplit(anchor.text, ' ');
    if (words.front() != owner.name) continue;
    if (passed.contains(anchor.text)) {
      check.checked.insert(anchor.merge_commit);
      continue;
    }
    // Another clone has stores of its own, unless the two share a gateway or this one was moved.
    bool is_ours = anchor.clone == clone;
    try {
      const Head saved = head_in(words);
      const OfferedHead offered = fetch_head(session.store(owner.name), saved);
      is_ours = is_ours || offered.note.head.store == saved.store;
      if (auto conflict = offered.check_extends(saved)) throw std::move(*conflict);
    } catch (const std::exception& error) {
      if (!is_ours) continue;
      throw std::runtime_error(
          fmt::format("does not extend the head in the merge {}: {}", short_commit(anchor.merge_commit), error.what()));
    }
    passed.insert(anchor.text);
    check.checked.insert(anchor.merge_commit);
  }
  if (passed.empty()) return;
  CitationCheck none([](const std::string&) { return nullptr; });
  try {
    verify_whole_store(session.store(owner.name), none);
    verify_tree(session.store(owner.name));
  } catch (const Refusal& refusal) {
    throw std::runtime_error("does not verify: " + refusal.message);
  }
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

AnchorCheck check_anchors(const Workspace& workspace, const std::vector<Anchor>& anchors) {
  AnchorCheck check;
  for (const Owner& owner : owners()) {
    try {
      if (workspace.exists()) check_store(workspace, owner, anchors, check);
    } catch (const std::runtime_error& error) {
      check.problems.push_back(fmt::format("the store of {} {}", owner.name, error.what()));
    }
  }
  for (const Anchor& anchor : anchors) {
    if (!check.checked.contains(anchor.merge_commit)) check.elsewhere.insert(anchor.merge_commit);
  }
  return check;
}

}  // namespace kslate::keystone
