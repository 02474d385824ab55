#pragma once

#include "api/answers.h"
#include "api/operation.h"
#include "model/limits.h"
#include "model/refusal.h"

// The typed requests that change nothing. What their paths name is in the Request's `target`.
namespace kslate::api {

inline constexpr Parameter kRowsField{"field", "string", "Only this field's rows."};
inline constexpr Parameter kLimit{"limit", "integer", "Rows a page: 100 by default, and at most 1,000.", false, 1};
inline constexpr Parameter kCursor{"cursor", "string", "The `next` of the page before."};
inline constexpr Parameter kArchiveEpoch{"epoch", "string",
                                         "Which life of the record; an earlier one must be archived."};
inline constexpr Parameter kRole{"role", "string", "May be left out by a caller that has only one."};
inline constexpr Parameter kWait{"wait_seconds", "integer", "How long to wait, from 0 to 60."};
inline constexpr Parameter kAuthor{"author", "string", "Only this identity's rows."};
inline constexpr Parameter kOutcome{"outcome", "string",
                                    "APPLIED, ABORTED, an error code, or `refused` for all but the first."};
inline constexpr Parameter kVersion{"version", "integer", "The field's version; the current one by default.", false, 0};

inline constexpr Parameter kWhere{
    "where", "string",
    "A JSON object from fields to a value, to null for never written, or to tests: gt, gte, lt, lte, ne, in, prefix, "
    "contains. A task or authority is compared by its state. Also takes id, id_or_title, created_at, updated_at and "
    "expires_at."};
inline constexpr Parameter kFields{"fields", "string", "Only these fields, separated by commas."};

/// Throws MALFORMED if `wait_seconds` is out of range.
void check_wait(std::optional<int64_t> wait_seconds);

/// The part of a request that asks for one page. Its answer has a `next`.
struct Paged {
  std::optional<int64_t> limit;
  std::string cursor;

  int64_t page_size() const { return std::min(limit.value_or(limits::kDefaultPageRows), limits::kPageRows); }
};

/// The part of a request that filters rows. An empty member matches every row.
struct RowFilter {
  std::string field;
  std::string author;
  std::string outcome;
};

struct Whoami {
  static constexpr Route kRoute{"whoami", "GET", "/v1/whoami", "Show the caller's identity."};
  using Answer = Identity;

  Members members() { return {}; }
};

struct ListClasses {
  static constexpr Route kRoute{"list_classes", "GET", "/v1/classes",
                                "List the classes in which the caller has a role."};
  using Answer = ClassList;

  Members members() { return {}; }
};

struct GetClass {
  static constexpr Route kRoute{"get_class", "GET", "/v1/classes/{class}", "Show a class's fields and roles."};
  using Answer = ShownClass;

  Members members() { return {}; }
};

struct GetRecord {
  static constexpr Route kRoute{"get_record", "GET", "/v1/records/{class}/{id}", "Read a record at one moment."};
  using Answer = Record;

  std::vector<std::string> fields;
  std::optional<int64_t> at;
  std::optional<int64_t> after;
  std::optional<int64_t> wait_seconds;

  Members members() {
    return {
        {kFields, &fields},
        {{"at", "integer", "The record as it stood at this record version.", false, 1}, &at},
        {{"after", "integer", "With `wait_seconds`: answer once the record is past this version.", false, 0}, &after},
        {kWait, &wait_seconds}};
  }
  void check() const { check_wait(wait_seconds); }
};

struct GetField {
  static constexpr Route kRoute{"get_field", "GET", "/v1/records/{class}/{id}/fields/{field}", "Read one field."};
  using Answer = FieldValue;

  std::optional<int64_t> after;
  std::optional<int64_t> limit;

