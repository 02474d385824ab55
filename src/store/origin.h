#pragma once

#include <optional>
#include <string>

#include "base/time.h"

namespace kslate {

/// How a store's history came to it. A store that has always been where it is has the defaults.
struct Origin {
  /// New after each restore or migration. Cursors carry it.
  std::string generation;
  /// Every version written since the last restore is above this, and every one before it below.
  int64_t version_floor = 0;
  std::optional<Timestamp> restored_at;
  /// A restore has begun, and has yet to end the claims and grants of the backup.
  bool restoring = false;
  /// The store is a backup or was loaded from a dump, and no restore has begun. Each store keeps this its own way.
  bool is_copy = false;

  /// If so, the store must take no writes from callers.
  bool awaits_restore() const { return is_copy || restoring; }

  static void members(auto& self, auto&& visit) {
    visit("generation", self.generation);
    visit("version_floor", self.version_floor);
    visit("restored_at", self.restored_at);
    visit("restoring", self.restoring);
  }
};

/// Tells and changes where the store comes from.
class OriginStore {
 public:
  virtual Origin origin() = 0;
  /// False, with nothing changed, unless the store still has that generation.
  virtual bool replace_origin(const std::string& generation, const Origin& next) = 0;
  /// For a migration, whose deadlines are in the steady time of its source.
  virtual void set_lead(Duration lead) = 0;

 protected:
  ~OriginStore() = default;
};

Origin decode_origin(std::string_view text, bool is_copy);

}  // namespace kslate
