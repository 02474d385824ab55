#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/guarded.h"
#include "base/mutex.h"
#include "policy/policy.h"
#include "store/store.h"

namespace kslate {

/// Thrown when policy files and a Kubernetes resource both declare a class of the same name.
class NameTaken : public ConfigError {
  using ConfigError::ConfigError;
};

/// The prefix of the source of every class from that Kubernetes namespace. Any other source is a policy's path.
std::string resource_prefix(const std::string& kubernetes_namespace);

/// Whether an entry in a store's list of class revisions is a stop. Stops are kept there, since every batch checks that
/// list's length anyway.
bool is_stop(const ClassRevision& revision);

RecordClass class_in(const ClassRevision& revision);

/// The store's classes and stops, as this process last read them. Any thread may call it.
class Classes {
 public:
  explicit Classes(Store& store);

  CatalogPtr catalog() const { return catalog_.get(); }
  /// Loads the store's new class revisions, and returns the catalog.
  CatalogPtr refresh();

  /// Makes the policy's classes the store's, and leaves a tombstone for each class that has left `source`.
  /// Throws ConfigError, with nothing changed, if a name is taken or the mode of a field that holds data would change.
  void install(const std::vector<PolicyClass>& policy, const std::string& source);
  /// Like `install` for one class, and removes nothing. With `adopts`, it takes the name over from any other source.
  void install_one(const PolicyClass& wanted, const std::string& source, bool adopts);
  /// Leaves a tombstone for each class whose source begins with `source_prefix` and is not among `sources`.
  void remove_others(const std::string& source_prefix, const std::set<std::string>& sources);
  /// The class's current revision; nothing unless the class is live and comes from `source`.
  std::optional<int64_t> revision_from(const std::string& name, const std::string& source);

  /// The catalog as it would be if the policy replaced the files that its classes now come from. Changes nothing, and
  /// throws as `install` does.
  Catalog preview(const std::vector<PolicyClass>& policy);

  /// Adds a stop, or lifts one. Every write that has not been committed by the time this returns will know of it.
  /// Throws what `check` finds in the catalog to which it would be added.
  void add_stop(const Stop& stop, const std::function<Check(const Catalog&)>& check);
  /// Every stop and lifting, oldest first.
  std::vector<Stop> all_stops();

 private:
  /// A field whose mode changes, and that held no data when the log ended at `position`.
  struct ModeChange {
    std::string class_name;
    std::string field;
    int64_t position = 0;
    ConfigError objection;
  };

  struct Plan {
    std::vector<ClassRevision> revisions;
    std::vector<ModeChange> mode_changes;
    bool waits_for_writes = false;
  };

  void read_new_revisions() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Adds the class revisions that `make_plan` plans. `make_plan` runs again if another process added revisions first.
  void change(const std::function<void(Plan&)>& make_plan);
  void plan_install(const PolicyClass& wanted, const std::string& source, bool adopts, Plan& plan)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void plan_removals(const std::function<bool(const ClassRevision&)>& goes, Plan& plan) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void check_modes(const PolicyClass& wanted, Plan& plan) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Throws the change's `objection` if the field has been written since its `position`. No write may be under way.
  void confirm(const ModeChange& change);
  bool holds_data(const std::string& class_name, const std::string& field);

  Store& store_;
  Guarded<CatalogPtr> catalog_;
  Mutex mutex_;
  std::map<std::string, ClassRevision> newest_ ABSL_GUARDED_BY(mutex_);
  /// The last mode that each field had in any class revision, by class and field.
  std::map<std::string, std::map<std::string, Mode>> modes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
