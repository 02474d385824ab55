#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace kslate::sqlite {

struct Error : std::runtime_error {
  Error(const std::string& message, bool may_have_committed) : runtime_error(message), in_doubt(may_have_committed) {}
  /// The failure came after a commit's bytes were handed to the disk.
  bool in_doubt;
};

/// Bytes to bind that are no text.
struct Blob {
  std::string_view bytes;
};

/// One run of a prepared statement.
class Query {
 public:
  /// Unless `copies` is set, bound texts must outlive the query.
  Query(sqlite3_stmt* statement, bool copies) : statement_(statement), copies_(copies) {}
  Query(Query&& other) noexcept : statement_(std::exchange(other.statement_, nullptr)), copies_(other.copies_) {}
  ~Query();

  /// Moves to the next result; false after the last.
  bool next();
  int64_t integer(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }
  /// Valid until the query moves on.
  std::string_view bytes(int column) const;
  bool is_null(int column) const;

  void bind(int index, int64_t value);
  void bind(int index, std::string_view value);
  void bind(int index, Blob value);
  void bind(int index, Timestamp value) { bind(index, value.time_since_epoch().count()); }
  template <class T>
  void bind(int index, const std::optional<T>& value) {
    if (value) bind(index, *value);
  }

 private:
  sqlite3_stmt* statement_;
  bool copies_;
};

/// One connection, for one thread at a time. Every failure is an Error.
class Database {
 public:
  enum class Mode {
    kWrite,
    /// For a database that does not sync each commit. `kWrite` holds its log back until a sync.
    kWriteUnsynced,
    kRead,
    /// Reads the main file alone, and creates no file beside it.
    kPeek,
  };

  Database(const std::string& path, Mode mode);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// Starts a query. `sql` must be a literal, since its address keys the prepared statement.
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    return bound(Query(prepared(sql), true), values...);
  }
  /// Runs a statement, and returns how many rows it changed.
  template <class... Values>
  int64_t run(const char* sql, const Values&... values) {
    bound(Query(prepared(sql), false), values...).next();
    return changes();
  }
  /// The first column of the first result; 0 if there is none.
  template <class... Values>
  int64_t number(const char* sql, const Values&... values) {
    Query run = query(sql, values...);
    return run.next() ? run.integer(0) : 0;
  }
  void script(const char* sql);
  int64_t last_id() const;
  bool is_in_transaction() const;
  /// Ends the open transaction, if there is one.
  void roll_back() noexcept;
  /// Writes the write-ahead log over itself, and syncs it. Only for the one connection that writes.
  void rewrite_log();
  /// Leaves checkpoints to the caller, since SQLite's own ignore a failed sync.
  void take_over_checkpoints();
  /// The write-ahead log's size in pages at the last commit. Valid only after `take_over_checkpoints`.
  int logged_pages() const { return logged_pages_; }
  /// Keeps the write-ahead log when the connection closes. After a failed sync, it may hold the only copy of some
  /// pages.
  void keep_log_on_close();
  /// Overwrites `target` with a consistent snapshot of this database.
  void copy_to(Database& target);

 private:
  template <class... Values>
  static Query bound(Query run, const Values&... values) {
    [[maybe_unused]] int index = 0;
    (run.bind(++index, values), ...);
    return run;
  }
  sqlite3_stmt* prepared(const char* sql);
  int64_t changes() const;

  sqlite3* handle_ = nullptr;
  int logged_pages_ = 0;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace kslate::sqlite
