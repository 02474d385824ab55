#include "store/sqlite/database.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <filesystem>
#include "store/sqlite/scrubbing_vfs.h"

namespace kslate::sqlite {
namespace {

constexpr int kBusyMilliseconds = 5000;
/// SQLite's files take less than 128 KiB in one write.
constexpr sqlite3_int64 kLogPieceBytes = 64 << 10;

Error error_of(sqlite3* handle) {
  const int code = sqlite3_extended_errcode(handle);
  std::string message = sqlite3_errmsg(handle);
  if (code == SQLITE_IOERR_WRITE) message += "; the disk may be full";
  const bool is_io = (code & 0xff) == SQLITE_IOERR;
  return {message, is_io && code != SQLITE_IOERR_WRITE && code != SQLITE_IOERR_READ};
}

void check(sqlite3* handle, int result) {
  if (result != SQLITE_OK) throw error_of(handle);
}

std::string uri_of(const std::string& path, Database::Mode mode) {
  return fmt::format(
      "file://{}{}",
      absl::StrReplaceAll(std::filesystem::absolute(path).string(), {{"%", "%25"}, {"?", "%3f"}, {"#", "%23"}}),
      mode == Database::Mode::kPeek ? "?immutable=1" : "");
}

}  // namespace

Query::~Query() {
  if (statement_ == nullptr) return;
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

bool Query::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) throw error_of(sqlite3_db_handle(statement_));
  return result == SQLITE_ROW;
}

int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Query::bytes(int column) const {
  const auto* first = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return first == nullptr ? "" : std::string_view(first, sqlite3_column_bytes(statement_, column));
}

bool Query::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

void Query::bind(int index, int64_t value) {
  check(sqlite3_db_handle(statement_), sqlite3_bind_int64(statement_, index, value));
}

void Query::bind(int index, std::string_view value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast.
  const auto copy = copies_ ? SQLITE_TRANSIENT : SQLITE_STATIC;
  check(sqlite3_db_handle(statement_),
        sqlite3_bind_text64(statement_, index, value.empty() ? "" : value.data(), value.size(), copy, SQLITE_UTF8));
}

void Query::bind(int index, Blob value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast.
  const auto copy = copies_ ? SQLITE_TRANSIENT : SQLITE_STATIC;
  const std::string_view bytes = value.bytes;
  check(sqlite3_db_handle(statement_),
        sqlite3_bind_blob64(statement_, index, bytes.empty() ? "" : bytes.data(), bytes.size(), copy));
}

Database::Database(const std::string& path, Mode mode) {
  // Counting allocations costs a global lock on each of them.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const bool is_unsynced = mode == Mode::kWriteUnsynced;
  const int access =
      mode == Mode::kWrite || is_unsynced ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  const int result =
      sqlite3_open_v2(uri_of(path, mode).c_str(), &handle_, access | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                      is_unsynced ? nullptr : scrubbing_vfs());
  if (result != SQLITE_OK) {
    sqlite3_close(handle_);
    throw Error(fmt::format("{}: {}", path, sqlite3_errstr(result)), false);
  }
  sqlite3_busy_timeout(handle_, kBusyMilliseconds);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    check(handle_, sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  }
  return statement;
}

void Database::script(const char* sql) { check(handle_, sqlite3_exec(handle_, sql, nullptr, nullptr, nullptr)); }

int64_t Database::last_id() const { return sqlite3_last_insert_rowid(handle_); }

int64_t Database::changes() const { return sqlite3_changes64(handle_); }

bool Database::is_in_transaction() const { return sqlite3_get_autocommit(handle_) == 0; }

void Database::roll_back() noexcept {
  if (is_in_transaction()) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::rewrite_log() {
  const auto require = [](int result) {
    if (result != SQLITE_OK) throw Error(sqlite3_errstr(result), false);
  };
  sqlite3_file* log = nullptr;
  require(sqlite3_file_control(handle_, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log)));
  sqlite3_int64 size = 0;
  if (log->pMethods != nullptr) require(log->pMethods->xFileSize(log, &size));
  if (size == 0) return;
  std::string piece(kLogPieceBytes, '\0');
  for (sqlite3_int64 offset = 0; offset < size; offset += kLogPieceBytes) {
    const int count = static_cast<int>(std::min(kLogPieceBytes, size - offset));
    require(log->pMethods->xRead(log, piece.data(), count, offset));
    require(log->pMethods->xWrite(log, piece.data(), count, offset));
  }
  require(log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
}

void Database::take_over_checkpoints() {
  const auto after_commit = [](void* noted, sqlite3* /*handle*/, const char* /*name*/, int pages) {
    *static_cast<int*>(noted) = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(handle_, after_commit, &logged_pages_);
}

void Database::keep_log_on_close() { sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr); }

void Database::copy_to(Database& target) {
  sqlite3_backup* backup = sqlite3_backup_init(target.handle_, "main", handle_, "main");
  if (backup == nullptr) throw error_of(target.handle_);
  const int result = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (result != SQLITE_DONE) throw Error(sqlite3_errstr(result), false);
}

}  // namespace kslate::sqlite
