#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace kslate {

/// One revision of a class. A store's list of class revisions only ever grows.
struct ClassRevision {
  /// The position in the store's list of class revisions, from 1.
  int64_t version = 0;
  std::string name;
  int64_t revision = 0;
  /// The policy or Kubernetes resource that the class revision came from.
  std::string source;
  bool tombstone = false;
  std::string spec;
};

/// Keeps every revision of every class.
class ClassStore {
 public:
  virtual std::vector<ClassRevision> class_revisions(int64_t after_version) = 0;
  /// Appends class revisions. Returns false, with nothing added, unless their versions continue the store's list. A
  /// `guard` runs first, while no transaction is under way, and may throw.
  virtual bool add_class_revisions(const std::vector<ClassRevision>& revisions, const std::function<void()>& guard) = 0;
  /// Names of the transactions, of any process, that may have loaded older classes than the store now has.
  virtual std::set<std::string> transactions_under_way() { return {}; }

 protected:
  ~ClassStore() = default;
};

}  // namespace kslate
