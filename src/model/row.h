#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json/codec.h"

namespace kslate {

inline constexpr int64_t kRowFormat = 1;
inline constexpr std::string_view kApplied = "APPLIED";
/// The outcome of a write whose transaction was refused for another of its writes.
inline constexpr std::string_view kAborted = "ABORTED";
/// The author of the rows by which a restore ends claims and grants.
inline constexpr std::string_view kRestoreAuthor = "kslate:restore";
inline constexpr std::string_view kFence = "fence";
/// The kind of premise that a claim, or the release that finishes it, has on each task that it needs.
inline constexpr std::string_view kNeed = "need";

namespace ops {
inline constexpr std::string_view kPut = "put";
inline constexpr std::string_view kAppend = "append";
inline constexpr std::string_view kClaim = "claim";
inline constexpr std::string_view kTakeover = "takeover";
inline constexpr std::string_view kRenew = "renew";
inline constexpr std::string_view kRelease = "release";
inline constexpr std::string_view kCheckpoint = "checkpoint";
inline constexpr std::string_view kRedact = "redact";
inline constexpr std::string_view kRequest = "request";
inline constexpr std::string_view kDecline = "decline";
inline constexpr std::string_view kGrant = "grant";
inline constexpr std::string_view kSpend = "spend";
inline constexpr std::string_view kRevoke = "revoke";
inline constexpr std::string_view kCancel = "cancel";
inline constexpr std::string_view kRetry = "retry";
inline constexpr std::string_view kForceRelease = "force_release";
inline constexpr std::string_view kDelete = "delete";
}  // namespace ops

/// A version that a write rests on.
struct Premise {
  static constexpr std::string_view kSchemaName = "Premise";

  std::string field;
  int64_t version = 0;
  /// `fence`, `need` or empty.
  std::string kind;
  std::string epoch;
  bool inferred = false;
  /// Empty if the premise is on the written record.
  std::string record;

  /// Whether the premise is on the field `name` of the written record.
  bool is_on(std::string_view name) const { return record.empty() && field == name; }
  bool is_fence() const { return kind == kFence; }
  bool is_need() const { return kind == kNeed; }
  bool operator==(const Premise&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("field", self.field);
    visit("version", self.version);
    visit("kind", self.kind);
    visit("epoch", self.epoch);
    visit("inferred", self.inferred);
  }
};

/// Names a row by its digest. In a basis, `digest` is the record's digest.
struct Citation {
  static constexpr std::string_view kSchemaName = "Citation";

  std::string record;
  std::string digest;
  /// The store that has the row; empty for this store.
  std::string store;

  auto operator<=>(const Citation&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("digest", self.digest);
    visit("store", self.store);
  }
};

/// A citation into another store, with the row that makes it.
struct ForeignCitation {
  static constexpr std::string_view kSchemaName = "ForeignCitation";

  std::string record;
  int64_t seq = 0;
  Citation citation;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("seq", self.seq);
    visit("citation", self.citation);
  }
};

/// A premise that no longer holds, with the write that moved it. With no `field`, it is instead a record whose digest
/// no longer matches the basis.
struct Moved {
  static constexpr std::string_view kSchemaName = "Moved";

  std::string field;
  std::string kind;
  int64_t declared_version = 0;
  int64_t current_version = 0;
  std::string author;
  std::optional<Timestamp> at;
  std::string record;
  std::string declared_digest;
  /// Nothing if the record is gone.
  std::optional<std::string> current_digest;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("field", self.field);
    if (self.field.empty()) {
      visit("declared_digest", self.declared_digest);
      visit("current_digest", always(self.current_digest));
      return;
    }
    visit("kind", self.kind);
    visit("declared_version", self.declared_version);
    visit("current_version", self.current_version);
    visit("author", self.author);
    visit("at", self.at);
  }
};

/// The user's text in a write. It is stored beside the row, so that it can be erased.
struct Payload {
  /// The value, a checkpoint's document, or a failed attempt's error.
  std::optional<Json> value;
  std::optional<std::string> evidence;
  std::optional<Json> invocation;
};

