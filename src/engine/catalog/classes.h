#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/guarded.h"
#include "base/mutex.h"
#include "policy/policy.h"
#include "store/store.h"

namespace kslate {

/// A class that files want and a resource has, or the other way round.
class NameTaken : public ConfigError {
  using ConfigError::ConfigError;
};

/// What the source of each class from that Kubernetes namespace begins with. Any other source is a policy's path.
std::string resource_keeper(const std::string& kubernetes_namespace);

/// The store's classes, as this process last read them. Any thread may call it.
class Classes {
 public:
  explicit Classes(Store& store);

  CatalogPtr catalog() const { return catalog_.get(); }
  /// Reads the changes that the store has gained.
  CatalogPtr refresh();

  /// Makes the policy's classes the store's, and leaves a tombstone for each class that has left `source`.
  /// Throws ConfigError, with nothing changed, if a name is taken or the mode of a field that holds data would change.
  void install(const std::vector<PolicyClass>& policy, const std::string& source);
  /// As `install`, but it removes nothing. With `adopts`, it takes the name from whoever has it.
  void install_one(const PolicyClass& wanted, const std::string& source, bool adopts);
  /// Leaves a tombstone for each class whose source begins with `keeper` and is not among `sources`.
  void remove_others(const std::string& keeper, const std::set<std::string>& sources);
  /// Nothing unless the class is live, and from that source.
  std::optional<int64_t> revision_from(const std::string& name, const std::string& source);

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
  };

  void read_new_revisions() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Adds the revisions that `make_plan` makes from the newest ones. It runs again if another process added some first.
  void change(const std::function<void(Plan&)>& make_plan);
  void plan_install(const PolicyClass& wanted, const std::string& source, bool adopts, Plan& plan)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void plan_removals(const std::function<bool(const ClassRevision&)>& goes, Plan& plan) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void check_modes(const PolicyClass& wanted, Plan& plan) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Throws the objection if the field has been written since. No write may be under way.
  void confirm(const ModeChange& change);
  bool holds_data(const std::string& class_name, const std::string& field);

  Store& store_;
  Guarded<CatalogPtr> catalog_;
  Mutex mutex_;
  std::map<std::string, ClassRevision> newest_ ABSL_GUARDED_BY(mutex_);
  /// By class and field: the mode that it last had, in whichever revision.
  std::map<std::string, std::map<std::string, Mode>> modes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
