#include "store/postgres/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <utility>

#include "base/shared_library.h"
#include "base/text.h"
#include "model/refusal.h"

namespace kslate::postgres {
namespace {

const SharedLibrary& libpq() {
  static const SharedLibrary library("libpq.so.5");
  return library;
}
#define LIBPQ(name) KSLATE_FUNCTION_IN(libpq, name)

/// How long to wait for the server's answer. It exceeds any wait for a lock.
constexpr std::chrono::seconds kAnswerTimeout{15};
constexpr int kPollMilliseconds = 100;

std::string first_line(std::string_view message) { return std::string(message.substr(0, message.find('\n'))); }

PGconn* connect(const std::string& url) {
  // What stands before `dbname` is a default that the URL can replace.
  const std::array<const char*, 6> names{"connect_timeout", "target_session_attrs", "fallback_application_name",
                                         "dbname",          "client_encoding",      nullptr};
  const std::array<const char*, 6> values{"3", "read-write", "kslate", url.c_str(), "UTF8", nullptr};
  return LIBPQ(PQconnectdbParams)(names.data(), values.data(), 1);
}

void cancel(PGconn* connection) {
  const std::unique_ptr<PGcancel, void (*)(PGcancel*)> request(LIBPQ(PQgetCancel)(connection), LIBPQ(PQfreeCancel));
  std::array<char, 256> ignored{};
  LIBPQ(PQcancel)(request.get(), ignored.data(), ignored.size());
}

}  // namespace

Result::Result(pg_result* result) : result_(result, LIBPQ(PQclear)) {}

int Result::size() const { return LIBPQ(PQntuples)(result_.get()); }

const char* Result::cell(int row, int column) const {
  // A table is empty for a moment while a dump is being loaded.
  if (row >= size()) throw Refusal(Code::kUnavailable, "the database lacks a row that every store has");
  return LIBPQ(PQgetvalue)(result_.get(), row, column);
}

std::string Result::text(int row, int column) const { return cell(row, column); }

int64_t Result::integer(int row, int column) const { return parse_integer(cell(row, column)).value_or(0); }

bool Result::is_null(int row, int column) const { return LIBPQ(PQgetisnull)(result_.get(), row, column) != 0; }

Connection::Connection(const std::string& url, std::function<bool()> server_is_silent)
    : handle_(connect(url), LIBPQ(PQfinish)), server_is_silent_(std::move(server_is_silent)) {
  if (LIBPQ(PQstatus)(handle_.get()) != CONNECTION_OK) fail(LIBPQ(PQerrorMessage)(handle_.get()));
  LIBPQ(PQsetnonblocking)(handle_.get(), 1);
  took_writes_ = takes_writes();
  // A cancelled wait for a synchronous standby is a mere warning, after which COMMIT reports success.
  const auto take_notice = [](void* unreplicated, const PGresult* notice) {
    const char* source = LIBPQ(PQresultErrorField)(notice, PG_DIAG_SOURCE_FUNCTION);
    if (source != nullptr && std::string_view(source) == "SyncRepWaitForLSN") *static_cast<bool*>(unreplicated) = true;
  };
  LIBPQ(PQsetNoticeReceiver)(handle_.get(), take_notice, &unreplicated_);
}

std::string Connection::literal(std::string_view text) const {
  const std::unique_ptr<char, void (*)(void*)> quoted(
      LIBPQ(PQescapeLiteral)(handle_.get(), text.empty() ? "" : text.data(), text.size()), LIBPQ(PQfreemem));
  if (!quoted) throw Error(first_line(LIBPQ(PQerrorMessage)(handle_.get())), "", false);
  return quoted.get();
}

bool Connection::takes_writes() const {
  const auto is_on = [&](const char* setting) {
    const char* value = LIBPQ(PQparameterStatus)(handle_.get(), setting);
    return value != nullptr && std::string_view(value) == "on";
  };
  return !refused_write_ && !is_on("default_transaction_read_only") && !is_on("in_hot_standby");
}

bool Connection::is_demoted() const { return took_writes_ && !takes_writes(); }

void Connection::fail(const std::string& cause) {
  handle_.reset();
  throw Error(first_line(cause), "", true);
}

void Connection::await(short events, std::chrono::steady_clock::time_point start, bool commits) {
  pollfd socket{LIBPQ(PQsocket)(handle_.get()), events};
  while (poll(&socket, 1, kPollMilliseconds) == 0) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kAnswerTimeout || (!commits && waited > kSilenceLimit && server_is_silent_())) {
      // A server that waits for a standby does not notice a closed socket, and would keep its locks and its slot.
      if (!server_is_silent_()) cancel(handle_.get());
      fail("the database did not answer in time");
    }
  }
  if (LIBPQ(PQconsumeInput)(handle_.get()) == 0) fail(LIBPQ(PQerrorMessage)(handle_.get()));
}

