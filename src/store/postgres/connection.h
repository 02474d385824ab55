#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

struct pg_conn;
struct pg_result;

namespace kslate::postgres {

/// The SQLSTATE with which a server that takes no writes refuses one.
inline constexpr std::string_view kReadOnly = "25006";

/// A gateway asks for class changes several times a second, so this much silence means that the database hangs.
inline constexpr std::chrono::seconds kSilenceLimit{3};

struct Error : std::runtime_error {
  Error(const std::string& message, std::string code, bool connection_lost)
      : runtime_error(message), sqlstate(std::move(code)), lost(connection_lost) {}

  /// Empty if the server gave none.
  std::string sqlstate;
  bool lost;
};

/// One statement's result.
class Result {
 public:
  explicit Result(pg_result* result);

  int size() const;
  std::string text(int row, int column) const;
  int64_t integer(int row, int column) const;
  bool is_null(int row, int column) const;

  /// What `read(row)` gives for each row.
  template <class Read>
  std::vector<std::invoke_result_t<Read, int>> each(const Read& read) const {
    std::vector<std::invoke_result_t<Read, int>> items;
    items.reserve(size());
    for (int row = 0; row < size(); ++row) items.push_back(read(row));
    return items;
  }

 private:
  const char* cell(int row, int column) const;

  std::shared_ptr<pg_result> result_;
};

/// SQL text in which every value is already a literal. Only Connection::sql makes one from values.
class Sql {
 public:
  bool empty() const { return text_.empty(); }
  /// Adds an item to a list.
  void add(const Sql& item) { text_.append(text_.empty() ? "" : ",").append(item.text_); }
  /// Adds a statement to a script.
  void then(const Sql& statement) { text_.append(statement.text_).push_back(';'); }

  /// Adds a statement that selects a function's result, unless there are no arguments.
  void call(std::string_view function, const Sql& arguments) {
    if (!arguments.empty()) text_.append("SELECT ").append(function).append("(").append(arguments.text_).append(");");
  }

 private:
  friend class Connection;
  std::string text_;
};

/// A connection to PostgreSQL, for one thread at a time. Every failure is an Error, which never holds the password.
///
/// A script is sent as one message, values included. That takes one round trip and needs no session state, so it works
/// through poolers. It also keeps the server's idle-in-transaction timer running until the whole script is there: a
/// client that stalled halfway through a pipeline of statements would hold its locks with no timer at all.
class Connection {
 public:
  /// `server_is_silent` is asked when an answer is slow, to tell a database that hangs from a wait for a lock.
  explicit Connection(const std::string& url, std::function<bool()> server_is_silent = [] { return false; });
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Fills the pattern's `{}` with the values, as literals.
  template <class... Values>
  Sql sql(std::string_view pattern, const Values&... values) const {
    Sql made;
    made.text_ = fmt::format(fmt::runtime(pattern), literal(values)...);
    return made;
  }

  /// Adds a long text to a list, with less copying than `sql`.
  void add_literal(Sql& list, std::string_view text) const {
    list.text_.append(list.empty() ? "" : ",").append(literal(text));
  }

  /// Runs a script, and returns the results of the statements that return rows. If it `commits`, it is waited for even
  /// when the server is silent, since giving up would leave its outcome unknown.
  std::vector<Result> run(const Sql& script, bool commits = false);
  /// Formats and runs a script, and returns the last result that `run` gives.
  template <class... Values>
  Result query(std::string_view pattern, const Values&... values) {
    return run(sql(pattern, values...)).back();
  }

  /// Whether the server has stopped taking writes since this connected, as an old primary does in a switchover.
  bool is_demoted() const;

  /// Ends any open transaction. Returns false if the connection cannot be reused.
  bool reset() noexcept;

 private:
  std::string literal(std::string_view text) const;
  static int64_t literal(int64_t number) { return number; }
  static int64_t literal(Timestamp time) { return time.time_since_epoch().count(); }
  static std::string_view literal(const Sql& made) { return made.text_; }
  template <class T>
  std::string literal(const std::optional<T>& value) const {
    return value ? fmt::to_string(literal(*value)) : "NULL";
  }

  bool takes_writes() const;
  void await(short events, std::chrono::steady_clock::time_point start, bool commits);
  [[noreturn]] void fail(const std::string& cause);

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  std::function<bool()> server_is_silent_;
  bool unreplicated_ = false;
  bool took_writes_ = false;
  bool refused_write_ = false;
};

/// Throws std::runtime_error, quoting none of it, if libpq would misread the URL.
void check_url(const std::string& url);

}  // namespace kslate::postgres
