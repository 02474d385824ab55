#pragma once

#include "controller/resource.h"
#include "engine/engine.h"
#include "kube/informer.h"

namespace kslate {

/// Keeps the store's classes in step with one namespace's SharedContext resources, on its own threads.
class Controller {
 public:
  Controller(Engine& engine, const kube::Cluster& cluster, const std::string& watched_namespace);
  ~Controller() { stopping_ = true; }

  /// Waits, for a few seconds at most, until the store has caught up with the resources once.
  void await_first_pass() const;

 private:
  struct Attempt {
    /// The resource's `wish()` at the attempt, kept to detect changes.
    Json wish;
    Readiness readiness;
  };

  Duration step();
  void load_classes(const kube::Informer::Snapshot& resources);
  Readiness load(const Resource& resource, bool is_new_wish);
  /// Updates the resources' statuses. Returns false if some are left to do.
  bool report_all(const kube::Informer::Snapshot& resources);
  /// Updates one resource's status. Returns true if it changed.
  bool report(const Resource& resource);

  Engine& engine_;
  kube::Cluster cluster_;
  std::string collection_;
  /// The prefix of the source of each class from this namespace. The resource's uid follows it.
  std::string source_prefix_;
  net::HttpSession session_;
  /// The last attempt to load each resource, by source.
  std::map<std::string, Attempt> attempts_;
  /// The last snapshot whose classes are in the store, and the last whose statuses have been written too.
  Guarded<kube::Informer::Snapshot> loaded_;
  kube::Informer::Snapshot handled_;
  int64_t handled_catalog_ = 0;
  std::atomic<bool> stopping_ = false;
  kube::Informer informer_;
  Repeater repeater_;
};

}  // namespace kslate
