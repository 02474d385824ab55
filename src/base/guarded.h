#pragma once

#include <utility>

#include "base/mutex.h"

namespace kslate {

/// A value that threads copy and replace whole.
template <class T>
class Guarded {
 public:
  T get() const {
    const Lock lock(mutex_);
    return value_;
  }
  void set(T value) {
    const Lock lock(mutex_);
    std::swap(value_, value);
  }

 private:
  mutable Mutex mutex_;
  T value_ ABSL_GUARDED_BY(mutex_){};
};

}  // namespace kslate
