#pragma once

#include <unordered_map>

#include "base/mutex.h"
#include "model/state.h"

namespace kslate::postgres {

/// Saves parsing the states that this process wrote lately. It answers only for the very text that the database has
/// just given, so it is never stale. Any thread may call it.
class StateMemo {
 public:
  /// The state's text.
  std::string encode(const StatePtr& state);
  StatePtr decode(const std::string& record, std::string_view epoch, std::string_view text) const;

 private:
  mutable Mutex mutex_;
  std::unordered_map<std::string, std::pair<std::string, StatePtr>> by_record_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace kslate::postgres
