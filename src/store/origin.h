#pragma once

#include <optional>
#include <string>

#include "base/time.h"

namespace kslate {

/// Which store this is, and whether and when it was copied, restored or migrated.
struct Origin {
  /// Names the store in its heads, and stays through restores and migrations. Empty in a snapshot of format 1.
  std::string id;
  /// The last position that was given out in format 1, whose expired rows went without a trace.
  int64_t untraced_to = 0;
  /// An id that changes with each restore or migration. Cursors carry it.
  std::string generation;
  /// Every version written since the last restore is above this number, and every earlier version is below it.
  int64_t version_floor = 0;
  /// In steady time, which was then ahead of the wall clock by `restored_lead` microseconds.
  std::optional<Timestamp> restored_at;
  int64_t restored_lead = 0;
  /// The log's last position when the last restore began.
  int64_t restored_rows = 0;
  /// A restore has begun, and has yet to end the claims and grants of the backup.
  bool restoring = false;
  /// The store is a backup or was loaded from a dump, and no restore has begun. Each kind of store records this
  /// differently.
  bool is_copy = false;

  /// Whether a restore must complete before the store takes writes from callers.
  bool awaits_restore() const { return is_copy || restoring; }

  static void members(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("untraced_to", self.untraced_to);
    visit("generation", self.generation);
    visit("version_floor", self.version_floor);
    visit("restored_at", self.restored_at);
    visit("restored_lead", self.restored_lead);
    visit("restored_rows", self.restored_rows);
    visit("restoring", self.restoring);
  }
};

/// Reads and replaces the store's Origin.
class OriginStore {
 public:
  virtual Origin origin() = 0;
  /// Replaces the origin. Returns false, with nothing changed, unless the store's generation is still `generation`.
  virtual bool replace_origin(const std::string& generation, const Origin& next) = 0;
  /// Sets how far steady time is ahead of the wall clock. A migration needs this, since the deadlines that it copies
  /// are in its source's steady time.
  virtual void set_lead(Duration lead) = 0;

 protected:
  ~OriginStore() = default;
};

Origin decode_origin(std::string_view text, bool is_copy);

}  // namespace kslate