  Members members() {
    return {{{"after", "integer", "For an append field: the entries after this version.", false, 0}, &after},
            {kLimit, &limit}};
  }
  int64_t page_size() const { return Paged{limit}.page_size(); }
};

struct Resume {
  static constexpr Route kRoute{"resume", "GET", "/v1/records/{class}/{id}/checkpoint",
                                "Read a role's checkpoint, and the fields written since."};
  using Answer = Resumption;

  std::string role;

  Members members() { return {{kRole, &role}}; }
};

struct History : Paged, RowFilter {
  static constexpr Route kRoute{"history", "GET", "/v1/records/{class}/{id}/history",
                                "List a record's rows, newest first."};
  using Answer = Rows;

  std::string epoch;
  std::optional<int64_t> from;
  std::string digest;
  std::optional<int64_t> version;

  Members members() {
    return {{kRowsField, &field},
            {kArchiveEpoch, &epoch},
            {{"from", "integer", "Begin at the row with this seq.", false, 1}, &from},
            {{"digest", "string", "With `from`, in place of `epoch`: read the life in which that row has this digest."},
             &digest},
            {{"version", "integer", "With `field`: begin at the row that set this version.", false, 1}, &version},
            {kAuthor, &author},
            {kOutcome, &outcome},
            {kLimit, &limit},
            {kCursor, &cursor}};
  }
};

struct ClassHistory : Paged, RowFilter {
  static constexpr Route kRoute{"class_history", "GET", "/v1/history/{class}", "List a class's rows, newest first."};
  using Answer = Rows;

  std::optional<Timestamp> since;

  Members members() {
    return {{kRowsField, &field}, {kAuthor, &author},
            {kOutcome, &outcome}, {{"since", "string", "Only rows from this RFC 3339 time on."}, &since},
            {kLimit, &limit},     {kCursor, &cursor}};
  }
};

struct Blame : Paged {
  static constexpr Route kRoute{"blame", "GET", "/v1/records/{class}/{id}/fields/{field}/blame",
                                "List a field's rows, and the refusals that its moving caused."};
  using Answer = Rows;

  std::string epoch;

  Members members() { return {{kArchiveEpoch, &epoch}, {kLimit, &limit}, {kCursor, &cursor}}; }
};

struct GetArchive : Paged {
  static constexpr Route kRoute{"get_archive", "GET", "/v1/archive/{class}/{id}",
                                "Read an expired record and its rows."};
  using Answer = Archive;

  std::string epoch;

  Members members() { return {{kArchiveEpoch, &epoch}, {kLimit, &limit}, {kCursor, &cursor}}; }
};

struct Export {
  static constexpr Route kRoute{"export", "GET", "/v1/records/{class}/{id}/export",
                                "Stream all rows, oldest first, as JSON Lines.", Answering::kRows};
  using Answer = ShownRow;

  std::string epoch;

  Members members() { return {{kArchiveEpoch, &epoch}}; }
};

struct Verify {
  static constexpr Route kRoute{"verify", "GET", "/v1/records/{class}/{id}/verify",
                                "Check a record's digests and links, and its state against its rows."};
  using Answer = Verification;

  std::string epoch;

  Members members() { return {{kArchiveEpoch, &epoch}}; }
};

struct VerifyStore : Paged {
  static constexpr Route kRoute{
      "verify_store", "GET", "/v1/verify",
      "Verify a page of the store's chains, skipping those that the caller may not read whole."};
  using Answer = Verification;

  Members members() { return {{kCursor, &cursor}}; }
};

struct ListRecords : Paged {
  static constexpr Route kRoute{"list_records", "GET", "/v1/records/{class}", "List a class's records."};
  using Answer = Records;

  std::optional<Json> where;
  std::string task;
  std::string state;
  std::string order;
  std::vector<std::string> fields;

