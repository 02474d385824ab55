#pragma once

#include "store/sqlite/database.h"
#include "store/sqlite/sorting_buffer.h"
#include "store/store.h"

namespace kslate::sqlite {

/// The labelled reads. Those that a batch changes make one row at the end of `read_log`, and reach `scoped_reads`
/// later.
///
/// Any thread may call the const members. The others need the writing connection to be held.
class LabelledReads {
 public:
  explicit LabelledReads(int64_t reads_between_sweeps) : recent_(reads_between_sweeps) {}

  /// Call this before any other method.
  void recover(Database& database);

  std::map<CallerKey, LabelledRead> load(Database& database, const std::set<CallerKey>& keys) const;
  // These three implement the Store's methods.
  std::vector<std::string> records_read(Database& database, const std::string& identity, const std::string& label,
                                        Timestamp since, int64_t limit) const;
  std::vector<CallerKey> before(Database& database, Timestamp time) const;
  void visit_all(Database& database, const CallerKeyPages<LabelledRead>& visit) const;

  // Each of the next three works in the open transaction. Call `saved` once that has committed.
  void save(Database& database, const std::map<CallerKey, LabelledRead>& reads);
  /// Does a little towards emptying the log, so that a quiet store forgets its reads too. True if there may be more.
  bool tidy(Database& database, Timestamp now);
  /// Empties the log.
  void settle(Database& database);
  void saved();

 private:
  struct Recent {
    Timestamp used_at;
    /// Empty if the read has been deleted.
    std::string packed;
  };
  using Buffer = SortingBuffer<std::string, Recent>;
  /// Ids in `read_log`.
  struct Log {
    int64_t last = 0;
    /// The rows up to this one are no longer needed.
    int64_t swept = 0;
  };

  static void add(Buffer::Arrivals& arrivals, const CallerKey& key, const LabelledRead& read);
  /// True if a sweep has ended.
  bool advance(Database& database, Buffer::Arrivals arrivals, int64_t head_start);
  bool trim_log(Database& database, int64_t rows) const;

  Buffer recent_;
  Log log_;
  Log log_in_transaction_;
  Timestamp next_tidying_;
};

}  // namespace kslate::sqlite
