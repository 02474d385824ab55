#pragma once

#include "model/row.h"
#include "model/stop.h"

// What operations answer. The codec turns each into the JSON document that transports send.
namespace kslate::api {

/// A whole row, in the form from which its digest can be checked.
struct ShownRow : Json {
  static constexpr std::string_view kSchemaName = "Row";
};

/// A class as a policy writes it.
struct ShownClass : Json {
  static constexpr std::string_view kSchemaName = "Class";
};

/// A Record that has been encoded already.
struct EncodedRecord : Json {
  static constexpr std::string_view kSchemaName = "Record";
};

/// An object with any members.
struct AnyObject : Json {};

struct Identity {
  static constexpr std::string_view kSchemaName = "Identity";

  std::string identity;
  std::string_view strength;
  std::optional<Json> detail;

  static void members(auto& self, auto&& visit) {
    visit("identity", always(self.identity));
    visit("identity_strength", always(self.strength));
    visit("identity_detail", self.detail);
  }
};

struct ClassList {
  static constexpr std::string_view kSchemaName = "ClassList";

  std::vector<std::string> classes;

  static void members(auto& self, auto&& visit) { visit("classes", always(self.classes)); }
};

struct Receipt {
  static constexpr std::string_view kSchemaName = "Receipt";

  std::string record;
  std::optional<int64_t> target;
  std::string role;
  std::string field;
  std::optional<int64_t> version;
  std::optional<int64_t> value_request;
  std::optional<int64_t> answers;
  int64_t record_version = 0;
  int64_t seq = 0;
  std::string digest;
  std::string epoch;
  std::vector<Premise> based_on;

  std::string op;
  Nullable<std::string> holder;
  Nullable<Timestamp> lease_expires_at;
  std::optional<int64_t> attempts;
  std::optional<bool> done;
  std::vector<std::string> unseen;
  std::string reason;
  std::string took_over_from;

  std::string_view state;
  std::string to;
  std::optional<Timestamp> grant_expires_at;

  std::optional<Timestamp> available_at;
  /// For a `claim_next` that asked for it: the record, read just after the claim.
  std::optional<EncodedRecord> snapshot;
  std::string_view warning;
  bool replayed = false;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("target", self.target);
    visit("role", self.role);
    visit("field", self.field);
    visit("version", self.version);
    visit("request", self.value_request);
    visit("answers", self.answers);
    visit("record_version", self.record_version);
    visit("seq", self.seq);
    visit("digest", always(self.digest));
    visit("epoch", always(self.epoch));
    visit("based_on", always(self.based_on));
    visit("op", self.op);
    visit("owner", self.holder);
    visit("lease_expires_at", self.lease_expires_at);
    visit("attempts", self.attempts);
    visit("done", self.done);
    visit("unseen", self.unseen);
    visit("reason", self.reason);
    visit("state", self.state);
    visit("to", self.to);
    visit("grant_expires_at", self.grant_expires_at);
    visit("took_over_from", self.took_over_from);
    visit("available_at", self.available_at);
    visit("snapshot", self.snapshot);
    visit("warning", self.warning);
    visit("replayed", self.replayed);
  }
};

struct Receipts {
  static constexpr std::string_view kSchemaName = "Receipts";

  std::vector<Receipt> receipts;
  std::string txn;
  bool replayed = false;

  static void members(auto& self, auto&& visit) {
    visit("receipts", always(self.receipts));
    visit("txn", always(self.txn));
    visit("replayed", self.replayed);
  }
};

/// What a row wrote, and who wrote it.
struct Written {
  Payload payload;
  bool redacted = false;
  std::string author;
  Timestamp at;
  std::string identity_strength;
  std::string digest;
  std::vector<Citation> cites;

  static void members(auto& self, auto&& visit) {
    visit("value", self.payload.value);
    visit("evidence", self.payload.evidence);
    visit("invocation", self.payload.invocation);
    visit("redacted", self.redacted);
    visit("author", always(self.author));
    visit("at", self.at);
    visit("identity_strength", self.identity_strength);
    visit("digest", self.digest);
    visit("cites", self.cites);
  }
};

/// One list entry of an append field.
struct ListEntry {
  static constexpr std::string_view kSchemaName = "Entry";

  int64_t version = 0;
  Written written;

  static void members(auto& self, auto&& visit) {
    visit("version", self.version);
    visit("", self.written);
  }
};

/// A record that a task needs, and that is not done.
struct Need {
  static constexpr std::string_view kSchemaName = "Need";

  std::string record;
  /// `missing`, `cancelled`, `parked` or `open`; empty if the caller may not read its task.
  std::string_view state;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("state", self.state);
  }
};

/// A field's current state and value. The field's mode decides which members are set.
struct FieldValue {
  static constexpr std::string_view kSchemaName = "Field";

