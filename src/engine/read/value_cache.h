#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "api/answers.h"
#include "base/mutex.h"
#include "model/state.h"

namespace kslate {

/// What reads need of the row that holds a field's value, once it has been checked.
struct CheckedValue {
  std::string digest;
  /// The chain's newest redaction when the row was read. A later redaction may have erased the value.
  std::optional<int64_t> redaction_seq;
  api::Written shown;
  std::vector<Premise> based_on;
  std::string txn;
  bool is_grant = false;
  /// Roughly how many bytes the value takes in memory.
  size_t bytes = 0;
};

using ValuePtr = std::shared_ptr<const CheckedValue>;

/// Small values that were read lately, by their rows' digests. The oldest go first. Any thread may call it.
class ValueCache {
 public:
  /// The field's cached value, or null. `state` must be the chain's latest state and not a past one.
  ValuePtr find(const RecordState& state, const FieldState& field) const;
  /// Whether a read has used the value of that row, so that the next value is likely to be read too.
  bool was_read(std::string_view digest) const;
  /// Adds a value that has been read.
  void add(const ValuePtr& value);
  /// Puts a value that has just been written in the place of the one that it follows.
  void replace(std::string_view earlier_digest, const ValuePtr& value);
  void clear();

  static constexpr size_t kValueBytes = 64 << 10;

 private:
  struct Entry {
    ValuePtr value;
    bool was_read = false;
  };

  void insert(Entry entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void forget(std::string_view digest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  /// Each key points into the `digest` of its value.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_digest_ ABSL_GUARDED_BY(mutex_);
  std::list<Entry> oldest_first_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace kslate