/// A history row less its payload: what the row's digest covers. It holds all that its operation decided.
struct Row {
  int64_t format = kRowFormat;
  std::string record;
  std::string epoch;
  int64_t class_revision = 0;
  int64_t seq = 0;
  std::optional<std::string> prev;
  Timestamp at;
  std::string author;
  std::string identity_strength;
  std::optional<Json> identity_detail;
  std::string op;
  std::string field;
  std::string outcome;
  std::optional<int64_t> version;
  std::optional<int64_t> record_version;
  std::optional<int64_t> expected_version;
  /// On STALE and STALE_PREMISE: the written field's version at the time.
  std::optional<int64_t> current_version;
  std::vector<Premise> based_on;
  std::vector<Moved> moved;
  /// The record's new expiry; null removes the expiry.
  Nullable<Timestamp> expires_at;
  /// The task's holder after this row; null on a release.
  Nullable<std::string> holder;
  std::string instance;
  std::optional<Timestamp> lease_expires_at;
  std::string took_over_from;
  std::optional<int64_t> attempts;
  /// Set on a release that finished its task.
  bool done = false;
  /// Set on a release whose payload has the attempt's error.
  bool failed = false;
  /// On a release: when the task may be claimed again.
  std::optional<Timestamp> retry_at;
  /// On a release that asked to finish its task and did not: the inputs and needs that changed during the claim, and on
  /// which the release had no premise.
  std::vector<std::string> unseen;
  /// The tasks that this write's change of value reopens.
  std::vector<std::string> reopens;
  std::string role;
  /// The seq that a redaction erases.
  std::optional<int64_t> target;
  std::vector<Citation> cites;
  /// The seq of each cited row, set once the citations are checked; 0 for a row in another store.
  std::vector<int64_t> cited_seqs;
  std::vector<Citation> basis;
  std::optional<int64_t> answers;
  std::string to;
  std::optional<Timestamp> grant_expires_at;
  /// Microseconds to add to the row's deadlines to convert them to the store's steady time.
  std::optional<int64_t> clock_lead;
  /// On the redaction of a current value that has transitions: the values that may follow it.
  std::optional<Json> may_become;
  /// The cause of a MALFORMED, BLOCKED or AUTHORITY_INVALID, or of a STALE_PREMISE with nothing in `moved`.
  std::string reason;
  std::string txn;
  /// The W3C trace context that came with the call.
  std::string traceparent;
  std::string payload_digest;

  bool applied() const { return outcome == kApplied; }
  bool writes_field() const { return applied() && version.has_value(); }
  bool moves_version() const { return writes_field() && op != ops::kRenew; }
  std::optional<int64_t> new_version() const { return moves_version() ? version : std::nullopt; }
  /// The item of `moved` for the field `name` of the row's own record; null if there is none.
  const Moved* moved_of(std::string_view name) const;
  bool redacts() const { return applied() && op == ops::kRedact && target; }
  bool deletes() const { return applied() && op == ops::kDelete; }
  bool requests_value() const { return applied() && op == ops::kRequest; }
  bool answers_request() const { return applied() && answers; }
  bool saves_checkpoint() const { return applied() && op == ops::kCheckpoint; }

  // In canonical order, which saves sorting each row.
  static void members(auto& self, auto&& visit) {
    visit("answers", self.answers);
    visit("at", self.at);
    visit("attempts", self.attempts);
    visit("author", self.author);
    visit("based_on", self.based_on);
    visit("basis", self.basis);
    visit("cited_seqs", self.cited_seqs);
    visit("cites", self.cites);
    visit("class_revision", self.class_revision);
    visit("clock_lead", self.clock_lead);
    visit("current_version", self.current_version);
    visit("done", self.done);
    visit("epoch", self.epoch);
    visit("expected_version", self.expected_version);
    visit("expires_at", self.expires_at);
    visit("failed", self.failed);
    visit("field", self.field);
    visit("format", self.format);
    visit("grant_expires_at", self.grant_expires_at);
    visit("identity_detail", self.identity_detail);
    visit("identity_strength", self.identity_strength);
    visit("instance", self.instance);
    visit("lease_expires_at", self.lease_expires_at);
    visit("may_become", self.may_become);
    visit("moved", self.moved);
    visit("op", self.op);
    visit("outcome", self.outcome);
    visit("owner", self.holder);
    visit("payload_digest", self.payload_digest);
    visit("prev", always(self.prev));
    visit("reason", self.reason);
    visit("record", self.record);
    visit("record_version", self.record_version);
    visit("reopens", self.reopens);
    visit("retry_at", self.retry_at);
    visit("role", self.role);
    visit("seq", self.seq);
    visit("target", self.target);
    visit("to", self.to);
    visit("took_over_from", self.took_over_from);
    visit("traceparent", self.traceparent);
    visit("txn", self.txn);
    visit("unseen", self.unseen);
    visit("version", self.version);
  }
};

/// Adds the row's citations into other stores to `found`. A refused write adds none, since its citations prove nothing.
void add_foreign_citations(const Row& row, std::vector<ForeignCitation>& found);

Json encode_row(const Row& row);
Row decode_row(const Json& header);

/// A row as stores keep it: exactly the bytes that were hashed.
struct StoredRow {
  int64_t seq = 0;
  std::string header;
  std::string digest;
  /// Absent if erased.
  std::optional<std::string> payload;

  size_t bytes() const { return header.size() + (payload ? payload->size() : 0); }
};

}  // namespace kslate