  /// These three are set only if the field is the whole answer.
  std::string record;
  std::string field;
  std::string epoch;

  std::string_view mode;
  int64_t version = 0;
  /// How many versions the field has had, if that differs from `version`.
  std::optional<int64_t> count;
  std::optional<Written> written;
  /// The members from here to `grant_expires_at` describe a task or an authority.
  std::string state;

  std::optional<int64_t> attempts;
  Nullable<std::string> holder;
  std::vector<Need> blocked_by;
  std::vector<std::string> missing;
  std::optional<Timestamp> available_at;
  std::string error;
  std::optional<Timestamp> claim_at;
  std::string instance;
  std::optional<Timestamp> lease_expires_at;

  std::string to;
  std::optional<Timestamp> grant_expires_at;
  std::vector<Moved> outdated;

  std::optional<std::vector<ListEntry>> entries;
  bool truncated = false;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("field", self.field);
    visit("epoch", self.epoch);
    visit("mode", always(self.mode));
    visit("version", self.version);
    visit("count", self.count);
    visit("", self.written);
    visit("state", self.state);
    visit("attempts", self.attempts);
    visit("owner", self.holder);
    visit("blocked_by", self.blocked_by);
    visit("missing", self.missing);
    visit("available_at", self.available_at);
    visit("error", self.error);
    visit("at", self.claim_at);
    visit("instance", self.instance);
    visit("lease_expires_at", self.lease_expires_at);
    visit("to", self.to);
    visit("grant_expires_at", self.grant_expires_at);
    visit("outdated", self.outdated);
    visit("entries", self.entries);
    visit("truncated", self.truncated);
  }
};

struct Record {
  static constexpr std::string_view kSchemaName = "Record";

  std::string record;
  int64_t record_version = 0;
  std::string epoch;
  std::string digest;
  Timestamp created_at;
  std::optional<Timestamp> expires_at;
  Named<FieldValue> fields;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("record_version", self.record_version);
    visit("epoch", always(self.epoch));
    visit("digest", always(self.digest));
    visit("created_at", self.created_at);
    visit("expires_at", self.expires_at);
    visit("fields", always(self.fields));
  }
};

struct Records {
  static constexpr std::string_view kSchemaName = "Records";

  std::vector<Record> records;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("records", always(self.records));
    visit("next", self.next);
  }
};

struct Counts {
  static constexpr std::string_view kSchemaName = "Counts";

  int64_t total = 0;
  /// By task or authority, and then by state.
  std::map<std::string, std::map<std::string, int64_t>> states;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("total", self.total);
    visit("states", always(self.states));
    visit("next", self.next);
  }
};

struct Resumption {
  static constexpr std::string_view kSchemaName = "Resumption";

  std::string record;
  std::string role;
  std::optional<AnyObject> document;
  bool redacted = false;
  std::string author;
  Timestamp saved_at;
  int64_t saved_record_version = 0;
  int64_t record_version = 0;
  std::string epoch;
  Named<FieldValue> changed_fields;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("role", always(self.role));
    visit("document", self.document);
    visit("redacted", self.redacted);
    visit("author", self.author);
    visit("saved_at", self.saved_at);
    visit("saved_record_version", self.saved_record_version);
    visit("record_version", self.record_version);
    visit("epoch", self.epoch);
    visit("changed_fields", always(self.changed_fields));
  }
};

struct Rows {
  static constexpr std::string_view kSchemaName = "Rows";

  /// These two are set by `blame`.
  std::string field;
  std::string_view mode;
  std::vector<ShownRow> rows;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("field", self.field);
    visit("mode", self.mode);
    visit("rows", always(self.rows));
    visit("next", self.next);
  }
};

struct Archive {
  static constexpr std::string_view kSchemaName = "Archive";

  Record snapshot;
  std::vector<ShownRow> rows;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("snapshot", self.snapshot);
    visit("rows", always(self.rows));
    visit("next", self.next);
  }
};

/// The result of a verification. `ok` is always true, since damage is reported as a refusal.
struct Verification {
  static constexpr std::string_view kSchemaName = "Verification";

  bool ok = true;
  std::optional<int64_t> chains;
  int64_t rows = 0;
  std::string head;
  std::optional<int64_t> skipped;
  std::string next;
  /// The citations that only another store can check.
  std::vector<ForeignCitation> foreign_citations;

  static void members(auto& self, auto&& visit) {
    visit("ok", self.ok);
    visit("chains", self.chains);
    visit("rows", self.rows);
    visit("head", self.head);
    visit("skipped", self.skipped);
    visit("next", self.next);
    visit("foreign_citations", self.foreign_citations);
  }
};

/// A field version that `impact` or `why` reached by following premises.
struct Link {
  static constexpr std::string_view kSchemaName = "Link";

