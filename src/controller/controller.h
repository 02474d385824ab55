#pragma once

#include "controller/resource.h"
#include "engine/engine.h"
#include "kube/informer.h"

namespace kslate {

/// Keeps the store's classes in step with one namespace's SharedContext resources, on its own threads.
class Controller {
 public:
  Controller(Engine& engine, const kube::Cluster& cluster, const std::string& watched_namespace);

 private:
  struct Attempt {
    /// What was asked for, so that a change shows.
    Json wish;
    Readiness readiness;
  };

  Duration step();
  void load_classes(const kube::Informer::ByName& resources);
  Readiness load(const Resource& resource, bool is_new_wish);
  void report(const Resource& resource);

  Engine& engine_;
  kube::Cluster cluster_;
  std::string collection_;
  /// Begins the source of each class from this namespace; the resource's uid ends it.
  std::string keeper_;
  net::HttpSession session_;
  /// By source.
  std::map<std::string, Attempt> attempts_;
  kube::Informer::Snapshot handled_;
  int64_t handled_catalog_ = 0;
  kube::Informer informer_;
  Repeater repeater_;
};

}  // namespace kslate
