#include "api/operations.h"

namespace kslate {
namespace {

constexpr Parameter kLimit{"limit", "integer", "Rows a page: 100 by default, and at most 1,000."};
constexpr Parameter kCursor{"cursor", "string", "The `next` of the page before."};
constexpr Parameter kArchiveEpoch{"epoch", "string", "Which life of the record; an earlier one must be archived."};
constexpr Parameter kRole{"role", "string", "May be left out by a caller that has only one."};
constexpr Parameter kValue{"value", "", "The value, of the field's type.", true};
constexpr Parameter kBasedOn{"based_on", "array",
                             "The versions that the write rests on. It is refused if one has moved."};
constexpr Parameter kSeen{"seen", "string",
                          "The `seen` of each answer that you decided on, separated by spaces. The write rests on "
                          "just what those showed of their records."};
constexpr Parameter kEpoch{"epoch", "string", "Refuses the write if the record has another epoch."};
constexpr Parameter kExpected{"expected_version", "integer",
                              "The field's version as last read; 0 if it was unwritten."};

constexpr Parameter kLease{"lease_seconds", "integer", "Up to 86400; the field's lease by default. 0 releases."};
constexpr Parameter kInstance{"instance", "string", "Tells apart holders that share an identity."};
constexpr Parameter kEvidence{"evidence", "string", "What the write rests on, in words."};
constexpr Parameter kInvocation{"invocation", "object",
                                "What produced the write, such as a model or run. Never checked."};
constexpr Parameter kWait{"wait_seconds", "integer", "How long to wait, from 0 to 60."};
constexpr Parameter kAuthor{"author", "string", "Only this identity's rows."};
constexpr Parameter kOutcome{"outcome", "string",
                             "APPLIED, ABORTED, an error code, or `refused` for all but the first."};
constexpr Parameter kVersion{"version", "integer", "The field's version; the current one by default."};

constexpr Parameter kCites{"cites", "array", "The rows that the write means, by record and digest."};
constexpr Parameter kBasis{
    "basis", "array", "The record digests that the writer saw, as a view gives them. It is refused if one has moved."};
constexpr Parameter kAnswers{"answers", "integer", "The request, for this field, that the write accepts."};

std::vector<Parameter> field_write(std::vector<Parameter> own) {
  own.insert(own.end(), {kEvidence, kBasedOn, kSeen, kInvocation, kEpoch, kCites, kBasis});
  return own;
}

std::vector<Operation> writes() {
  return {
      {Op::kPut, "put", "PUT", "/v1/records/{class}/{id}/fields/{field}", "Set a versioned or soft field.", "Receipt",
       field_write({kValue, kExpected, kAnswers}), Verb::kPut},
      {Op::kAppend, "append", "POST", "/v1/records/{class}/{id}/fields/{field}", "Add an entry to an append field.",
       "Receipt", field_write({kValue, kAnswers}), Verb::kAppend},
      {Op::kClaim, "claim", "PUT", "/v1/records/{class}/{id}/fields/{field}/claim", "Claim, renew or release a task.",
       "Receipt",
       field_write({kLease,
                    {"renew", "boolean", "Extend the caller's lease and keep the version."},
                    {"done", "boolean", "With a release: the task is finished."},
                    kInstance,
                    kExpected}),
       Verb::kClaim},
      {Op::kCheckpoint,
       "checkpoint",
       "PUT",
       "/v1/records/{class}/{id}/checkpoint",
       "Save a role's context, in place of its last checkpoint.",
       "Receipt",
       {{"document", "object", "What a successor needs in order to go on.", true},
        kRole,
        {"record_version", "integer", "How far the caller had read; the current version by default."},
        kBasedOn,
        kEpoch},
       Verb::kCheckpoint},
      {Op::kRedact,
       "redact",
       "POST",
       "/v1/records/{class}/{id}/redactions",
       "Erase the value, evidence and invocation of one row.",
       "Receipt",
       {{"seq", "integer", "The row.", true},
        {"evidence", "string", "Why. Do not repeat the secret.", true},
        kArchiveEpoch},
       Verb::kRedact},
      {Op::kTransaction,
       "transaction",
       "POST",
       "/v1/transactions",
       "Apply several writes in order, all or none.",
       "Receipts",
       {{"writes", "array",
         "Up to 64, each with `op` (put, append, claim, grant, spend or revoke), `record`, `field` and that write's "
         "members.",
         true}}},
      {Op::kClaimNext,
       "claim_next",
       "POST",
       "/v1/claims/{class}/{field}",
       "Claim the task of a matching record: fewest attempts first, then oldest.",
       "Receipt",
       {{"where", "object", "From fields to the values that they must have; null for never written."},
        kLease,
        kInstance,
        kWait,
        kEvidence,
        kInvocation}},
  };
}

std::vector<Operation> reads() {
  return {
      {Op::kWhoami, "whoami", "GET", "/v1/whoami", "Show the caller's identity.", "Identity"},
      {Op::kListClasses, "list_classes", "GET", "/v1/classes", "List the classes in which the caller has a role.",
       "ClassList"},
      {Op::kGetClass, "get_class", "GET", "/v1/classes/{class}", "Show a class's fields and roles.", "Class"},
      {Op::kGetRecord,
       "get_record",
       "GET",
       "/v1/records/{class}/{id}",
       "Read a record at one moment.",
       "Record",
       {{"fields", "string", "Only these fields, separated by commas."},
        {"at", "integer", "The record as it stood at this record version."},
        {"after", "integer", "With `wait_seconds`: answer once the record is past this version."},
        kWait}},
      {Op::kGetField,
       "get_field",
       "GET",
       "/v1/records/{class}/{id}/fields/{field}",
       "Read one field.",
       "Field",
       {{"after", "integer", "For an append field: the entries after this version."}, kLimit}},
      {Op::kResume,
       "resume",
       "GET",
       "/v1/records/{class}/{id}/checkpoint",
       "Read a role's checkpoint, and the fields written since.",
       "Resumption",
       {kRole}},
      {Op::kHistory,
       "history",
       "GET",
       "/v1/records/{class}/{id}/history",
       "List a record's rows, newest first.",
       "Rows",
       {{"field", "string", "Only this field's rows."}, kAuthor, kOutcome, kLimit, kCursor}},
      {Op::kBlame,
       "blame",
       "GET",
       "/v1/records/{class}/{id}/fields/{field}/blame",
       "List a field's rows, and the refusals that its moving caused.",
       "Rows",
       {kLimit, kCursor}},
      {Op::kExport,
       "export",
       "GET",
       "/v1/records/{class}/{id}/export",
       "Stream all rows, oldest first, as JSON Lines.",
       "Row",
       {kArchiveEpoch}},
      {Op::kVerify,
       "verify",
       "GET",
       "/v1/records/{class}/{id}/verify",
       "Check a record's digests and links, and its state against its rows.",
       "Verification",
       {kArchiveEpoch}},
      {Op::kGetArchive,
       "get_archive",
       "GET",
       "/v1/archive/{class}/{id}",
       "Read an expired record and its rows.",
       "Archive",
       {kArchiveEpoch, kLimit, kCursor}},
      {Op::kVerifyStore,
       "verify_store",
       "GET",
       "/v1/verify",
       "Verify a page of the store's chains, skipping those that the caller may not read whole.",
       "Verification",
       {kCursor}},
  };
}

std::vector<Operation> fleet_reads() {
  return {
      {Op::kListRecords,
       "list_records",
       "GET",
       "/v1/records/{class}",
       "List a class's records, oldest first.",
       "Records",
       {{"where", "string", "A JSON object from fields to the values that they must have; null for never written."},
        {"task", "string", "A task field, to go with `state`."},
        {"state", "string", "free, held, lapsed, done or parked."},
        kLimit,
        kCursor}},
      {Op::kWatch,
       "watch",
       "GET",
       "/v1/watch/{class}",
       "Follow a class's rows as server-sent events.",
       "Row",
       {{"id", "string", "Only this record's rows."},
        {"cursor", "string", "An event's id, or `start`; now by default. Last-Event-ID replaces it."}}},
      {Op::kClassHistory,
       "class_history",
       "GET",
       "/v1/history/{class}",
       "List a class's rows, newest first.",
       "Rows",
       {kAuthor, kOutcome, {"since", "string", "Only rows from this RFC 3339 time on."}, kLimit, kCursor}},
      {Op::kImpact,
       "impact",
       "GET",
       "/v1/records/{class}/{id}/fields/{field}/impact",
       "List the writes that rested on a version, directly or through others.",
       "Impact",
       {kVersion}},
      {Op::kWhy,
       "why",
       "GET",
       "/v1/records/{class}/{id}/fields/{field}/why",
       "List what a version rested on, directly or through others.",
       "Why",
       {kVersion}},
  };
}

std::vector<Operation> owners() {
  constexpr Parameter kAction{"value", "", "The exact action.", true};
  constexpr Parameter kNeededVersion{kExpected.name, kExpected.type, kExpected.description, true};
  return {
      {Op::kRequest, "request", "POST", "/v1/records/{class}/{id}/requests",
       "Ask a field's writers to give it a value.", "Receipt",
       field_write({{"field", "string", "The field's name.", true}, kValue}), Verb::kRequest},
      {Op::kDecline, "decline", "POST", "/v1/records/{class}/{id}/requests/{request}/decline", "Turn a request down.",
       "Receipt", field_write({}), Verb::kDecline},
      {Op::kGetRequest,
       "get_request",
       "GET",
       "/v1/records/{class}/{id}/requests/{request}",
       "Read a request, or wait for its answer.",
       "Request",
       {kWait}},
      {Op::kListRequests,
       "list_requests",
       "GET",
       "/v1/requests/{class}",
       "List a class's open requests, oldest first.",
       "Requests",
       {kLimit, kCursor}},
      {Op::kGrant, "grant", "POST", "/v1/records/{class}/{id}/fields/{field}/grant",
       "Allow one identity one action, once.", "Receipt",
       field_write({kAction,
                    {"to", "string", "The identity that may spend it.", true},
                    {"expires_seconds", "integer", "How long it stays good, up to 366 days.", true},
                    kNeededVersion,
                    kAnswers}),
       Verb::kGrant},
      {Op::kSpend, "spend", "POST", "/v1/records/{class}/{id}/fields/{field}/spend",
       "Use a grant up, before doing its action.", "Receipt", field_write({kAction, kExpected}), Verb::kSpend},
      {Op::kRevoke, "revoke", "POST", "/v1/records/{class}/{id}/fields/{field}/revoke",
       "Withdraw a grant that is unspent.", "Receipt", field_write({kNeededVersion}), Verb::kRevoke},
      {Op::kGetView,
       "get_view",
       "GET",
       "/v1/views/{class}/{id}",
       "Read a record with the state of its sources, and a basis for a write.",
       "View",
       {{"include", "string", "`checkpoints` adds the current ones that the caller may read."}}},
  };
}

}  // namespace

std::span<const Operation> operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> table = writes();
    std::ranges::move(reads(), std::back_inserter(table));
    std::ranges::move(fleet_reads(), std::back_inserter(table));
    std::ranges::move(owners(), std::back_inserter(table));
    return table;
  }();
  return all;
}

std::string_view media_type_of(Op op) {
  return op == Op::kExport ? "application/x-ndjson" : op == Op::kWatch ? "text/event-stream" : "application/json";
}

const Operation& operation_of(Op op) { return *std::ranges::find(operations(), op, &Operation::op); }

}  // namespace kslate
