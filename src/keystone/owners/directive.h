#pragma once

#include "keystone/record.h"

namespace kslate::keystone {

/// Only what the agent is told, so that its digest is the same wherever the same is said.
struct Content {
  /// The instructions, and then each reason for a rework.
  std::string text() const;

  std::string instructions;
  /// A context pack's digest.
  std::string context;
  /// Why a person sent the work back, oldest first.
  std::vector<std::string> reworks;

  static void members(auto& self, auto&& visit) {
    visit("instructions", self.instructions);
    visit("context", self.context);
    visit("reworks", self.reworks);
  }
};

struct Assignment {
  std::string goal;
  std::string remote;
  std::string branch;
  std::string target;
  std::string plan_run;
  std::string step;

  static void members(auto& self, auto&& visit) {
    visit("goal", self.goal);
    visit("remote", self.remote);
    visit("branch", self.branch);
    visit("target", self.target);
    visit("plan_run", self.plan_run);
    visit("step", self.step);
  }
};

struct Directive {
  static Directive of(Record record);

  bool is_open() const { return state == "open"; }
  /// Throws unless it is.
  void require_open() const;

  std::string id;
  /// `open`, `closed` or `dropped`.
  std::string state;
  /// Empty if it has been redacted.
  Content content;
  std::string digest;
  Assignment where;
  /// Its approval is of the text as it stands.
  bool is_approved = false;
  /// Who gave its last approval.
  std::string approver;
  Record record;
};

}  // namespace kslate::keystone
