#pragma once

#include "api/call.h"
#include "engine/value_cache.h"
#include "rules/access.h"
#include "store/store.h"

namespace kslate {

/// A page that has looked at this many ends early, with a cursor.
inline constexpr int64_t kScannedPerPage = 10000;

/// One read of a class or a record, by a caller with a role in the class. Its methods throw refusals.
class Reading {
 public:
  /// The versions that the answer shows are added to `shown`, unless that is null.
  Reading(Store& from, CatalogPtr classes, const Principal& by, const Call& asked, Shown* shown = nullptr);

  /// A field of the class that the caller may read.
  const Field& readable_field(std::string_view name) const;
  /// The fields of the class that the caller may read.
  std::vector<const Field*> readable_fields() const;
  /// For a record of any class.
  bool can_read(std::string_view record, std::string_view field) const;

  /// The record's chain, if it has one that has not expired; it may hold only refusals.
  StatePtr live_chain() const { return live_chain_of(call.record()); }
  StatePtr live_chain_of(const std::string& record) const;
  /// The expired chain of that epoch or, if it is empty, the latest. Null if there is none.
  StatePtr archive(const ChainName& name) const;
  /// The live chain or the archive of that epoch.
  StatePtr readable_chain(const ChainName& name) const;
  /// Whether a row of the class's log may be shown.
  bool shows(const Row& row);
  [[noreturn]] void throw_not_found() const;

  /// Notes a version that the answer shows, for inferring premises. `state` is null if there was no record.
  void note_shown(const RecordState* state, const std::string& field, ShownField version) const;
  /// Takes back those notes, for a record that is left out after all.
  void note_left_out(const std::string& record) const;

  Store& store;
  const CatalogPtr catalog;
  const ClassPtr definition;
  const Principal& who;
  const Call& call;
  const Access access;
  /// The moment that the answer shows.
  Moment time;
  /// Null if every value is to come from the store.
  ValueCache* values = nullptr;

 private:
  Shown* shown_;
  std::map<ChainName, bool> kept_;
};

}  // namespace kslate