  std::string record;
  std::string epoch;
  std::string field;
  int64_t version = 0;
  int64_t depth = 0;
  /// The index of the link through which this one was reached.
  std::optional<int64_t> parent;
  Written written;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("epoch", always(self.epoch));
    visit("field", always(self.field));
    visit("version", self.version);
    visit("depth", self.depth);
    visit("parent", self.parent);
    visit("", self.written);
  }
};

/// Where a walk along premises began, and what it left out.
struct WalkSummary {
  std::string record;
  std::string field;
  int64_t version = 0;
  int64_t hidden = 0;
  bool truncated = false;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("field", self.field);
    visit("version", self.version);
    visit("hidden", self.hidden);
    visit("truncated", self.truncated);
  }
};

struct Dependents {
  static constexpr std::string_view kSchemaName = "Impact";

  WalkSummary summary;
  std::vector<Link> dependents;

  static void members(auto& self, auto&& visit) {
    visit("", self.summary);
    visit("dependents", always(self.dependents));
  }
};

struct Premises {
  static constexpr std::string_view kSchemaName = "Why";

  WalkSummary summary;
  std::vector<Link> premises;
  std::optional<int64_t> expired;

  static void members(auto& self, auto&& visit) {
    visit("", self.summary);
    visit("premises", always(self.premises));
    visit("expired", self.expired);
  }
};

/// One page of an author's writes, which have depth 0, and of what rested on them.
struct AuthorsWrites {
  static constexpr std::string_view kSchemaName = "AuthorImpact";

  std::vector<Link> writes;
  int64_t hidden = 0;
  /// How many classes have fields that the caller may not read, and so may hold more of the author's writes.
  int64_t hidden_classes = 0;
  bool truncated = false;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("writes", always(self.writes));
    visit("hidden", self.hidden);
    visit("hidden_classes", self.hidden_classes);
    visit("truncated", self.truncated);
    visit("next", self.next);
  }
};

/// How to undo one of an author's writes, or why that cannot be done.
struct RevertStep {
  static constexpr std::string_view kSchemaName = "RevertStep";

  std::string record;
  std::string field;
  int64_t version = 0;
  /// The version whose value `write` puts back.
  std::optional<int64_t> restores;
  /// The body of a put, which is refused if the field has changed since.
  std::optional<AnyObject> write;
  std::string_view skipped;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("field", always(self.field));
    visit("version", self.version);
    visit("restores", self.restores);
    visit("write", self.write);
    visit("skipped", self.skipped);
  }
};

struct RevertSteps {
  static constexpr std::string_view kSchemaName = "RevertPlan";

  std::vector<RevertStep> steps;
  int64_t hidden_classes = 0;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("steps", always(self.steps));
    visit("hidden_classes", self.hidden_classes);
    visit("next", self.next);
  }
};

struct StopReceipt {
  static constexpr std::string_view kSchemaName = "StopReceipt";

  Stop stop;
  /// The receipt of each claim that the stop has ended.
  std::vector<Receipt> freed;

  static void members(auto& self, auto&& visit) {
    visit("stop", self.stop);
    visit("freed", always(self.freed));
  }
};

struct Stops {
  static constexpr std::string_view kSchemaName = "Stops";

  std::vector<Stop> in_force;
  /// Every stop and lifting, oldest first.
  std::vector<Stop> history;

  static void members(auto& self, auto&& visit) {
    visit("stops", always(self.in_force));
    visit("history", always(self.history));
  }
};

struct ValueRequest {
  static constexpr std::string_view kSchemaName = "Request";

  std::string_view state;
  ShownRow request;
  /// The answering row, or as much of it as the caller may see.
  std::optional<AnyObject> answer;

  static void members(auto& self, auto&& visit) {
    visit("state", always(self.state));
    visit("request", self.request);
    visit("answer", always(self.answer));
  }
};

struct ValueRequests {
  static constexpr std::string_view kSchemaName = "Requests";

  std::vector<ShownRow> requests;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("requests", always(self.requests));
    visit("next", self.next);
  }
};

/// A record that a view's values cite.
struct Source {
  static constexpr std::string_view kSchemaName = "Source";

  std::string record;
  std::string cited_digest;
  std::optional<std::string> current_digest;
  std::string_view state;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("cited_digest", always(self.cited_digest));
    visit("current_digest", always(self.current_digest));
    visit("state", always(self.state));
  }
};

struct View {
  static constexpr std::string_view kSchemaName = "View";

  Record record;
  std::vector<Source> sources;
  std::vector<Citation> basis;
  std::optional<std::vector<ShownRow>> checkpoints;
  std::vector<Citation> elsewhere;
  bool truncated = false;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("sources", always(self.sources));
    visit("basis", always(self.basis));
    visit("checkpoints", self.checkpoints);
    visit("elsewhere", self.elsewhere);
    visit("truncated", self.truncated);
  }
};

}  // namespace kslate::api
