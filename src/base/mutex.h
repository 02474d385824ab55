#pragma once

#include <absl/base/thread_annotations.h>

#include <mutex>

// The standard mutex and lock, with the annotations that let clang check who holds what.
namespace kslate {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { native_.lock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return native_.try_lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { native_.unlock(); }

 private:
  friend class Lock;
  std::mutex native_;
};

/// Holds a mutex until it goes out of scope. A condition variable can wait on it.
class ABSL_SCOPED_LOCKABLE Lock : public std::unique_lock<std::mutex> {
 public:
  explicit Lock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : unique_lock(mutex.native_) {}
  /// Takes over a mutex that the thread holds.
  Lock(Mutex& mutex, std::adopt_lock_t adopt) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
      : unique_lock(mutex.native_, adopt) {}
  ~Lock() ABSL_UNLOCK_FUNCTION() = default;

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { unique_lock::lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { unique_lock::unlock(); }
};

}  // namespace kslate
