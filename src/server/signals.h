#pragma once

#include <csignal>
#include <functional>

namespace kslate::server {

/// Receives the signals that stop or reload a long-running command. Construct it before any thread starts.
class Signals {
 public:
  Signals();

  /// Calls `tick(got_sighup)` a few times a second, until it returns false or the process is asked to stop.
  void until_stopped(const std::function<bool(bool)>& tick) const;

  /// A new descriptor, readable once any of the signals has come.
  int descriptor() const;

 private:
  sigset_t awaited_{};
};

}  // namespace kslate::server
