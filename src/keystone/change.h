#pragma once

#include "keystone/session.h"

// One change, as the owners on its path have it.
namespace kslate::keystone {

/// The owners that a change passes through, in that order.
inline const Owners kPath{"goal", "planner", "dispatch", "run", "assurance", "identity", "ledger"};

/// The name of a directive's or a pack's content.
std::string content_digest(const Record& record);
/// The id of the one record of the class that has this id, or this content digest.
std::string id_named(Session& session, std::string_view class_name, const std::string& name);
Record directive_named(Session& session, const std::string& name);

/// Whether its approval is of the text as it stands.
bool is_approved(const Record& directive);
/// Throws unless it is still open.
void require_open(const Record& directive);

/// What an approver was looking at: named parts, as `name=value,…`.
class Basis {
 public:
  /// A part that stands for these digests.
  Basis& add(std::string_view name, std::string_view digests);
  Basis& add_commit(std::string_view name, std::string_view commit);

  std::string text() const;
  /// Throws STALE_BASIS, which names the parts that differ from `seen`. `since` says when that was.
  void require_same(const std::string& seen, std::string_view since) const;

 private:
  std::vector<std::string> parts_;
};

/// For approving a directive. It reads the goal's store.
Basis basis_of_directive(Session& session, const Record& directive);

/// The findings of a review, each with its `number`, and its `resolution` if it has one.
Json::Array findings_of(Session& session, const Record& review);

struct Change {
  /// Reads the stores of dispatch, run, assurance, identity and ledger.
  Change(Session& session, Record its_directive);

  std::string where(std::string_view member) const { return directive.text("assignment", member); }
  /// Asks the remote; empty if the branch is not there.
  std::string branch_head(const Workspace& workspace) const;

  /// The newest finished review of the commit; null if there is none.
  const Record* review_of(const std::string& commit) const;
  /// Why the branch may not land if it is at `head`; empty if it may.
  std::vector<std::string> obstacles(Session& session, const std::string& head) const;
  /// For granting the merge.
  Basis basis(const std::string& head) const;
  /// The exact merge that a permit is for. The commit must have a review.
  Json action(const std::string& commit) const;

  /// `granted`, `expired`, `spent`, `revoked`, or empty.
  std::string permit_state() const;
  /// The permit is unspent and unexpired, and its grantor saw things as they are with the branch at `head`.
  bool has_good_permit(const std::string& head) const;
  /// `merged` or `failed`, if the spent permit has come to an outcome; else empty.
  std::string outcome() const;
  /// The permit is spent, and the merge may have happened.
  bool is_committed() const { return permit_state() == "spent" && outcome() != "failed"; }

  Record directive;
  std::vector<Record> runs;
  std::vector<Record> reviews;
  Record permit;
  Record merge;
};

/// In a session of its own.
Change read_change(const Workspace& workspace, std::string_view actor, const std::string& directive);

std::string state_of_permit(const Record& permit);

/// As its record has it, or `died` if the process that should be running it is gone.
std::string state_of_run(const Workspace& workspace, const Record& run);

}  // namespace kslate::keystone
