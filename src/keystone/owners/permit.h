#pragma once

#include "keystone/record.h"

namespace kslate::keystone {

/// The exact merge that a permit is for.
struct Action {
  std::string directive;
  std::string directive_digest;
  std::string review;
  std::string commit;
  std::string remote;
  /// The remote's URLs; empty in a permit of format 1.
  std::string address;
  std::string branch;
  std::string target;

  static void members(auto& self, auto&& visit) {
    visit("directive", self.directive);
    visit("directive_digest", self.directive_digest);
    visit("review", self.review);
    visit("commit", self.commit);
    visit("remote", self.remote);
    visit("address", self.address);
    visit("branch", self.branch);
    visit("target", self.target);
  }
};

struct Permit {
  static Permit of(Record record, Timestamp now) {
    const Json& grant = record.field("merge");
    const bool has_expired = grant.text("state") == "granted" && parse_time(grant.text("grant_expires_at")) <= now;
    return {.state = std::string(has_expired ? "expired" : grant.text("state")),
            .action = record.decoded<Action>("merge").value_or(Action()),
            .basis = std::string(member(grant, "invocation").text("basis")),
            .approver = std::string(member(grant, "invocation").text("by")),
            .holder = std::string(grant.text("to")),
            .record = std::move(record)};
  }

  /// `granted`, `expired`, `spent` or `revoked`; empty if there is no permit.
  std::string state;
  Action action;
  /// What its approver saw.
  std::string basis;
  std::string approver;
  std::string holder;
  Record record;
};

}  // namespace kslate::keystone
