#pragma once

#include <atomic>
#include <map>

#include "base/guarded.h"
#include "base/threads.h"
#include "json/json.h"
#include "kube/cluster.h"

namespace kslate::kube {

/// Keeps a copy of one collection of resources up to date, on its own thread.
class Informer {
 public:
  using ByName = std::map<std::string, std::shared_ptr<const Json>, std::less<>>;
  using Snapshot = std::shared_ptr<const ByName>;

  Informer(Cluster cluster, std::string collection_path);
  ~Informer() { stopping_ = true; }

  /// The latest copy of the whole collection, a new object after each change. Null until the first list has ended.
  Snapshot snapshot() const { return snapshot_.get(); }

 private:
  Duration step();
  net::Request request(const std::string& query);
  void list();
  void watch();
  void take_event(const Json& event);

  Cluster cluster_;
  std::string path_;
  net::HttpSession session_;
  /// Empty when a list is due.
  std::string resource_version_;
  Duration backoff_{};
  Guarded<Snapshot> snapshot_;
  std::atomic<bool> stopping_ = false;
  Repeater repeater_;
};

}  // namespace kslate::kube