std::vector<Result> Connection::run(const Sql& script, bool commits) {
  const auto start = std::chrono::steady_clock::now();
  if (LIBPQ(PQsendQuery)(handle_.get(), script.text_.c_str()) == 0) fail(LIBPQ(PQerrorMessage)(handle_.get()));
  while (LIBPQ(PQflush)(handle_.get()) == 1) await(POLLIN | POLLOUT, start, commits);

  std::vector<Result> results;
  std::string message;
  std::string sqlstate;
  while (true) {
    while (LIBPQ(PQisBusy)(handle_.get()) != 0) await(POLLIN, start, commits);
    PGresult* next = LIBPQ(PQgetResult)(handle_.get());
    if (next == nullptr) break;
    const Result result(next);
    if (LIBPQ(PQresultStatus)(next) == PGRES_TUPLES_OK) results.push_back(result);
    if (LIBPQ(PQresultStatus)(next) != PGRES_FATAL_ERROR) continue;
    // Only the first line is kept, since the rest can quote the script and so reveal a value.
    message = first_line(LIBPQ(PQresultErrorMessage)(next));
    const char* code = LIBPQ(PQresultErrorField)(next, PG_DIAG_SQLSTATE);
    const char* severity = LIBPQ(PQresultErrorField)(next, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (code == nullptr || severity == nullptr || std::string_view(severity) != "ERROR") fail(message);
    sqlstate = code;
  }
  if (std::exchange(unreplicated_, false)) fail("the wait for a synchronous standby was cancelled");
  refused_write_ = refused_write_ || sqlstate == kReadOnly;
  if (!sqlstate.empty()) throw Error(message, sqlstate, false);
  // What an old primary reads may already be out of date.
  if (!commits && is_demoted()) throw Error("the server has stopped taking writes", std::string(kReadOnly), false);
  return results;
}

bool Connection::reset() noexcept {
  if (!handle_ || is_demoted()) return false;
  // Unrequested input means that the server is closing the connection.
  pollfd socket{LIBPQ(PQsocket)(handle_.get()), POLLIN};
  if (poll(&socket, 1, 0) != 0) return false;
  try {
    if (LIBPQ(PQtransactionStatus)(handle_.get()) != PQTRANS_IDLE) run(sql("ROLLBACK"));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void check_url(const std::string& url) {
  // libpq's own complaints quote the URL, and after a stray @ or / it takes part of the password for a host or port.
  const std::string_view rest = std::string_view(url).substr(url.find("://") + 3);
  const size_t last_at = rest.rfind('@');
  const bool ambiguous = last_at != std::string_view::npos && rest.find_first_of("@/?") != last_at;
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(
      LIBPQ(PQconninfoParse)(url.c_str(), nullptr), LIBPQ(PQconninfoFree));
  if (ambiguous || !parsed) {
    throw std::runtime_error(
        "the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any "
        "@, /, ? or % in its parts");
  }
}

}  // namespace kslate::postgres
