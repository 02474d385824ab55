#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "model/labelled_read.h"
#include "model/numbering.h"
#include "model/row.h"

namespace kslate {

namespace authority_states {
inline constexpr std::string_view kGranted = "granted";
inline constexpr std::string_view kSpent = "spent";
inline constexpr std::string_view kRevoked = "revoked";
}  // namespace authority_states

/// A field's current state. It points at the row that holds the value, and holds none of the user's text itself. Its
/// deadlines are in the store's steady time.
struct FieldState {
  int64_t version = 0;
  /// The row that set `version`.
  int64_t seq = 0;
  std::string digest;
  std::string author;
  std::optional<Timestamp> at;
  /// The record's version after the field's last write, renewals included.
  int64_t record_version = 0;

  /// Empty if the task is not held.
  std::string holder;
  std::string instance;
  std::optional<Timestamp> lease_expires_at;

  /// Claims since the task was last done or reopened, less those that ended without a failure.
  int64_t attempts = 0;
  bool done = false;
  bool cancelled = false;
  /// The end of a backoff or a postponement.
  std::optional<Timestamp> retry_at;
  /// The row with the latest error since the task was last done.
  std::optional<int64_t> error_seq;
  /// The fields that have reopened the task during the current claim.
  std::vector<std::string> changed_inputs;

  /// One of `authority_states`; empty before the first grant.
  std::string authority;
  std::string to;
  std::optional<Timestamp> grant_expires_at;

  Skips skips;
  /// How far steady time was ahead of `at`, in microseconds, if it was.
  std::optional<int64_t> clock_lead;
  /// The values that may follow the current one, kept when that is redacted.
  std::optional<Json> may_become;

  /// How many versions the field has had. For a list, that is the number of list entries.
  int64_t count() const { return count_up_to(skips, version); }
  bool lease_is_live(Timestamp now) const { return lease_expires_at && now < *lease_expires_at; }
  bool operator==(const FieldState&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("version", self.version);
    visit("seq", self.seq);
    visit("digest", self.digest);
    visit("author", self.author);
    visit("at", self.at);
    visit("record_version", self.record_version);
    visit("owner", self.holder);
    visit("instance", self.instance);
    visit("lease_expires_at", self.lease_expires_at);
    visit("attempts", self.attempts);
    visit("done", self.done);
    visit("cancelled", self.cancelled);
    visit("retry_at", self.retry_at);
    visit("error_seq", self.error_seq);
    visit("changed_inputs", self.changed_inputs);
    visit("authority", self.authority);
    visit("to", self.to);
    visit("grant_expires_at", self.grant_expires_at);
    visit("skips", self.skips);
    visit("clock_lead", self.clock_lead);
    visit("may_become", self.may_become);
  }
};

struct CheckpointState {
  int64_t seq = 0;
  std::string digest;
  int64_t record_version = 0;

  bool operator==(const CheckpointState&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("seq", self.seq);
    visit("digest", self.digest);
    visit("record_version", self.record_version);
  }
};

/// The state that results from applying a chain's rows. A chain is one life of a record: its name together with an
/// epoch.
struct RecordState {
  std::string record;
  std::string epoch;
  /// The seq of the last row, refusals included.
  int64_t seq = 0;
  std::string head;
  std::optional<Timestamp> head_at;

  int64_t record_version = 0;
  std::string digest;
  std::optional<Timestamp> created_at;
  std::optional<Timestamp> expires_at;
  std::map<std::string, FieldState, std::less<>> fields;
  std::map<std::string, CheckpointState, std::less<>> checkpoints;
  /// The seq of the newest redaction or deletion. No later row can have been redacted.
  std::optional<int64_t> redaction_seq;
  /// The seq of a row that the store found damaged while rebuilding this state. If set, the state must not be used.
  std::optional<int64_t> damaged_seq;
  /// The jumps in `record_version`.
  Skips skips;

  /// Every field version written from now on is above this number.
  int64_t version_floor() const { return skips.empty() ? 0 : skips.back().next - 1; }

  /// Whether the stored state itself is damaged. This object is then a placeholder, and must never be saved over it.
  bool unreadable() const { return damaged_seq == 0; }
  /// Whether the record exists. False while the chain holds only refusals and value requests.
  bool exists() const { return record_version > 0; }
  bool expired(Timestamp now) const { return expires_at && now >= *expires_at; }
  /// The field's state, which has version 0 if the field was never written.
  const FieldState& field(std::string_view name) const;
  bool operator==(const RecordState&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("epoch", self.epoch);
    visit("seq", self.seq);
    visit("head", self.head);
    visit("head_at", self.head_at);
    visit("record_version", self.record_version);
    visit("digest", self.digest);
    visit("created_at", self.created_at);
    visit("expires_at", self.expires_at);
    visit("fields", self.fields);
    visit("checkpoints", self.checkpoints);
    visit("redaction_seq", self.redaction_seq);
    visit("damaged_seq", self.damaged_seq);
    visit("skips", self.skips);
  }
};

using StatePtr = std::shared_ptr<const RecordState>;

std::string encode_state(const RecordState& state);
/// Parses a stored state. Unreadable text gives a state marked as damaged, so that only its own record fails.
RecordState decode_state(std::string_view record, std::string_view epoch, std::string_view text);

/// The answer to an applied write, kept under its idempotency key so that a retry gets the same answer.
struct KeptAnswer {
  std::string salt;
  std::string fingerprint;
  /// The write created its record.
  bool created = false;
  Json answer;
  Timestamp at;

  static void members(auto& self, auto&& visit) {
    visit("salt", self.salt);
    visit("fingerprint", self.fingerprint);
    visit("created", self.created);
    visit("answer", self.answer);
    visit("at", self.at);
  }
};

}  // namespace kslate
