#pragma once

#include "base/file.h"

// How the processes of one machine share the gateway of a store's folder. Both files mean something only while they are
// locked, so a crash leaves nothing stale.
namespace kslate::server {

inline constexpr const char* kUrlFile = "gateway.url";
inline constexpr const char* kAgentsFile = "agents.lock";

/// Tells agents where a gateway listens, for as long as it lives.
class Announcement {
 public:
  Announcement(const std::filesystem::path& store, const std::string& url);

 private:
  File file_;
};

/// Tells a gateway that agents started when the last of them has gone.
class AgentWatch {
 public:
  explicit AgentWatch(const std::filesystem::path& store);

  /// Once it is true, new agents wait until this object goes.
  bool all_gone() const { return file_.try_lock(); }

 private:
  File file_;
};

}  // namespace kslate::server
