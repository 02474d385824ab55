#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.h"

namespace kslate {

/// The version of a field that a label's writes rest on.
struct Seen {
  int64_t version = 0;
  /// Empty if the read found no record.
  std::string epoch;
  /// When the field was last read, in steady time.
  Timestamp at;
  /// The record's version at the read that showed `version`.
  int64_t record_version = 0;
  /// A refusal has told the model that the field moved, so its next read replaces `version`.
  bool told = false;
  /// If the label itself wrote `version` using a handle: that handle's last part.
  std::string written_on;
  /// Only a piece of the value was shown. That does not count as having read it, but a write is still refused once the
  /// field has moved.
  bool is_piece = false;

  bool operator==(const Seen&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("version", self.version);
    visit("epoch", self.epoch);
    visit("at", self.at);
    visit("record_version", self.record_version);
    visit("told", self.told);
    visit("written_on", self.written_on);
    visit("is_piece", self.is_piece);
  }
};

/// A claim that was taken under a label.
struct OwnClaim {
  int64_t version = 0;
  Timestamp at;
  /// A refusal has told the holder that the claim is lost.
  bool told = false;

  bool operator==(const OwnClaim&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("version", self.version);
    visit("at", self.at);
    visit("told", self.told);
  }
};

/// The trace that a label's reads leave when they are deleted. Labels share traces by hash, which bounds their number.
struct Forgotten {
  /// The time of the newest deleted read.
  Timestamp at;
  /// When the youngest record among the deleted reads was created. No deleted read can concern a younger record.
  Timestamp created_at;
  /// A deleted read had found no record, and the record still did not exist when the read was deleted.
  bool found_none = false;

  bool operator==(const Forgotten&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("at", self.at);
    visit("created_at", self.created_at);
    visit("found_none", self.found_none);
  }
};

/// What one identity has seen of one record under one label.
struct LabelledRead {
  std::map<std::string, Seen, std::less<>> fields;
  /// The label's claims, by task field.
  std::map<std::string, OwnClaim, std::less<>> claims;
  /// When a refusal last said that reads of this label were forgotten.
  std::optional<Timestamp> warned_at;
  /// Set only in a trace of deleted reads, which has no other member set.
  std::optional<Forgotten> forgotten;

  bool empty() const { return fields.empty() && claims.empty() && !warned_at && !forgotten; }
  Timestamp last_read_at() const;
  /// The time from which this labelled read's age counts. A trace of deleted reads never ages.
  Timestamp last_used_at() const;
  bool operator==(const LabelledRead&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("fields", self.fields);
    visit("claims", self.claims);
    visit("warned_at", self.warned_at);
    visit("forgotten", self.forgotten);
  }
};

/// What an answer shows of a field.
struct ShownField {
  int64_t version = 0;
  /// For a list: the list entries up to this version are left out.
  int64_t after = 0;
  /// False for a page of a list that stops short of its end.
  bool is_newest = true;

  /// Only a piece of the value is shown.
  bool is_piece = false;

  bool is_whole() const { return after == 0 && is_newest && !is_piece; }
};

/// What an answer shows of a record.
struct ShownRecord {
  /// Empty if there was no record.
  std::string epoch;
  int64_t record_version = 0;
  std::map<std::string, ShownField, std::less<>> fields;
};

/// What one answer shows, by record.
struct Shown {
  Timestamp at;
  std::map<std::string, ShownRecord, std::less<>> records;
};

}  // namespace kslate