  Members members() {
    return {
        {kWhere, &where},
        {{"task", "string", "A task field, to go with `state`."}, &task},
        {{"state", "string", "free, held, lapsed, done, parked, blocked, delayed, incomplete, cancelled or outdated."},
         &state},
        {{"order", "string", "A field, id or time to sort by, with - in front for highest first."}, &order},
        {kFields, &fields},
        {kLimit, &limit},
        {kCursor, &cursor}};
  }
};

struct CountRecords : Paged {
  static constexpr Route kRoute{"count_records", "GET", "/v1/counts/{class}",
                                "Count a class's records by state. Add up the pages."};
  using Answer = Counts;

  std::optional<Json> where;

  Members members() { return {{kWhere, &where}, {kCursor, &cursor}}; }
};

struct Watch {
  static constexpr Route kRoute{"watch", "GET", "/v1/watch/{class}", "Follow a class's rows as server-sent events.",
                                Answering::kEvents};
  using Answer = ShownRow;

  std::string id;
  std::string cursor;

  Members members() {
    return {{{"id", "string", "Only this record's rows."}, &id},
            {{"cursor", "string", "An event's id, or `start`; now by default. Last-Event-ID replaces it."}, &cursor}};
  }
};

struct Impact {
  static constexpr Route kRoute{"impact", "GET", "/v1/records/{class}/{id}/fields/{field}/impact",
                                "List the writes that rested on a version, directly or through others."};
  using Answer = Dependents;

  std::optional<int64_t> version;
  std::string epoch;

  Members members() { return {{kVersion, &version}, {kArchiveEpoch, &epoch}}; }
};

struct Why {
  static constexpr Route kRoute{"why", "GET", "/v1/records/{class}/{id}/fields/{field}/why",
                                "List what a version rested on, directly or through others."};
  using Answer = Premises;

  std::optional<int64_t> version;
  std::string epoch;

  Members members() { return {{kVersion, &version}, {kArchiveEpoch, &epoch}}; }
};

/// The part of a request that asks about one author's writes, in all classes.
struct ByAuthor : Paged {
  std::string author;
  std::optional<Timestamp> since;

  Members members() {
    return {{{"author", "string", "The identity whose writes are meant.", true}, &author},
            {{"since", "string", "Only writes from this RFC 3339 time on."}, &since},
            {kCursor, &cursor}};
  }
  void check() const {
    if (author.empty()) throw malformed("name an author, as in apikey:agent/a");
  }
};

struct AuthorImpact : ByAuthor {
  static constexpr Route kRoute{"author_impact", "GET", "/v1/impact",
                                "List an author's writes in all classes, and what rested on them."};
  using Answer = AuthorsWrites;
};

struct RevertPlan : ByAuthor {
  static constexpr Route kRoute{"revert_plan", "GET", "/v1/revert-plan",
                                "List the guarded writes that would put back what an author replaced."};
  using Answer = RevertSteps;
};

struct ListStops {
  static constexpr Route kRoute{"list_stops", "GET", "/v1/stops", "List the stops in force, and all earlier ones."};
  using Answer = Stops;

  Members members() { return {}; }
};

struct GetValueRequest {
  static constexpr Route kRoute{"get_request", "GET", "/v1/records/{class}/{id}/requests/{request}",
                                "Read a request, or wait for its answer."};
  using Answer = ValueRequest;

  std::optional<int64_t> wait_seconds;

  Members members() { return {{kWait, &wait_seconds}}; }
  void check() const { check_wait(wait_seconds); }
};

struct ListValueRequests : Paged {
  static constexpr Route kRoute{"list_requests", "GET", "/v1/requests/{class}",
                                "List a class's open requests, oldest first."};
  using Answer = ValueRequests;

  Members members() { return {{kLimit, &limit}, {kCursor, &cursor}}; }
};

struct GetView {
  static constexpr Route kRoute{"get_view", "GET", "/v1/views/{class}/{id}",
                                "Read a record with the state of its sources, and a basis for a write."};
  using Answer = View;

  std::string include;

  Members members() {
    return {{{"include", "string", "`checkpoints` adds the current ones that the caller may read."}, &include}};
  }
};

}  // namespace kslate::api
