#pragma once

#include "engine/services.h"
#include "rules/access.h"

namespace kslate {

/// Limit on the rows or records that one page looks at. The page then ends early, with a cursor.
inline constexpr int64_t kScannedPerPage = 10000;

/// Runs a look at one record, and gives a default result if that is damaged or has vanished. Such a record must not
/// stop a search or a sum over its class; reads of it report what is wrong.
template <class Look>
std::invoke_result_t<Look> unless_damaged(const Look& look) try {
  return look();
} catch (const Refusal& refusal) {
  if (refusal.code != Code::kChainBroken && refusal.code != Code::kNotFound) throw;
  return std::invoke_result_t<Look>();
}

/// One read of a class or a record, by a caller with a role in the class. Its methods throw refusals.
class Reading {
 public:
  /// Throws unless the class exists, the caller has a role in it, and the request has no fault. If `shown` is given,
  /// the versions that the answer shows are added to it.
  Reading(Services& services, const Pending& pending, Shown* shown = nullptr)
      : Reading(services, pending, pending.request.target.class_name, shown) {}
  /// For a request that spans classes.
  Reading(Services& services, const Pending& pending, const std::string& class_name, Shown* shown = nullptr);

  /// A field of the class that the caller may read.
  const Field& readable_field(std::string_view name) const;
  /// The fields of the class that the caller may read.
  std::vector<const Field*> readable_fields() const;
  /// Whether the caller may read that field of a record, which may belong to any class.
  bool can_read(std::string_view record, std::string_view field) const;

  /// The record's chain, if it has one that has not expired; it may hold only refusals.
  StatePtr live_chain() const { return live_chain_of(target.record()); }
  StatePtr live_chain_of(const std::string& record) const;
  /// Like `live_chain_of`, but takes the state from `premised` if it is there.
  StatePtr premised_chain(const std::string& record) const;
  /// The expired chain with that epoch or, if the epoch is empty, the latest. Null if there is none.
  StatePtr archive(const ChainName& name) const;
  /// The live chain or the archive of that epoch.
  StatePtr readable_chain(const ChainName& name) const;
  /// Whether a row of the class's log may be shown.
  bool shows(const Row& row);
  [[noreturn]] void throw_not_found() const;

  /// Notes a version that the answer shows, for inferring premises. `state` is null if there was no record.
  void note_shown(const RecordState* state, const std::string& field, ShownField version) const;
  /// Undoes `note_shown` for a record that is left out of the answer after all.
  void note_left_out(const std::string& record) const;

  /// Turns `note_shown` off, for an answer that shows nothing on which a write could rest.
  void note_nothing() { shown_ = nullptr; }

  Store& store;
  const CatalogPtr catalog;
  const ClassPtr definition;
  const Principal& who;
  const Target& target;
  const bool by_model;
  /// Soft limit on a page's size, in bytes.
  const size_t page_bytes;
  const Access access;
  /// The moment that the answer shows.
  Moment time;
  /// Set if `time` is in the past, because the request named a record version.
  bool is_past = false;
  ValueCache& values;
  const Guarded<std::vector<SigningKey>>& signing_keys;
  /// What the read has learned of the tasks that others need. See tasks.h.
  struct Upstream {
    std::map<std::string, StatePtr> states;
    /// Whether a task is outdated, by record and field.
    std::map<std::pair<std::string, std::string>, bool> verdicts;
  };
  mutable Upstream upstream;
  /// Records on which the values at hand have premises, loaded together and after those values. See values.h.
  mutable std::map<std::string, StatePtr> premised;

 private:
  StatePtr if_live(StatePtr chain) const;

  Shown* shown_;
  std::map<ChainName, bool> kept_;
};

}  // namespace kslate
