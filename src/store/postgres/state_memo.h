#pragma once

#include <set>
#include <unordered_map>

#include "base/mutex.h"
#include "model/state.h"

namespace kslate::postgres {

/// Caches the states that this process wrote recently, to save parsing them. A cached state is used only if its text
/// equals the text that the database has just returned, so it is never stale. Any thread may call it.
class StateMemo {
 public:
  /// Returns the state's text, and caches the pair.
  std::string encode(const StatePtr& state);
  StatePtr decode(const std::string& record, std::string_view epoch, std::string_view text) const;
  /// Whether this process has written each of the records lately, so that they probably exist.
  bool has_all(const std::set<std::string>& records) const;

 private:
  mutable Mutex mutex_;
  std::unordered_map<std::string, std::pair<std::string, StatePtr>> by_record_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace kslate::postgres
