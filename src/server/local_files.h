#pragma once

#include "base/file.h"

// How the processes of one machine share the gateway of a store's folder. Both files mean something only while they are
// locked, so a crash leaves nothing stale.
namespace kslate::server {

inline constexpr const char* kUrlFile = "gateway.url";
inline constexpr const char* kAgentsFile = "agents.lock";

/// Publishes a gateway's URL to local agents for this object's lifetime.
class Announcement {
 public:
  Announcement(const std::filesystem::path& store, const std::string& url);

 private:
  File file_;
};

/// Lets a gateway that agents started learn when the last of them has exited.
class AgentWatch {
 public:
  explicit AgentWatch(const std::filesystem::path& store);

  /// Whether every agent has exited. Once it returns true, new agents wait until this object is destroyed.
  bool all_gone() const { return file_.try_lock(); }

 private:
  File file_;
};

}  // namespace kslate::server
