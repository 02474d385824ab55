// The Unix socket on which a project's guard listens. A connection carries one request and its answer, a line each.
#pragma once

#include "agents/project/project.h"

namespace kslate::agents {

inline constexpr const char* kGuardLock = "guard.lock";
inline constexpr const char* kGuardLog = "guard.log";

class GuardSocket {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  static GuardSocket listen(const Project& project);
  /// Nothing if no guard listens.
  static std::optional<GuardSocket> connect(const Project& project);

  GuardSocket(GuardSocket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~GuardSocket();

  int descriptor() const { return descriptor_; }
  std::optional<GuardSocket> accept() const;
  pid_t peer_process() const;
  bool is_peer_gone() const;

  /// False if the peer has gone.
  bool send(const Json& message) const;
  /// Nothing if the peer closes first. Throws at the deadline, or once `is_wanted` is false.
  std::optional<Json> receive(Deadline deadline, const std::function<bool()>& is_wanted = {}) const;

 private:
  explicit GuardSocket(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

/// Sends a request to the guard, which is started unless it is running. Throws if there is no answer in time.
Json ask_guard(const Project& project, const Json& request, Duration patience,
               const std::function<bool()>& is_wanted = {});
/// Returns once no guard is running.
void stop_guard(const Project& project);

}  // namespace kslate::agents
